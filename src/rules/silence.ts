import type { Matcher } from '../plan/model.js';
import { UNIT_PLACEHOLDER } from '../plan/placeholders.js';

/**
 * A silence's matchers for one unit. Undefined if a placeholder has no value there: without that matcher it would silence
 * more than was meant. In a regular expression a value matches only itself.
 */
export function matchersFor(
  matchers: readonly Matcher[],
  valueOf: (name: string) => string | undefined,
): Matcher[] | undefined {
  const names = matchers.flatMap(({ value }) => [...value.matchAll(UNIT_PLACEHOLDER)].map(([, name = '']) => name));
  if (!names.every(valueOf)) return undefined;
  return matchers.map((matcher) => {
    const fill = (_: string, name: string): string => {
      const text = valueOf(name) ?? '';
      return matcher.isRegex ? text.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&') : text;
    };
    return { ...matcher, value: matcher.value.replace(UNIT_PLACEHOLDER, fill) };
  });
}
