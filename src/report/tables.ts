import { formatInstant } from '../protocol/times.js';
import { describeEntry } from '../client/wording.js';
import { formatDuration } from '../protocol/duration.js';
import { describeReason } from '../protocol/status.js';
import type { Report, Share, Span } from './report.js';

// The words of a report, which the page and the Markdown both set.

export interface Table {
  columns: string[];
  rows: string[][];
}

export function timeOf(instant: number): string {
  return formatInstant(new Date(instant).toISOString());
}

export function summaryOf({ status, from, to, audit }: Report): string {
  const by = audit.find(({ event }) => event === 'started')?.by;
  const ending = status.endedAt === undefined ? `still under way at ${timeOf(to)}` : `ended ${timeOf(to)}`;
  return `Started ${timeOf(from)}${by === undefined ? '' : ` by ${by}`}; ${ending}, after ${formatDuration(to - from)}.`;
}

export function remarksOf({ status, complete }: Report): string[] {
  return [
    ...status.waitingFor.map((reason) => `Waiting for ${describeReason(reason)}`),
    ...status.notes,
    ...(complete ? [] : ["The earliest part of this run is past Temporal's retention, and is missing here."]),
  ];
}

export function versionsTable({ status, units }: Report): Table {
  const rows = status.steps.map(({ name, kind, state, from = '', to = '', units: counts }) => {
    const lastHop = units.findLast(({ step, result }) => step === name && result === 'done')?.label.split('@')[1];
    const partly = counts.done > 0 && to !== '' ? `${to} on ${counts.done} of ${counts.total}` : from;
    const after = kind === 'release' ? (lastHop ?? from) : counts.done === counts.total ? to : partly;
    const setAside = `${counts.skipped > 0 ? `, ${counts.skipped} skipped` : ''}${counts.failed > 0 ? `, ${counts.failed} failed` : ''}`;
    return [name, from, after, to, state, `${counts.done} of ${counts.total}${setAside}`];
  });
  return { columns: ['Step', 'Before', 'After', 'Target', 'State', 'Units'], rows };
}

export function sharesTable(title: string, shares: Share[]): Table {
  const total = shares.reduce((sum, { ms }) => sum + ms, 0);
  const percent = (ms: number): string => (ms / total < 0.01 ? '<1%' : `${Math.round((100 * ms) / total)}%`);
  return {
    columns: [title, 'Time', 'Share'],
    rows: shares.map(({ what, ms }) => [what, formatDuration(ms), percent(ms)]),
  };
}

export function timelineTable({ units, windows = [], freezes, suspensions }: Report): Table {
  const of = (kind: string, spans: Span[]): (Span & { kind: string })[] => spans.map((span) => ({ ...span, kind }));
  const spans = [
    ...of('window', windows),
    ...of('freeze', freezes),
    ...of('suspension', suspensions),
    ...units.map((unit) => ({ ...unit, kind: 'unit', label: `${unit.label}: ${unit.result}` })),
  ].sort((a, b) => a.from - b.from);
  return {
    columns: ['From', 'For', 'Kind', 'What'],
    rows: spans.map(({ from, to, kind, label }) => [timeOf(from), formatDuration(to - from), kind, label]),
  };
}

export function auditTable({ audit }: Report): Table {
  return {
    columns: ['When', 'Event', 'What'],
    rows: audit.map((entry) => [formatInstant(entry.at), entry.event, describeEntry(entry)]),
  };
}
