const TOKEN = /\*\*\/|\*\*+|\*|\[[^\]]+\]|\\.|./gsu;
const MAX_ALTERNATIVES = 64;

/** Whether a whole path fits a pattern with `*`, `**`, `?`, `[a-z]` and `{a,b}`. It never backtracks. */
export function matchesGlob(pattern: string, path: string): boolean {
  const characters = [...path];
  return alternativesOf(pattern).some((alternative) => {
    let ends = [0];
    for (const token of alternative.match(TOKEN) ?? []) {
      ends = advance(token, characters, ends);
      if (ends.length === 0) return false;
    }
    return ends.includes(characters.length);
  });
}

/** As a line of a `.gitignore` does: a pattern without a slash fits at any depth, and a folder stands for its files. */
export function coversPath(pattern: string, path: string): boolean {
  const bare = pattern.replace(/\/$/, '');
  const anchored = bare.includes('/') ? bare.replace(/^\.?\//, '') : `**/${bare}`;
  return (bare === pattern && matchesGlob(anchored, path)) || matchesGlob(`${anchored}/**`, path);
}

function alternativesOf(pattern: string): string[] {
  const pending = [pattern];
  const done: string[] = [];
  for (let next = pending.pop(); next !== undefined && done.length < MAX_ALTERNATIVES; next = pending.pop()) {
    const { 0: braces, 1: choices, index = 0 } = /\{([^{}]*)\}/.exec(next) ?? { 0: '', 1: undefined };
    if (choices === undefined) done.push(next);
    for (const choice of choices?.split(',') ?? [])
      pending.push(next.slice(0, index) + choice + next.slice(index + braces.length));
  }
  return done;
}

/** The offsets, in rising order, at which a token may end if it begins at one of `starts`. */
function advance(token: string, path: string[], starts: number[]): number[] {
  if (!token.startsWith('*')) return starts.filter((at) => fits(token, path[at])).map((at) => at + 1);
  const ends: number[] = [];
  const begins = new Set(starts);
  let isOpen = false;
  for (let at = starts[0] ?? 0; at <= path.length; at += 1) {
    const isAfterSlash = path[at - 1] === '/';
    isOpen = begins.has(at) || (isOpen && !(token === '*' && isAfterSlash));
    if (isOpen && (token !== '**/' || isAfterSlash || begins.has(at))) ends.push(at);
  }
  return ends;
}

function fits(token: string, character: string | undefined): boolean {
  if (character === undefined) return false;
  if (token === '?') return character !== '/';
  if (!/^\[./.test(token)) return character === token.replace(/^\\(?=.)/, '');
  const isNegated = /^\[[!^]/.test(token);
  const ranges = [...token.slice(isNegated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)];
  return (
    character !== '/' && ranges.some(([, from = '', to = from]) => from <= character && character <= to) !== isNegated
  );
}
