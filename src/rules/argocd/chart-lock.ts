import { createHash } from 'node:crypto';
import { parseAllDocuments } from 'yaml';
import { dependenciesOf } from '../../plan/import/argocd-sources.js';
import { entriesOf, isMapping, valueAt } from '../../plan/json.js';
import { objectsIn } from '../../plan/yaml/fields.js';
import { TidegateError } from '../../protocol/errors.js';

// An umbrella chart's lock file. Helm refuses to build the chart if the lock's digest is not that of its dependencies.

/** In the order of Helm's struct. All but `name` and `repository` are left out when they are empty. */
const FIELDS = ['name', 'version', 'repository', 'condition', 'tags', 'enabled', 'import-values', 'alias'];

export function lockFileOf(file: string): string {
  return file.replace(/\.yaml$/, '.lock');
}

/** A Chart.yaml, requirements.yaml or lock, with every scalar as it is written. */
export function readChartFile(file: string, content: Buffer): unknown {
  const text = content.toString();
  // For its limits, and for errors that quote nothing.
  objectsIn(file, text);
  const [document] = parseAllDocuments(text, { schema: 'failsafe', merge: true, uniqueKeys: false });
  return document?.toJS();
}

/** The lock as `helm dependency update` would leave it, were only the edited dependencies to move. */
export function lockAfter(file: string, lock: Buffer, { before, after }: { before: Buffer; after: Buffer }): Buffer {
  const lockFile = lockFileOf(file);
  const [old, wanted] = [readChartFile(file, before), readChartFile(file, after)];
  const [was, dependencies] = [dependenciesOf(old), dependenciesOf(wanted)];
  const locked = dependenciesOf(readChartFile(lockFile, lock));
  const refuse = (cause: string, remedy: string): TidegateError =>
    new TidegateError(`${lockFile} cannot be kept in step with ${file}: ${cause}; ${remedy}`);
  if (dependencies.some(({ repository }) => /^(@|alias:)/.test(repository)))
    throw refuse('a dependency names its repository by an alias', 'write its URL, or delete the lock');
  const stale = refuse('it lists other dependencies', 'run `helm dependency update`, and commit the lock');
  if (locked.map(({ name }) => name).join() !== dependencies.map(({ name }) => name).join()) throw stale;

  function replaced(content: Buffer, field: string, value: string): Buffer {
    const text = content.toString();
    const spot = objectsIn(lockFile, text)[0]?.(field);
    if (!spot) throw stale;
    const written = Number.isNaN(Number(value)) ? value : `"${value}"`;
    return Buffer.from(text.slice(0, spot.start) + written + text.slice(spot.end));
  }
  const moved = dependencies
    .filter(({ index, version }) => version !== was[index]?.version)
    .reduce((content, { index, version }) => replaced(content, `dependencies.${index}.version`, version), lock);
  return replaced(moved, 'digest', digestOf(wanted, readChartFile(lockFile, moved)));
}

/** Helm hashes Go's JSON of both lists. */
function digestOf(...files: unknown[]): string {
  const lists = files.map((file) => entriesOf(valueAt(file, ['dependencies'])).map(asHelmHoldsIt));
  const json = JSON.stringify(lists).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  return `sha256:${createHash('sha256').update(json).digest('hex')}`;
}

function asHelmHoldsIt(dependency: unknown): object {
  const entries = FIELDS.flatMap((key): [string, unknown][] => {
    const value = valueAt(dependency, [key]) ?? '';
    if (key === 'name' || key === 'repository') return [[key, value]];
    if (key === 'enabled') return /^(true|yes|on|y)$/i.test(JSON.stringify(value).slice(1, -1)) ? [[key, true]] : [];
    if (Array.isArray(value)) return value.length > 0 ? [[key, value.map(withSortedKeys)]] : [];
    return value === '' ? [] : [[key, value]];
  });
  return Object.fromEntries(entries);
}

function withSortedKeys(value: unknown): unknown {
  return isMapping(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/** The copy of a dependency among the files of a chart's folder. Helm renders that, whatever version is asked for. */
export function vendoredAmong(paths: readonly string[], folder: string, chart: string): string | undefined {
  const start = `${folder === '.' ? '' : `${folder}/`}charts/${chart}`;
  return paths.find(
    (path) => path.startsWith(start) && /^(-v?\d[^/]*\.tgz|\/Chart\.yaml)$/.test(path.slice(start.length)),
  );
}
