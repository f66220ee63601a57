import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { KustomizeFolder } from '../adapters/kustomize/kustomize.js';
import { entriesOf, isMapping, type Mapping } from '../plan/json.js';
import { LIMITS } from '../plan/limits.js';
import { shorten } from '../protocol/text.js';
import { type References, rewritten } from './kustomization.js';
import { documentsOf, holdsObjects, objectsOf } from './objects.js';
import type { SourceFile, Tree } from './tree.js';

const REMOTE = /^[\w+]+:(\/\/|:)|^[\w.-]+@[\w.-]+[:/]|^(github\.com|gitlab\.com|bitbucket\.org)[:/]/i;

/** Something that a build had to do without. */
export interface Gap {
  /** A sentence without its full stop. */
  message: string;
  /** The file, folder or Kustomization that it is about. */
  subject: string;
  cause: 'remote' | 'missing' | 'plugin' | 'encrypted' | 'failed' | 'source';
  /** It is a patch or the like, so the objects that were built may differ from Flux's. */
  altersObjects: boolean;
  /** Only those that this kustomization file includes. Default: all. */
  within?: string;
}

export interface Resource {
  file: SourceFile;
  /** The kustomization files that include it, from the outermost in. */
  through: string[];
}

/**
 * A kustomization as kustomize gets it. Each file that it names is copied beside it under a name of ours, and what is
 * not in the tree is taken out, so no path or URL of the repository's ever reaches kustomize.
 */
export interface Staged extends KustomizeFolder {
  /** By the name of the copy. */
  resources: Map<string, Resource>;
  /** The paths of all files that it reads, those of its bases included. */
  inputs: Set<string>;
  gaps: Gap[];
  /** It only lists files, so there is nothing for kustomize to do. */
  isPlain: boolean;
}

/** Stages the kustomizations of one tree, each once. */
export class Stager {
  private readonly staged = new Map<string, Staged>();
  private readonly open: string[] = [];

  constructor(readonly tree: Tree) {}

  /** A folder, with what a Flux Kustomization adds. Without a kustomization file it gets one, as it does in Flux. */
  stage(folder: string, additions: Mapping = {}): Staged {
    const key = JSON.stringify([folder, additions]);
    const known = this.staged.get(key);
    if (known) return known;
    const file = this.tree.kustomizationIn(folder);
    const [written] = file
      ? (documentsOf(file) ?? [])
      : [{ resources: this.scan(folder).map((it) => `./${posix.relative(`/${folder}`, `/${it}`)}`) }];
    const draft = new Draft(this, folder, file);
    if (!isMapping(written)) draft.skip('is empty, or is no valid YAML', 'missing');
    this.open.push(folder);
    const staged = draft.finish(isMapping(written) ? written : {}, additions);
    this.open.pop();
    this.staged.set(key, staged);
    return staged;
  }

  /** Whether a folder may be a base of the one that is being staged. */
  mayEnter(folder: string): boolean {
    return !this.open.includes(folder) && this.open.length < LIMITS.kustomizationDepth;
  }

  /** Flux would stop at a file that holds no objects. Here it is passed over, in silence unless it looks like ours. */
  private scan(folder: string): string[] {
    return this.tree.list(folder).flatMap((place) => {
      const file = this.tree.files.get(place);
      if (file)
        return /\.ya?ml$/.test(place) && !this.tree.isIgnored(place) && (holdsObjects(file) || isOurs(file))
          ? [place]
          : [];
      if (!this.tree.kustomizationIn(place)) return this.scan(place);
      return this.tree.isIgnored(`${place}/kustomization.yaml`) ? [] : [place];
    });
  }
}

function isOurs({ text }: SourceFile): boolean {
  return /^apiVersion:.*(\.fluxcd\.io|argoproj\.io|upgrade\.cattle\.io)\//m.test(text);
}

/** One kustomization while it is being staged. */
class Draft implements References {
  private readonly files = new Map<string, Buffer>();
  private readonly bases: Staged[] = [];
  private readonly resources = new Map<string, Resource>();
  private readonly inputs = new Set<string>();
  private readonly gaps = new Map<string, Gap>();
  private readonly through: string[];

  constructor(
    private readonly stager: Stager,
    private readonly folder: string,
    private readonly own: SourceFile | undefined,
  ) {
    this.through = own ? [own.path] : [];
    if (own) this.inputs.add(own.path);
  }

  get lacksResources(): boolean {
    return this.gaps.size > 0;
  }

  finish(written: Mapping, additions: Mapping): Staged {
    const kustomization = rewritten(written, additions, this);
    const { files, bases, resources, inputs } = this;
    const gaps = [...this.gaps.values()];
    const text = JSON.stringify({ ...kustomization, buildMetadata: ['originAnnotations'] });
    files.set('kustomization.yaml', Buffer.from(text));
    const hash = createHash('sha256');
    for (const [name, content] of files) hash.update(`${name} ${content.length} `).update(content);
    // Flux's targetNamespace on plain files is simple enough to do without kustomize.
    const keys = Object.keys(kustomization).filter((key) => !['apiVersion', 'kind', 'resources'].includes(key));
    const isPlain =
      bases.every((base) => base.isPlain) && keys.every((key) => key === 'namespace' && additions.namespace);
    return { id: hash.digest('hex').slice(0, 24), files, bases, resources, inputs, gaps, isPlain };
  }

  resource(reference: unknown, isComponent: boolean): string | undefined {
    const place = this.placeOf(reference);
    const file = place === undefined ? undefined : this.stager.tree.files.get(place);
    if (file && !isComponent) return this.resourceFile(file);
    if (place === undefined || !this.stager.tree.kustomizationIn(place)) return this.miss(reference, isComponent);
    if (!this.stager.mayEnter(place))
      return this.skip(`includes ${place} in a circle, or more than ${LIMITS.kustomizationDepth} deep`, 'missing');
    const base = this.stager.stage(place);
    this.bases.push(base);
    for (const [name, { file, through }] of base.resources)
      this.resources.set(name, { file, through: [...this.through, ...through] });
    for (const input of base.inputs) this.inputs.add(input);
    // A component changes the objects of whatever includes it.
    const isOwn = (gap: Gap): boolean => isComponent && gap.within === this.stager.tree.kustomizationIn(place)?.path;
    for (const gap of base.gaps) this.addGap(isOwn(gap) ? { ...gap, within: this.own?.path } : gap);
    return `../${base.id}`;
  }

  read(reference: unknown): SourceFile | undefined {
    const place = this.placeOf(reference);
    const file = place === undefined ? undefined : this.stager.tree.files.get(place);
    if (!file) return this.miss(reference, true);
    this.inputs.add(file.path);
    return file;
  }

  write(content: Buffer | string): string {
    const name = `file-${this.files.size}`;
    this.files.set(name, Buffer.from(content));
    return name;
  }

  skip(what: string, cause: Gap['cause'], altersObjects = true): undefined {
    const subject = this.own?.path ?? this.folder;
    this.addGap({ message: `${subject} ${what}`, subject, cause, altersObjects, within: this.own?.path });
    return undefined;
  }

  private addGap(gap: Gap): void {
    this.gaps.set(`${gap.within} ${gap.message}`, gap);
  }

  private resourceFile(file: SourceFile): string | undefined {
    this.inputs.add(file.path);
    if (!holdsObjects(file) || (/^kind: *HelmRelease/m.test(file.text) && isOurs(file) && objectsOf(file).length === 0))
      return this.skip(`names ${file.path}, which is not valid YAML of Kubernetes objects`, 'missing', false);
    if (entriesOf(documentsOf(file)).length === 0) return undefined;
    const name = `resource-${createHash('sha256').update(file.path).digest('hex').slice(0, 16)}`;
    this.files.set(name, Buffer.from(file.text));
    this.resources.set(name, { file, through: this.through });
    return name;
  }

  private placeOf(reference: unknown): string | undefined {
    if (typeof reference !== 'string' || posix.isAbsolute(reference)) return undefined;
    return posix.join(this.folder, reference).replace(/\/$/, '');
  }

  private miss(reference: unknown, altersObjects: boolean): undefined {
    const text = typeof reference === 'string' ? reference : 'something';
    // A URL may hold a token, before its host or in its query.
    const shown = shorten(text.replace(/\/\/[^/]*@/, '//').replace(/[?\n].*/s, ''), 200);
    return REMOTE.test(text)
      ? this.skip(`takes ${shown} from the network, which is not fetched`, 'remote', altersObjects)
      : this.skip(
          `names ${shown}, which is missing, a link, too large or outside the repository`,
          'missing',
          altersObjects,
        );
  }
}
