import { qualifierOf } from '../protocol/status-view.js';
import { markdownLiteral } from '../protocol/text.js';
import type { Report } from './report.js';
import {
  auditTable,
  factsOf,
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
    '## Audit trail',
    table(auditTable(report)),
  ];
  return blocks.filter(Boolean).join('\n\n');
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
