const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const TERM = /(\d+(?:\.\d+)?|\.\d+)(ms|s|m|h|d)/g;
export const MAX_DURATION_MS = 3650 * 86_400_000;

/** Reads a duration as Go writes it (`90s`, `1h30m`), plus `d`. Undefined when it is none, or is over ten years. */
export function parseDuration(text: string): number | undefined {
  const compact = text.toLowerCase().replaceAll(' ', '');
  if (compact === '0') return 0;
  if (compact === '' || compact.length > 40 || compact.replace(TERM, '') !== '') return undefined;
  let total = 0;
  for (const [, amount, unit] of compact.matchAll(TERM)) total += Number(amount) * (UNIT_MS[unit ?? ''] ?? NaN);
  return total <= MAX_DURATION_MS ? Math.round(total) : undefined;
}

/** For people: the two largest units, as in `2d3h` or `45s`. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < 1000) return `${Math.round(ms)}ms`;
  const seconds = Math.max(0, Math.round(ms / 1000));
  const parts = [
    `${Math.floor(seconds / 86_400)}d`,
    `${Math.floor(seconds / 3600) % 24}h`,
    `${Math.floor(seconds / 60) % 60}m`,
    `${seconds % 60}s`,
  ];
  const isSome = (part: string): boolean => !part.startsWith('0');
  const first = parts.findIndex(isSome);
  return first === -1
    ? '0s'
    : parts
        .slice(first, first + 2)
        .filter(isSome)
        .join('');
}
