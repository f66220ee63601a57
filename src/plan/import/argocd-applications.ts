import { entriesOf, type Mapping, valueAt } from '../json.js';
import { formatPath, type Path, type ValidationIssue } from '../validation.js';
import { membersOf, versionFieldIn, type Whereabouts } from './argocd-sets.js';
import { type Source, sourcesOf, wordAt } from './argocd-sources.js';
import type { Manifest } from './manifests.js';

/** An Application of the input, or one that an ApplicationSet of the input makes. */
export interface Application {
  name: string;
  namespace: string;
  /** Its `metadata` and `spec`. */
  body: Mapping;
  /** The object whose file has its spec. */
  holder: Manifest;
  fieldOf: (source: Source) => Whereabouts;
  /** `path` begins at its `spec`. */
  warn: (path: Path, message: string) => void;
}

export interface Reading {
  notes: ValidationIssue[];
  /** Those of the repository that hold a chart. */
  folders: readonly string[];
  isInCheckout: (manifest: Manifest) => boolean;
  /** From the repository's root. */
  pathOf: (manifest: Manifest) => string;
}

export function isArgoObject({ group, kind }: Manifest): boolean {
  return group === 'argoproj.io' && (kind === 'Application' || kind === 'ApplicationSet');
}

export function noteAt(manifest: Manifest, path: Path, words: string[]): ValidationIssue {
  return { ...manifest.locate({ path, message: words.filter(Boolean).join(': ') }), path: [] };
}

/** In the order of their sync waves. What `kubectl get` prints gives way to the same object in a checkout. */
export function applicationsOf(all: readonly Manifest[], reading: Reading): Application[] {
  const objects = all.filter(isArgoObject);
  const committed = new Set(objects.filter(reading.isInCheckout).map(titleOf));
  const kept = objects.filter((it) => reading.isInCheckout(it) || !committed.has(titleOf(it)));
  const sets = kept.filter(({ kind }) => kind === 'ApplicationSet');
  const found = kept.flatMap((manifest) => {
    if (manifest.kind === 'Application') return [written(manifest, sets, reading)];
    return made(manifest, kept, reading);
  });
  const waves = new Map(found.map((it) => [it, wavesOf(it, found, reading, [])]));
  return found.sort((a, b) => compareWaves(waves.get(a) ?? [], waves.get(b) ?? []));
}

/** Its parents' waves, then its ApplicationSet's, then its own. Its parent applies the nearest folder above its file. */
function wavesOf(application: Application, all: Application[], reading: Reading, below: Application[]): number[] {
  const file = reading.pathOf(application.holder);
  const chain = [...below, application];
  const [parent] = all
    .filter((it) => it.holder !== application.holder && !chain.includes(it))
    .flatMap((it) => sourcesOf(it.body.spec).map(({ folder = '.' }) => ({ it, folder })))
    .filter(({ folder }) => file.startsWith(`${folder}/`))
    .sort((a, b) => b.folder.length - a.folder.length);
  const above = parent ? wavesOf(parent.it, all, reading, chain) : [];
  return [...above, waveOf(application.holder.body), waveOf(application.body)];
}

function compareWaves(a: number[], b: number[]): number {
  const length = Math.max(a.length, b.length);
  return Array.from({ length }, (_, index) => (a[index] ?? 0) - (b[index] ?? 0)).find(Boolean) ?? 0;
}

function titleOf({ kind, name }: Manifest): string {
  return `${kind} ${name}`;
}

function waveOf(body: Mapping): number {
  return Number(wordAt(body, 'metadata', 'annotations', 'argocd.argoproj.io/sync-wave')) || 0;
}

function setOf({ body }: Manifest): string | undefined {
  const owners = entriesOf(valueAt(body, ['metadata', 'ownerReferences']));
  return owners.filter((it) => wordAt(it, 'kind') === 'ApplicationSet').map((it) => wordAt(it, 'name'))[0];
}

function written(manifest: Manifest, sets: Manifest[], { notes }: Reading): Application {
  const { name, namespace = 'argocd', body } = manifest;
  const maker = setOf(manifest);
  const set = sets.find((it) => it.name === maker);
  return {
    name,
    namespace,
    body,
    holder: set ?? manifest,
    fieldOf(source) {
      if (set) return versionFieldIn(set.body, name, source);
      if (maker) return { cause: `ApplicationSet ${maker} makes it, and is missing from the input` };
      return { field: `spec.${source.field}.targetRevision` };
    },
    warn(path, message) {
      notes.push(noteAt(manifest, ['spec', ...path], [titleOf(manifest), formatPath(['spec', ...path]), message]));
    },
  };
}

/** Those of an ApplicationSet that are not in the input themselves. */
function made(set: Manifest, objects: Manifest[], { notes, folders }: Reading): Application[] {
  const given = new Set(objects.filter((it) => setOf(it) === set.name).map(({ name }) => name));
  const { members, unknown } = membersOf(set.body, folders);
  const note = (path: Path, message: string): void =>
    void notes.push(noteAt(set, path, [titleOf(set), formatPath(path), message]));
  if (given.size === 0 && (unknown.length > 0 || members.length === 0)) {
    const cause = unknown.length > 0 ? `what ${unknown.join(' and ')} generates is not in the files` : NO_MEMBER;
    note(
      ['spec', 'generators'],
      `${members.length > 0 ? 'some' : 'all'} of its Applications are left out: ${cause}. ${LIVE}`,
    );
  }
  if (given.size === 0 && wordAt(set.body, 'spec', 'templatePatch'))
    note(['spec', 'templatePatch'], `it is not applied, so check the steps. ${LIVE}`);
  if (wordAt(set.body, 'spec', 'strategy', 'type') === 'RollingSync')
    note(['spec', 'strategy'], 'the order of a RollingSync is not carried over. Order the steps, or write a fleet.');
  return members.flatMap(({ body }): Application[] => {
    const name = wordAt(body, 'metadata', 'name');
    if (given.has(name)) return [];
    return [
      {
        name,
        namespace: set.namespace ?? 'argocd',
        body,
        holder: set,
        fieldOf: (source) => versionFieldIn(set.body, name, source, members),
        warn(path, message) {
          const at = ['spec', 'template', 'spec', ...path];
          notes.push(noteAt(set, at, [`Application ${name}`, formatPath(at), message]));
        },
      },
    ];
  });
}

const NO_MEMBER = 'its generators match no chart of the input';
export const LIVE = 'Import what `kubectl get applications -A -o yaml` prints, together with these files.';
