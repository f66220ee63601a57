import { isDeepStrictEqual } from 'node:util';
import type { ManifestObject } from '../../adapters/helm/manifest.js';
import { entriesOf, isMapping, type Mapping, valueAt } from '../../plan/json.js';

export const GENERATED = '[generated]';

/** An object of a release, as people name it. */
export interface ObjectName {
  kind: string;
  name: string;
  /** Only where it is not the release's. */
  namespace?: string;
}

export interface ObjectChange extends ObjectName {
  /** `regenerated`: it differs only in values that the chart makes afresh at every rendering. */
  change: 'added' | 'changed' | 'removed' | 'regenerated';
  /** The two sides, with generated values blanked. A Secret's values are all under `data`, decoded. */
  before?: unknown;
  after?: unknown;
}

export interface Manifests {
  before: readonly ManifestObject[];
  after: readonly ManifestObject[];
  /** A second rendering of `after`. Whatever differs between the two is random, or the time. */
  twin: readonly ManifestObject[];
  namespace: string;
}

/** What a hop does to a release's objects. Like Helm, it knows an object by its group, kind, namespace and name. */
export function changesBetween({ namespace, ...manifests }: Manifests): ObjectChange[] {
  const before = byIdentity(manifests.before, namespace);
  const after = byIdentity(manifests.after, namespace);
  const twins = byIdentity(manifests.twin, namespace);
  return [...new Map([...before, ...after])].flatMap(([id, object]) => {
    const [old, next] = [before.get(id), after.get(id)];
    if (isDeepStrictEqual(old, next)) return [];
    const [left, right] = blanked(old, next, twins.get(id) ?? next);
    const differs = isDeepStrictEqual(left, right) ? 'regenerated' : 'changed';
    const change = !old ? 'added' : !next ? 'removed' : differs;
    return [{ change, ...nameOf(object, namespace), before: left, after: right }];
  });
}

/** Helm keeps hooks out of a release's manifest. */
export function isHook(object: ManifestObject): boolean {
  return valueAt(object, ['metadata', 'annotations', 'helm.sh/hook']) !== undefined;
}

export function runsOn(hook: ManifestObject, operation: 'install' | 'upgrade'): boolean {
  return String(hook.metadata.annotations?.['helm.sh/hook']).includes(`-${operation}`);
}

export function outlivesItsRun(hook: ManifestObject): boolean {
  return !String(hook.metadata.annotations?.['helm.sh/hook-delete-policy']).includes('hook-succeeded');
}

export function nameOf({ kind, metadata }: ManifestObject, home: string): ObjectName {
  const isElsewhere = metadata.namespace && metadata.namespace !== home;
  return { kind, name: String(metadata.name), namespace: isElsewhere ? String(metadata.namespace) : undefined };
}

/** As in `StatefulSet db`. */
export function titleOf({ kind, namespace, name }: ObjectName): string {
  return `${kind} ${namespace === undefined ? name : `${namespace}/${name}`}`;
}

export function groupOf({ apiVersion }: Pick<ManifestObject, 'apiVersion'>): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

export function idOf(object: ManifestObject, home: string): string {
  return JSON.stringify([groupOf(object), object.kind, object.metadata.namespace || home, object.metadata.name]);
}

/** A Secret's values are all under `data`, decoded. */
export function byIdentity(objects: readonly ManifestObject[], home: string): Map<string, ManifestObject> {
  return new Map(objects.map((object) => [idOf(object, home), object.kind === 'Secret' ? decoded(object) : object]));
}

function decoded({ data, stringData, ...secret }: ManifestObject): ManifestObject {
  const texts = Object.entries(isMapping(data) ? data : {}).map(([key, value]): [string, string] => [
    key,
    Buffer.from(typeof value === 'string' ? value : (JSON.stringify(value) ?? ''), 'base64').toString('latin1'),
  ]);
  return { ...secret, data: { ...Object.fromEntries(texts), ...(isMapping(stringData) && stringData) } };
}

type Sides = [before: unknown, after: unknown];

/** Blanks, on both sides, the places where `after` and its twin disagree. */
function blanked(before: unknown, after: unknown, twin: unknown): Sides {
  if (isDeepStrictEqual(after, twin)) return [before, after];
  if (isMapping(after) && isMapping(twin)) return blankedMapping(before, after, twin);
  if (Array.isArray(after) && Array.isArray(twin) && after.length === twin.length) {
    return blankedList(before, after, twin);
  }
  const stems = typeof after === 'string' && typeof twin === 'string' ? stemsOf(after, twin) : undefined;
  const blank = (value: unknown): unknown => {
    if (!stems || typeof value !== 'string') return value === undefined ? undefined : GENERATED;
    const lines = value.split('\n').map((line) => {
      const stem = stems.find((each) => line.startsWith(each));
      return stem === undefined ? line : stem + GENERATED;
    });
    return lines.join('\n');
  };
  return [blank(before), blank(after)];
}

function blankedMapping(before: unknown, after: Mapping, twin: Mapping): Sides {
  const sides = new Map(
    Object.keys(after).map((key) => [key, blanked(valueAt(before, [key]), after[key], valueAt(twin, [key]))]),
  );
  const side = (mapping: Mapping, index: 0 | 1): Mapping =>
    Object.fromEntries(Object.entries(mapping).map(([key, value]) => [key, sides.get(key)?.[index] ?? value]));
  return [isMapping(before) ? side(before, 0) : before, side(after, 1)];
}

/** Entries are paired by name where they have one, as containers and their variables do. */
function blankedList(before: unknown, after: unknown[], twin: unknown[]): Sides {
  const olds = [...entriesOf(before)];
  const content = after.map((entry, index) => {
    const name = valueAt(entry, ['name']);
    const isNamed = name !== undefined && name === valueAt(twin[index], ['name']);
    const place = isNamed ? olds.findIndex((old) => valueAt(old, ['name']) === name) : index;
    const [old, next] = blanked(olds[place], entry, twin[index]);
    if (old !== undefined) olds[place] = old;
    return next;
  });
  return [Array.isArray(before) ? olds : before, content];
}

/**
 * In a file of several lines, how those begin that hold something generated, as in `token = `, so that a real change
 * beside them still shows. Undefined where the text has no such form.
 */
function stemsOf(text: string, twin: string): string[] | undefined {
  const [lines, twins] = [text.split('\n'), twin.split('\n')];
  if (lines.length < 2 || lines.length !== twins.length) return undefined;
  const stems = lines.flatMap((line, index) => {
    if (line === twins[index]) return [];
    const stem = /^[\s"'-]*\w[\w .-]*["']?[:=][ "']*/.exec(line.slice(0, 200))?.[0];
    return [stem !== undefined && twins[index]?.startsWith(stem) ? stem : ''];
  });
  return stems.includes('') ? undefined : stems;
}
