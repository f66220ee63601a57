import { readCatalog } from './catalog.js';
import { valueAt } from './json.js';
import { readPolicyText } from './policy/file.js';
import { parseYaml } from './yaml/parse.js';
import type { NamedText } from './yaml/text.js';

/** A valid file of Tidegate's that is no plan. */
export interface WorkerFile {
  kind: keyof typeof READERS;
}

const READERS = { WorkerPolicy: readPolicyText, Catalog: readCatalog };
const KINDS = Object.keys(READERS) as WorkerFile['kind'][];

/** Undefined for a file of any other kind. Throws InvalidDocument with the place of every mistake. */
export function readWorkerFile(source: NamedText, folder: string): WorkerFile | undefined {
  // This spares most plans a second parse.
  if (!new RegExp(KINDS.join('|'), 'i').test(source.text)) return undefined;
  const written = valueAt(parseYaml(source, () => 'text').documents[0]?.value, ['kind']);
  const kind = KINDS.find((it) => typeof written === 'string' && it.toLowerCase() === written.toLowerCase());
  if (kind === undefined) return undefined;
  READERS[kind](source, folder);
  return { kind };
}
