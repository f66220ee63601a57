import { createHash } from 'node:crypto';
import { readdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { writePrivateFile } from '../private-file.js';

const KEEP_UNUSED_MS = 30 * 86_400_000;

export function digestOf(bytes: Buffer): string {
  return `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
}

export function isDigest(text: string): boolean {
  return /^sha256:[0-9a-f]{64}$/.test(text);
}

/** Chart archives, or a registry's manifests, on disk and named by their digests. */
export class Archives {
  constructor(
    private readonly folder: string,
    private readonly extension: 'tgz' | 'json',
  ) {}

  /** The path of an archive that is there and still has its digest. */
  async find(digest: string): Promise<string | undefined> {
    if (!isDigest(digest)) return undefined;
    const path = this.#pathOf(digest);
    try {
      await utimes(path, new Date(), new Date());
      return digestOf(await readFile(path)) === digest ? path : undefined;
    } catch {
      return undefined;
    }
  }

  async keep(archive: Buffer): Promise<string> {
    const path = this.#pathOf(digestOf(archive));
    try {
      await writePrivateFile(path, archive);
      await this.#prune();
    } catch (error) {
      throw new TidegateError(
        `cannot store a chart: ${messageOf(error)}; set TIDEGATE_HOME to a writable folder with space`,
      );
    }
    return path;
  }

  async #prune(): Promise<void> {
    for (const name of await readdir(this.folder)) {
      const path = join(this.folder, name);
      const usedAt = (await stat(path).catch(() => undefined))?.mtimeMs ?? Date.now();
      if (Date.now() - usedAt > KEEP_UNUSED_MS) await rm(path, { force: true });
    }
  }

  #pathOf(digest: string): string {
    return join(this.folder, `${digest.replace(':', '-')}.${this.extension}`);
  }
}
