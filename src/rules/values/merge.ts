import { isDeepStrictEqual } from 'node:util';
import { digestOf, isMapping, valueAt } from '../../plan/json.js';
import type { Values } from '../../plan/model.js';

/** Values that apply only to some chart versions. */
export interface ScopedValues {
  appliesTo: (version: string) => boolean;
  values: Values;
}

/** What a plan asks for, with its files, Secrets and ConfigMaps read. */
export interface DeclaredValues {
  reset: boolean;
  common: Values;
  scoped: ScopedValues[];
}

/** The values that a release holds, or will hold, at a chart version. */
export interface HeldValues {
  version: string;
  values: Values;
}

/** As Helm merges several -f files: maps deeply, anything else replaces. A null stays, to delete the chart's default. */
export function mergeValues(base: Values, over: Values): Values {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    const under = merged.get(key);
    merged.set(key, isMapping(under) && isMapping(value) ? mergeValues(under, value) : value);
  }
  return Object.fromEntries(merged);
}

/**
 * Everything to hand to `helm --reset-values` for one version. `own` is what the deployed revision holds, and
 * `origin` what the release held when the walk began.
 */
export function valuesFor(version: string, declared: DeclaredValues, own?: HeldValues, origin?: HeldValues): Values {
  const kept = own && !declared.reset ? withoutExpired(version, declared.scoped, own, origin) : {};
  const scoped = declared.scoped.filter((scope) => scope.appliesTo(version)).map((scope) => scope.values);
  return [declared.common, ...scoped].reduce(mergeValues, kept);
}

/** Whether an upgrade to the same version would give a release other values than it holds. */
export function changesValues(declared: DeclaredValues, own: HeldValues): boolean {
  return digestOf(valuesFor(own.version, declared, own)) !== digestOf(own.values);
}

/** Helm stores scoped values like any others, so they would follow the release out of their range. */
function withoutExpired(version: string, scoped: ScopedValues[], own: HeldValues, origin?: HeldValues): Values {
  const expired = scoped.filter((scope) => scope.appliesTo(own.version) && !scope.appliesTo(version));
  return expired.reduceRight((values, scope) => {
    const before = origin && (scope.appliesTo(origin.version) ? undo(origin.values, scope.values, {}) : origin.values);
    return undo(values, scope.values, before);
  }, own.values);
}

/** Where `values` still holds what `laid` put there, goes back to what was there `before`. */
function undo(values: Values, laid: Values, before: unknown): Values {
  const result = new Map(Object.entries(values));
  for (const [key, put] of Object.entries(laid)) {
    const held = result.get(key);
    const earlier = valueAt(before, [key]);
    let restored = isDeepStrictEqual(held, put) ? earlier : held;
    if (isMapping(held) && isMapping(put)) {
      const rest = undo(held, put, earlier);
      restored = Object.keys(rest).length > 0 || isMapping(earlier) ? rest : earlier;
    }
    if (restored === undefined) result.delete(key);
    else result.set(key, restored);
  }
  return Object.fromEntries(result);
}
