import { headingOf, pinningAdvice, verdictOf } from '../client/preview-wording.js';
import type { Preview } from '../preview/report.js';
import * as html from './html.js';
import * as markdown from './markdown.js';
import { type Markup, markup } from './markup.js';
import { type Section, sectionsOf } from './preview-sections.js';

// A preview as a page for the change ticket.

export function previewHtml(preview: Preview, now: Date): string {
  const colour = preview.blockers.length > 0 ? 'Halted' : preview.warnings.length === 0 && 'Succeeded';
  const body = markup`<h1>Preview of ${preview.name}: <span class="${colour}">${verdictOf(preview)}</span></h1>
<p>${introductionOf(preview, now)}</p>
${sectionsOf(preview).map(sectionHtml)}`;
  return html.page(`Preview of ${preview.name}: ${verdictOf(preview)}`, body);
}

export function previewMarkdown(preview: Preview, now: Date): string {
  const { text } = markdown;
  const heading = `# Preview of ${text(preview.name)}: ${verdictOf(preview)}`;
  const blocks = [heading, text(introductionOf(preview, now)), ...sectionsOf(preview).flatMap(sectionMarkdown)];
  return blocks.filter(Boolean).join('\n\n');
}

function introductionOf(preview: Preview, now: Date): string {
  const time = now.toISOString().slice(0, 16).replace('T', ' ');
  return [`${headingOf(preview)}, as of ${time} UTC.`, pinningAdvice(preview)].filter(Boolean).join(' ');
}

function sectionHtml({ title, items = [], tables = [], diffs = [] }: Section): Markup {
  const lineOf = (line: string): Markup => {
    if (/^(\+\+\+|---) /.test(line)) return markup`<b>${line}</b>\n`;
    return line.startsWith('+')
      ? markup`<ins>${line}</ins>\n`
      : line.startsWith('-')
        ? markup`<del>${line}</del>\n`
        : markup`${line}\n`;
  };
  return markup`<h2>${title}</h2>
${items.length > 0 && markup`<ul>${items.map((item) => markup`<li>${item}</li>`)}</ul>`}
${tables.map((table) => table.rows.length > 0 && markup`<div class="stacked scroll">${html.table(table)}</div>`)}
${diffs.map((it) => markup`<details><summary>${it.title}</summary><pre>${it.diff.split('\n').map(lineOf)}</pre></details>\n`)}`;
}

function sectionMarkdown({ title, items = [], tables = [], diffs = [] }: Section): string[] {
  const { text, table } = markdown;
  const inOneLine = (row: string[]): string[] => row.map((cell) => cell.replaceAll('\n', '; '));
  return [
    `## ${text(title)}`,
    items.map((item) => `- ${text(item)}`).join('\n'),
    ...tables.map(({ columns, rows }) => table({ columns, rows: rows.map(inOneLine) })),
    ...diffs.flatMap((it) => [`### ${text(it.title)}`, markdown.fenced(it.diff, 'diff')]),
  ];
}
