import { isMapping, type Mapping, valueAt } from '../json.js';
import { formatPath, type Path } from '../validation.js';
import type { HelmRelease } from './flux-release.js';

const KEPT = 'The step has no resetValues, and keeps the deployed values that it does not set.';
const MAX_NAMED = 5;

/** A value that is not known is left out, and then nothing is reset: the deployed one stays. */
export function valueKeys({ manifest, origin, doubts, warn }: HelmRelease): Mapping {
  const written = valueAt(manifest.body, ['spec', 'values']) ?? undefined;
  const variables = origin?.unresolved?.filter(([, key]) => key === 'values').map((path) => path.slice(2));
  const unknown = [
    {
      paths: variables ?? pathsOf(written, (text) => text.includes('${')),
      what: 'the ${...}',
      why: 'cannot be filled in',
    },
    { paths: pathsOf(written, (text) => text.includes('ENC[')), what: 'the value', why: 'is encrypted' },
  ].filter(({ paths }) => paths.length > 0);
  for (const { paths, what, why } of unknown) {
    const where = paths.slice(0, MAX_NAMED).map(formatPath).join(', ') || 'values';
    warn(['spec', 'values'], `${what} in ${where} ${why}, so the step does not set it. ${KEPT}`, manifest, why);
  }
  const [doubt] = doubts;
  if (doubt !== undefined) warn([], `some values may be missing: ${doubt}. ${KEPT}`, manifest, 'doubt');
  const isComplete = unknown.length === 0 && doubt === undefined;
  return {
    resetValues: (isComplete && valueAt(manifest.body, ['spec', 'upgrade', 'preserveValues']) !== true) || undefined,
    values: without(
      written,
      unknown.flatMap(({ paths }) => paths),
    ),
  };
}

/** Of the values and keys that hold such a text. */
function pathsOf(values: unknown, holds: (text: string) => boolean): Path[] {
  const paths: Path[] = [];
  function visit(value: unknown, path: Path): void {
    if (holds(String(path.at(-1) ?? '')) || (typeof value === 'string' && holds(value))) paths.push(path);
    else if (Array.isArray(value)) for (const [index, entry] of value.entries()) visit(entry, [...path, index]);
    else if (isMapping(value)) for (const [key, entry] of Object.entries(value)) visit(entry, [...path, key]);
  }
  visit(values, []);
  return paths;
}

/** Helm replaces a list as a whole, so one with an unknown part goes as a whole. */
function without(value: unknown, paths: Path[]): unknown {
  if (paths.length === 0) return value;
  if (!isMapping(value) || paths.some((path) => path.length === 0)) return undefined;
  const entries = Object.entries(value).flatMap(([key, entry]) => {
    const kept = without(
      entry,
      paths.filter(([first]) => first === key).map((path) => path.slice(1)),
    );
    return kept === undefined ? [] : [[key, kept] as const];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
