import { describeReason, type AuditEntry, type PlanStatus, type StepStatus } from '../protocol/status.js';
import { describeSuspension } from '../protocol/suspensions.js';
import { shorten } from '../protocol/text.js';
import type { ControlRequest } from './grammar.js';
import type { ControlResult } from './tidegate.js';
import { formatRelative } from '../protocol/times.js';

// Plain text that the CLI and chat share. Each face escapes it in its own way.

const LISTED = 10;

export function describeControl({ verb, plan }: ControlRequest, { outcome, message, active }: ControlResult): string[] {
  const lines = [`${plan ?? 'All plans'}: ${verb} ${outcome}: ${message}.`];
  if (verb !== 'suspend' || outcome === 'rejected') return lines;
  if (outcome === 'queued') lines.push('It holds already: nothing starts without the plan seeing it first.');
  if (active.length === 0) return [...lines, 'Nothing is running.'];
  const units = active.slice(0, LISTED).map(({ unit, stage }) => `${unit} (${stage})`);
  const more = active.length > LISTED ? `, and ${active.length - LISTED} more` : '';
  return [
    ...lines,
    `Still running: ${units.join(', ')}${more}. A drain stops and gives its node back; an upgrade finishes.`,
  ];
}

/** An entry of the audit trail, without its time and event. */
export function describeEntry({ by, message, accepted, step, unit, detail }: AuditEntry): string {
  const subject = [unit ?? step, by === undefined ? undefined : `by ${by}`].filter(Boolean).join(' ');
  const said = message === undefined ? '' : ` "${message}"`;
  return `${subject}${said}${subject || said ? ': ' : ''}${accepted === false ? 'rejected: ' : ''}${detail}`;
}

export function setAside({ units, skipped = [] }: StepStatus): string[] {
  const names = skipped.length > 0 ? ` (${skipped.join(', ')})` : '';
  return [
    ...(units.failed > 0 ? [`${units.failed} failed`] : []),
    ...(units.skipped > 0 ? [`${units.skipped} skipped${names}`] : []),
  ];
}

export function notesOf({ notes, overrides, suspensions, waitingFor, abort }: PlanStatus, now: number): string[] {
  const ahead = suspensions.filter(
    ({ id, step }) => step !== undefined && !waitingFor.some(({ key }) => key.startsWith(`suspension:${id}@`)),
  );
  return [
    ...(abort ? [`aborted by ${abort.by}${abort.message === undefined ? '' : `: ${abort.message}`}`] : []),
    ...ahead.map((suspension) => `suspended ahead: ${describeSuspension(suspension)}`),
    ...overrides.map(
      ({ by, past, message, until }) =>
        `override by ${by} past ${past.join(', ')} (${message}), unused; lapses ${formatRelative(until, now)}`,
    ),
    ...notes,
  ];
}

export function unitsDone({ steps, omitted }: PlanStatus): string {
  const sum = (count: 'done' | 'total'): number =>
    steps.reduce((total, { units }) => total + units[count], omitted?.[count] ?? 0);
  return `${sum('done')}/${sum('total')}`;
}

export function gistOf({ waitingFor: [first, ...others], active, stalled }: PlanStatus): string {
  if (!first) return active.map(({ unit }) => unit).join(', ');
  const more = others.length > 0 ? ` (also: ${[...new Set(others.map(({ kind }) => kind))].join(', ')})` : '';
  return `${stalled ? 'stalled; ' : ''}${shorten(describeReason(first), 120)}${more}`;
}
