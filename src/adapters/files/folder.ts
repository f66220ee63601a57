import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { LIMITS } from '../../plan/limits.js';
import { printable } from '../../plan/validation.js';
import { UsageError } from '../../protocol/errors.js';
import type { FileStore } from './store.js';

/** The files under a folder, without other checkouts in it. One that cannot be read is empty. */
export function folderFiles(root: string): FileStore {
  const paths: string[] = [];
  const folders = ['.'];
  for (const folder of folders) {
    for (const entry of entriesIn(join(root, folder))) {
      const path = posix.join(folder, entry.name);
      if (entry.name === '.git' || entry.name === 'node_modules') continue;
      if (entry.isFile()) paths.push(path);
      else if (entry.isDirectory() && !existsSync(join(root, path, '.git'))) folders.push(path);
    }
    if (paths.length + folders.length > LIMITS.repositoryPaths) {
      const size = `${root} has more than ${LIMITS.repositoryPaths} files and folders`;
      throw new UsageError(printable(`${size}. Import from a checkout without the others.`));
    }
  }
  return {
    title: root,
    paths: paths.sort(),
    sizeOf: (path) => statSync(join(root, path), { throwIfNoEntry: false })?.size ?? 0,
    read: (wanted) => Promise.resolve(wanted.map((path) => contentOf(join(root, path)))),
  };
}

function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function contentOf(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch {
    return Buffer.alloc(0);
  }
}
