import { isMapping, valueAt } from '../../plan/json.js';
import type { Values } from '../../plan/model.js';

export interface ChartSources {
  readonly defaults: Values;
  /** The text of all templates. */
  readonly templates: string;
}

/** The outermost keys of `values` that the older chart read and the newer does not, as in `podIdentity.azure`. */
export function droppedKeys(values: Values, older: ChartSources, newer: ChartSources): string[] {
  function below(mapping: Values, parents: string[]): string[] {
    return Object.entries(mapping).flatMap(([key, value]) => {
      const path = [...parents, key];
      if (!setsAnything(value)) return [];
      if (isDropped(path, older, newer)) return [path.join('.')];
      return isMapping(value) ? below(value, path) : [];
    });
  }
  return below(values, []);
}

/** A null only takes a default away. */
function setsAnything(value: unknown): boolean {
  return isMapping(value) ? Object.values(value).some(setsAnything) : value !== null;
}

function isDropped(path: string[], older: ChartSources, newer: ChartSources): boolean {
  if (valueAt(newer.defaults, path) !== undefined) return false;
  const key = path.slice(-1);
  // Many charts only describe a key in a comment, so its use in the templates counts too.
  if (mentions(older, key) && !mentions(newer, key)) return true;
  if (valueAt(older.defaults, path) === undefined || mentions(newer, ['Values', ...path].slice(-2))) return false;
  // A mapping that is used as a whole, as by `toYaml`, takes any key.
  return !path.slice(1).some((_, index) => mentions(newer, path.slice(index, index + 1), String.raw`(?![\w.]|\)\.)`));
}

function mentions({ templates }: ChartSources, keys: string[], end = String.raw`\b`): boolean {
  const escaped = keys.map((key) => key.replace(/\W/g, '\\$&'));
  return new RegExp(String.raw`[."]${escaped.join(String.raw`\)?\.`)}${end}`).test(templates);
}
