import { readCatalog } from './catalog.js';
import { valueAt } from './json.js';
import { readPolicyText } from './policy/file.js';
import { SPEC_KEYS } from './policy/schema.js';
import { parseYaml } from './yaml/parse.js';
import type { NamedText } from './yaml/text.js';

/** A valid file of Tidegate's that is no plan. */
export interface WorkerFile {
  kind: keyof typeof READERS;
}

const READERS = { WorkerPolicy: readPolicyText, Catalog: readCatalog };
const KINDS = Object.keys(READERS) as WorkerFile['kind'][];
const PLAN_KINDS = /UpgradePlan|FleetPlan/i;
/** The keys of `spec` that no plan has. */
const OWN_KEYS = { WorkerPolicy: SPEC_KEYS.filter((key) => key !== 'steps'), Catalog: ['addons'] };

/** Undefined for a file of any other kind. Throws InvalidDocument with the place of every mistake. */
export function readWorkerFile(source: NamedText, folder: string): WorkerFile | undefined {
  // This spares most plans a second parse.
  if (PLAN_KINDS.test(source.text) && !new RegExp(KINDS.join('|'), 'i').test(source.text)) return undefined;
  const kind = kindOf(parseYaml(source, () => 'text').documents[0]?.value);
  if (kind === undefined) return undefined;
  READERS[kind](source, folder);
  return { kind };
}

/** Where `kind` is missing or mistyped, the keys tell, so that the error is about `kind` and not about each of them. */
function kindOf(document: unknown): WorkerFile['kind'] | undefined {
  const value = valueAt(document, ['kind']);
  const written = typeof value === 'string' ? value : '';
  if (PLAN_KINDS.test(written)) return undefined;
  return (
    KINDS.find((kind) => kind.toLowerCase() === written.toLowerCase()) ??
    KINDS.find((kind) => OWN_KEYS[kind].some((key) => valueAt(document, ['spec', key]) !== undefined))
  );
}
