/** The word that was probably meant, if any is close. */
export function nearest(typed: string, words: Iterable<string>): string | undefined {
  const wanted = simplify(typed);
  if (wanted.length > 60) return undefined;
  let best: { word: string; distance: number } | undefined;
  for (const word of words) {
    const known = simplify(word);
    const allowed = known.length <= 4 ? 1 : known.length <= 10 ? 2 : 3;
    const begins = Math.min(wanted.length, known.length) >= 4 && (known.startsWith(wanted) || wanted.startsWith(known));
    const distance = Math.min(editDistance(wanted, known), begins ? allowed : Infinity);
    if (distance <= allowed && distance < (best?.distance ?? Infinity)) best = { word, distance };
  }
  return best?.word;
}

/** A sentence that offers the nearest word, or else all of them. */
export function suggest(typed: unknown, words: readonly string[]): string {
  const word = typeof typed === 'string' ? nearest(typed, words) : undefined;
  return word === undefined ? `Use ${listOf(words, 'or')}.` : didYouMean(word);
}

export function didYouMean(word: string): string {
  return `Did you mean "${word}"?`;
}

export function listOf(words: readonly string[], conjunction: 'and' | 'or'): string {
  return words.length < 2 ? words.join('') : `${words.slice(0, -1).join(', ')} ${conjunction} ${words.at(-1)}`;
}

/** Without letter case and word separators, so that `CordonOnly` equals `cordon-only`. */
export function simplify(word: string): string {
  return word.toLowerCase().replace(/[-_\s]/g, '');
}

/** Counts insertions, deletions, substitutions and swaps of neighbours. */
function editDistance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  const at = (i: number, j: number): number => rows[i]?.[j] ?? Infinity;
  for (let i = 1; i <= a.length; i += 1) {
    const row = [i];
    rows.push(row);
    for (let j = 1; j <= b.length; j += 1) {
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : Infinity;
      row.push(Math.min(at(i - 1, j) + 1, at(i, j - 1) + 1, at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1), swap));
    }
  }
  return at(a.length, b.length);
}
