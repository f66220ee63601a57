import { posix } from 'node:path';
import type { FileStore } from '../adapters/files/store.js';
import { coversPath } from '../plan/glob.js';
import { formatSize, LIMITS } from '../plan/limits.js';
import { printable } from '../plan/validation.js';
import { decodeText } from '../plan/yaml/encoding.js';
import { UsageError } from '../protocol/errors.js';

const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
/** The YAML files that Flux's source-controller leaves out by itself. */
const IGNORED_BY_FLUX = `.github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml
  codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml`.split(/\s+/);

export class SourceFile {
  private decoded?: string;

  constructor(
    /** From the repository's root. */
    readonly path: string,
    readonly content: Buffer,
  ) {}

  get text(): string {
    return (this.decoded ??= decodeText(this.content).text);
  }
}

/** The files that a build may read, in memory. In a generated artifact, a file's place is not its path in the repository. */
export class Tree {
  private readonly children = new Map<string, Set<string>>();

  constructor(readonly files: ReadonlyMap<string, SourceFile>) {
    for (const place of files.keys()) {
      for (let child = place; child !== '.'; child = posix.dirname(child)) {
        const siblings = this.children.get(posix.dirname(child)) ?? new Set();
        if (siblings.has(child)) break;
        this.children.set(posix.dirname(child), siblings.add(child));
      }
    }
  }

  hasFolder(folder: string): boolean {
    return this.children.has(folder);
  }

  /** The places of the files and folders in a folder. */
  list(folder: string): string[] {
    return [...(this.children.get(folder) ?? [])].sort();
  }

  kustomizationIn(folder: string): SourceFile | undefined {
    return KUSTOMIZATION_NAMES.map((name) => this.files.get(posix.join(folder, name))).find(Boolean);
  }

  /** By Flux's own list, and the `.sourceignore` files above it. */
  isIgnored(place: string): boolean {
    const parts = place.split('/');
    let isIgnored = IGNORED_BY_FLUX.some((pattern) => parts.includes(pattern.replace('/', '')));
    for (const depth of parts.keys()) {
      const rules = this.files.get(posix.join(...parts.slice(0, depth), '.sourceignore'))?.text.split('\n') ?? [];
      for (const rule of rules.map((line) => line.trim()).filter((line) => /^[^#]/.test(line))) {
        if (coversPath(rule.replace(/^!/, ''), parts.slice(depth).join('/'))) isIgnored = !rule.startsWith('!');
      }
    }
    return isIgnored;
  }

  with(changed: readonly SourceFile[]): Tree {
    return new Tree(new Map([...this.files, ...changed.map((file) => [file.path, file] as const)]));
  }
}

/** Reads the YAML files but Helm's templates, and whatever else a kustomization names. One that is too large is missing. */
export async function loadTree(store: FileStore): Promise<Tree> {
  const files = new Map<string, SourceFile>();
  const charts = store.paths.filter((path) => posix.basename(path) === 'Chart.yaml');
  const templates = new Set(charts.map((path) => posix.join(path, '../templates/')));
  const isTemplate = (path: string): boolean => templates.has(/^(.*?\/)??templates\//.exec(path)?.[0] ?? '');
  let bytes = 0;
  async function load(isWanted: (name: string) => boolean): Promise<void> {
    const paths = store.paths.filter(
      (path) =>
        !files.has(path) &&
        !isTemplate(path) &&
        isWanted(posix.basename(path)) &&
        store.sizeOf(path) <= LIMITS.repositoryFileBytes,
    );
    for (const path of paths) bytes += store.sizeOf(path);
    if (files.size + paths.length > LIMITS.repositoryFiles || bytes > LIMITS.repositoryBytes) {
      const limits = `${LIMITS.repositoryFiles} YAML files, or ${formatSize(LIMITS.repositoryBytes)} of them`;
      throw new UsageError(printable(`${store.title} has more than ${limits}. Split it up.`));
    }
    const contents = await store.read(paths);
    for (const [index, path] of paths.entries())
      files.set(path, new SourceFile(path, contents[index] ?? Buffer.alloc(0)));
  }
  await load((name) => /\.ya?ml$/i.test(name) || name === 'Kustomization' || name === '.sourceignore');
  const kustomizations = [...files.values()].filter(({ path }) => isKustomizationFile(path));
  const words = new Set(kustomizations.flatMap(({ text }) => text.split(/[\s/=,"'[\]{}]+/)));
  await load((name) => words.has(name));
  return new Tree(files);
}

export function isKustomizationFile(path: string): boolean {
  return KUSTOMIZATION_NAMES.includes(posix.basename(path));
}

/** A Flux Kustomization's `spec.path` as a folder from the root, which is `.`. As in Flux, it cannot lead out. */
export function folderAt(path: string): string {
  return posix.resolve('/', path).slice(1) || '.';
}

export function isWithin(folder: string, path: string): boolean {
  return folder === '.' || path === folder || path.startsWith(`${folder}/`);
}
