import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { LIMITS } from '../limits.js';
import { printable } from '../validation.js';
import { type NamedText, readTextFile } from '../yaml/text.js';

/** Reads files, the YAML and JSON files anywhere under folders, and standard input for `-`. */
export async function readInputs(paths: string[]): Promise<NamedText[]> {
  const files = new Set<string>();
  for (const path of paths) {
    const isFolder = path !== '-' && (await stat(path).catch(() => undefined))?.isDirectory();
    if (isFolder) await collect(path, files);
    else files.add(path);
  }
  const inputs: NamedText[] = [];
  for (const file of files) inputs.push(await readTextFile(file, LIMITS.fileBytes));
  return inputs;
}

async function collect(folder: string, files: Set<string>): Promise<void> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    throw new UsageError(printable(`${folder}: cannot be read (${messageOf(error)}). Check its permissions.`));
  });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    if (entry.isDirectory()) await collect(join(folder, entry.name), files);
    else if (/\.(ya?ml|json)$/i.test(entry.name)) files.add(join(folder, entry.name));
    if (files.size > LIMITS.repositoryFiles) {
      throw new UsageError(`There are more than ${LIMITS.repositoryFiles} files to import. Name a smaller folder.`);
    }
  }
}
