import { qualifierOf } from '../protocol/status-view.js';
import { markdownLiteral, visible } from '../protocol/text.js';
import type { Report } from './report.js';
import {
  auditTable,
  factsOf,
  outputsOf,
  releasesTable,
  remarksOf,
  sharesTable,
  summaryOf,
  timelineTable,
  versionsTable,
  type Table,
} from './tables.js';

export function renderMarkdown(report: Report): string {
  const { name, phase } = report.status;
  const qualifier = qualifierOf(report.status).replace(', but ', '');
  const outputs = outputsOf(report);
  const blocks = [
    `# Upgrade ${text(name)}: ${phase}${qualifier && `, but ${text(qualifier)}`}`,
    text(summaryOf(report)),
    [
      ...factsOf(report).map(([fact, value]) => `- ${fact}: ${text(value)}`),
      ...remarksOf(report).map((remark) => `- ${text(remark)}`),
    ].join('\n'),
    '## Versions',
    table(versionsTable(report)),
    table(releasesTable(report)),
    '## Timeline',
    table(timelineTable(report)),
    '## Where the time went',
    table(sharesTable('The run', report.time)),
    table(sharesTable('Within units', report.stages)),
    ...(outputs.length > 0
      ? ['## Output', ...outputs.flatMap((output) => [text(output.title), fenced(output.text)])]
      : []),
    '## Audit trail',
    table(auditTable(report)),
  ];
  return blocks.filter(Boolean).join('\n\n');
}

/** A code block, whose fence is longer than any run of backticks in it. */
export function fenced(content: string, language = ''): string {
  const longestRun = (content.match(/`+/g) ?? []).reduce((longest, { length }) => Math.max(longest, length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}${language}\n${content.split('\n').map(visible).join('\n')}\n${fence}`;
}

export function table({ columns, rows }: Table): string {
  if (rows.length === 0) return '';
  // A bar ends a cell even inside a code span.
  const cells = rows.map((row) => row.map((cell) => text(cell).replaceAll('|', '\\|')));
  return [columns, columns.map(() => '---'), ...cells].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

/** Words, numbers and times stand as they are. Whatever might be markup, a link or a mention goes in a code span. */
export function text(value: string): string {
  return /^(?![-+]|\d+\. )([A-Za-z\d ,;%()→+-]|[.:](?![A-Za-z/]))*$/.test(value) ? value : markdownLiteral(value);
}
