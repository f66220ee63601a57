import { TidegateError } from '../../protocol/errors.js';
import type { Branch } from '../git/branch.js';
import type { FileStore } from './store.js';

/** `execa` holds at most 100 MB of a program's output. */
const BATCH_BYTES = 32 * 2 ** 20;

interface Blob {
  id: string;
  size: number;
}

/** The files of a fetched commit, straight from Git's objects, so that no filter or attribute has a say. */
export async function commitFiles({ git, title }: Branch, commit: string): Promise<FileStore> {
  const blobs = new Map<string, Blob>();
  for (const line of (await git.run(['ls-tree', '-r', '-z', '--long', commit])).split('\0')) {
    const [, id, size, path] = /^100\d+ blob (\w+) +(\d+)\t(.*)$/s.exec(line) ?? [];
    if (id && path) blobs.set(path, { id, size: Number(size) });
  }

  async function readBatch(batch: Blob[]): Promise<Buffer[]> {
    const { stdout, error } = await git.attempt(['cat-file', '--batch'], batch.map(({ id }) => `${id}\n`).join(''));
    if (error !== undefined) throw new TidegateError(`cannot read the files of ${title}: ${error}; retry`);
    let end = -1;
    return batch.map(({ size }) => {
      const start = stdout.indexOf('\n', end + 1) + 1;
      end = start + size;
      return stdout.subarray(start, end);
    });
  }

  return {
    title,
    paths: [...blobs.keys()],
    sizeOf: (path) => blobs.get(path)?.size ?? 0,
    async read(paths) {
      const contents: Buffer[][] = [];
      for (const batch of inBatches(paths.flatMap((path) => blobs.get(path) ?? [])))
        contents.push(await readBatch(batch));
      return contents.flat();
    },
  };
}

function* inBatches(blobs: Blob[]): Generator<Blob[]> {
  let [batch, bytes]: [Blob[], number] = [[], 0];
  for (const blob of blobs) {
    batch.push(blob);
    bytes += blob.size;
    if (bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
