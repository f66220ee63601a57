const STAR = /(?<!\\)\*/;
/** As the last item of a list or a path, it stands for all that follow. */
const REST = '**';

/** Whether a whole text fits a pattern in which `*` is any run of characters and `\*` a star. It never backtracks. */
export function fits(pattern: string, text: string): boolean {
  const [first = '', ...others] = pattern.split(STAR).map((piece) => piece.replaceAll('\\*', '*'));
  const last = others.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of others) {
    const found = text.indexOf(piece, at);
    if (found === -1) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** Item by item, so that a star stays within its own. */
export function fitsList(patterns: readonly string[], items: readonly string[]): boolean {
  const isOpen = patterns.at(-1) === REST;
  const fixed = isOpen ? patterns.slice(0, -1) : patterns;
  if (isOpen ? items.length < fixed.length : items.length !== fixed.length) return false;
  return fixed.every((pattern, index) => fits(pattern, String(items[index])));
}

/** Segment by segment. A path with a `.` or `..` may lead anywhere, so it fits only its own spelling. */
export function fitsPath(pattern: string, path: string): boolean {
  if (pattern === literal(path) || pattern === REST) return true;
  return !climbs(path) && fitsList(pattern.split('/'), path.split('/'));
}

/** The pattern that fits this text alone. */
export function literal(text: string): string {
  return text.replaceAll('*', '\\*');
}

/** Whether some server could read a `..` in this path: after decoding it, even twice, or cutting it at `;` or `\`. */
export function climbs(path: string): boolean {
  const decoded = path.replace(/%(?:25)*(2e|2f|5c|3b)/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
  return decoded.split(/[/\\;]/).includes('..');
}
