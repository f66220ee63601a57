import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { NamedText } from '../yaml/text.js';

/** Where a file is in its Git repository. */
export interface Checkout {
  /** From the repository's root. */
  file: string;
  /** The one that is checked out. */
  branch?: string;
  /** False for a file outside any repository, whose path is then taken from the working directory. */
  isCertain: boolean;
}

/** By the input's name. Standard input has none. */
export function checkoutsOf(inputs: readonly NamedText[]): Map<string, Checkout> {
  const files = inputs
    .map(({ name }) => name)
    .filter((name) => name !== 'stdin' && existsSync(name) && statSync(name).isFile());
  return new Map(files.map((name) => [name, checkoutOf(realpathSync(name))]));
}

/** The root of the Git checkout that a folder is in. */
export function checkoutRootOf(folder: string): string | undefined {
  for (let root = folder; root !== dirname(root); root = dirname(root)) {
    if (existsSync(join(root, '.git'))) return root;
  }
  return undefined;
}

function checkoutOf(path: string): Checkout {
  const root = checkoutRootOf(dirname(path));
  if (root === undefined) {
    const file = relative(process.cwd(), path);
    return { file: file.startsWith('..') ? basename(path) : file, isCertain: false };
  }
  return { file: relative(root, path), branch: branchAt(root), isCertain: true };
}

export function branchAt(root: string): string | undefined {
  const head = join(root, '.git', 'HEAD');
  return existsSync(head) ? /^ref: refs\/heads\/(?!\.)(\S+)/.exec(readFileSync(head, 'utf8'))?.[1] : undefined;
}
