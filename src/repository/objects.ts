import yaml from 'js-yaml';
import { type Manifest, manifestsOf, textAt } from '../plan/import/manifests.js';
import { entriesOf, isMapping, type Mapping } from '../plan/json.js';
import { InvalidDocument } from '../plan/validation.js';
import { tidied } from '../plan/yaml/parse.js';
import type { SourceFile } from './tree.js';

const GROUPS =
  /^((helm|source|kustomize)\.toolkit\.fluxcd\.io|source\.extensions\.fluxcd\.io|upgrade\.cattle\.io|argoproj\.io)$/;
const MAY_MATTER = /fluxcd\.io\/|upgrade\.cattle\.io\/|argoproj\.io\/|kind["']?\s*:\s*["']?(ConfigMap|Secret)\b/i;
const MAX_EXPANDED_VALUES = 2_000_000;

const parsed = new WeakMap<SourceFile, Manifest[]>();
const loaded = new WeakMap<SourceFile, unknown[] | undefined>();

export function isFluxKustomization({ group, kind }: Manifest): boolean {
  return group === 'kustomize.toolkit.fluxcd.io' && kind === 'Kustomization';
}

/** The objects of a file that bear on a release, as they are written. A file that is no valid YAML has none. */
export function objectsOf(file: SourceFile): Manifest[] {
  const objects = parsed.get(file) ?? objectsInText(file.path, file.text);
  parsed.set(file, objects);
  return objects;
}

export function objectsInText(name: string, text: string): Manifest[] {
  if (!MAY_MATTER.test(text)) return [];
  try {
    return manifestsOf({ name, text }).filter(matters).map(withoutSecrets);
  } catch (error) {
    if (error instanceof InvalidDocument) return [];
    throw error;
  }
}

function matters({ group, kind }: Manifest): boolean {
  return GROUPS.test(group) || (group === '' && (kind === 'ConfigMap' || kind === 'Secret'));
}

/** Only a Secret's keys are kept, so that no later step can show a value. */
function withoutSecrets(object: Manifest): Manifest {
  if (object.kind !== 'Secret') return object;
  const { data, stringData, ...rest } = object.body;
  const keys = [data, stringData].flatMap((part) => (isMapping(part) ? Object.keys(part) : []));
  return { ...object, body: { ...rest, data: Object.fromEntries(keys.map((key) => [key, null])) } };
}

/** A file's documents by the faster parser, without positions. Undefined if it is no YAML, or its aliases explode. */
export function documentsOf(file: SourceFile): unknown[] | undefined {
  if (!loaded.has(file)) loaded.set(file, documentsIn(file.text));
  return loaded.get(file);
}

export function documentsIn(text: string): unknown[] | undefined {
  try {
    const documents = yaml
      .loadAll(tidied(text), undefined, { json: true })
      .filter((it) => it !== null && it !== undefined);
    return isTooLarge(documents) ? undefined : documents;
  } catch {
    return undefined;
  }
}

function isTooLarge(documents: unknown[]): boolean {
  const pending = [...documents];
  for (let count = 0; pending.length > 0; count += 1) {
    if (count + pending.length > MAX_EXPANDED_VALUES) return true;
    const value = pending.pop();
    for (const entry of isMapping(value) ? Object.values(value) : entriesOf(value)) pending.push(entry);
  }
  return false;
}

/** Whether kustomize would take the file as a resource. */
export function holdsObjects(file: SourceFile): boolean {
  const isObject = (it: unknown): it is Mapping =>
    textAt(it, 'kind') !== undefined &&
    (textAt(it, 'metadata', 'name') !== undefined || /List$/.test(textAt(it, 'kind') ?? ''));
  return documentsOf(file)?.flat().every(isObject) ?? false;
}
