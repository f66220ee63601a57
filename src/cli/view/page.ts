import { visible } from '../../protocol/text.js';
import type { Colour, Style } from './style.js';

export interface Page extends Style {
  width: number;
}

/** Anyone's text, made safe and wrapped at spaces. The first line begins with `lead`, and the rest hang under its end. */
export function paragraph(page: Page, lead: string, text: string, colour?: Colour): string[] {
  const head = visible(lead);
  const indent = ' '.repeat(Math.min(head.length, Math.floor(page.width / 3)));
  const lines: string[] = [];
  let [line, isBlank] = [head, true];
  for (const word of visible(text).split(' ')) {
    if (!isBlank && line.length + 1 + word.length > page.width) {
      lines.push(line);
      [line, isBlank] = [indent, true];
    }
    line += isBlank ? word : ` ${word}`;
    isBlank = false;
  }
  return [...lines, line].map((each) => (colour ? page.paint(colour, each.trimEnd()) : each.trimEnd()));
}

/** A long list by its ends. */
export function abridged(items: readonly string[], most: number): string {
  if (items.length <= most) return items.join(', ');
  return `${items.slice(0, most - 2).join(', ')}, … ${items.at(-1)} (${items.length} in all)`;
}

/** Many entries by their first and last, with a line that says where the rest are. */
export function excerpt<T>(entries: readonly T[], most: number, linesOf: (entry: T) => string[]): string[] {
  if (entries.length <= most) return entries.flatMap(linesOf);
  const gap = `  … and ${entries.length - most + 1} more, which -o json lists`;
  return [...entries.slice(0, most - 2).flatMap(linesOf), gap, ...entries.slice(-1).flatMap(linesOf)];
}
