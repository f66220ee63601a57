import type { AuditEntry } from '../protocol/status.js';
import type { ControlRequest } from './grammar.js';
import type { ControlResult } from './tidegate.js';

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
