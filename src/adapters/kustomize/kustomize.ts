import { execa } from 'execa';
import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { formatSize, LIMITS } from '../../plan/limits.js';
import { findProgram } from '../programs/index.js';
import { type ScratchFolder, scratchFolder } from '../servers/scratch-folder.js';

const OUTPUT_BYTES = 64 * 2 ** 20;
/** Kustomize's errors quote whole objects and patches, which may be secret, so only these parts are passed on. */
const KNOWN_CAUSES = [
  /no resource matches strategic merge patch "[\w./:[\]-]+"/,
  /no matches for Id [\w./:[\]-]+/,
  /may not add resource with an already registered id: [\w./:[\]-]+/,
  /\w+ operation does not apply: doc is missing (path|key): "?[\w./~-]+"?/,
  /namespace transformation produces ID conflict/,
  /nothing selected by [\w./:[\]-]+/,
  /does not exist; cannot merge or replace/,
  /unable to parse SM or JSON patch/,
  /expected kind !?= 'Component'/,
  /mapping key "[\w./-]+" already defined/,
];

/** A kustomization, and every file that it names. Its bases are `../ID`. */
export interface KustomizeFolder {
  /** The same for the same contents. */
  id: string;
  files: ReadonlyMap<string, Buffer>;
  bases: readonly KustomizeFolder[];
}

/** Runs `kustomize build` in a scratch folder. The program is looked for when it is first needed. */
export class Kustomize {
  private readonly limit = pLimit(Math.min(availableParallelism(), 4));
  private readonly written = new Set<string>();
  private program?: Promise<string>;
  private scratch?: Promise<ScratchFolder>;

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** Throws only if there is no kustomize. */
  async build(folder: KustomizeFolder): Promise<{ output: string } | { error: string }> {
    const program = await (this.program ??= findProgram('kustomize', this.env));
    const { path } = await (this.scratch ??= scratchFolder('kustomize'));
    this.write(path, folder);
    // By its defaults it runs no plugin and no helm, and reads no file outside a kustomization's own folder.
    // Without a PATH it finds no git.
    const result = await this.limit(() =>
      execa(program, ['build', folder.id], {
        cwd: path,
        env: { HOME: path, PATH: '', GOGC: '400' },
        extendEnv: false,
        stdin: 'ignore',
        reject: false,
        timeout: LIMITS.buildSeconds * 1000,
        maxBuffer: OUTPUT_BYTES,
      }),
    );
    if (!result.failed) return { output: result.stdout };
    if (result.timedOut) return { error: `it took more than ${LIMITS.buildSeconds} seconds` };
    if (result.isMaxBuffer) return { error: `it prints more than ${formatSize(OUTPUT_BYTES)}` };
    const cause = KNOWN_CAUSES.map((pattern) => pattern.exec(result.stderr)?.[0]).find(Boolean);
    return { error: cause ?? 'run `kustomize build` there to see why' };
  }

  async close(): Promise<void> {
    await (await this.scratch)?.remove();
  }

  private write(root: string, { id, files, bases }: KustomizeFolder): void {
    if (this.written.has(id)) return;
    this.written.add(id);
    mkdirSync(join(root, id));
    for (const [name, content] of files) writeFileSync(join(root, id, name), content);
    for (const base of bases) this.write(root, base);
  }
}
