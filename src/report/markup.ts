import { visible } from '../protocol/text.js';

/** HTML that we wrote. Anything else that goes into a page is text. */
export class Markup {
  constructor(readonly source: string) {}
}

type Part = Markup | string | number | false | undefined | Part[];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

/** A template tag that escapes every part but Markup, so that forgetting to escape is not possible. */
export function markup(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.reduce((source, literal, index) => source + sourceOf(parts[index - 1]) + literal));
}

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(sourceOf).join('');
  if (part === false || part === undefined) return '';
  const lines = String(part).split('\n').map(visible);
  return lines.join('\n').replace(/[&<>"']/g, (mark) => ENTITIES[mark] ?? '');
}
