import { fileURLToPath } from 'node:url';

/** The path of a file in dist/, for what is run or loaded by path. The same whether we run from src/ or dist/. */
export function builtFile(path: string): string {
  return fileURLToPath(new URL(`../dist/${path}`, import.meta.url));
}
