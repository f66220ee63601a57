import { describeSelected } from '../protocol/plan-selector.js';
import { describeTemporal, flagsOf, qualifierOf, targetLines } from '../protocol/status-view.js';
import { describeReason, type AuditEntry, type PlanStatus } from '../protocol/status.js';
import { describeSuspension, globalResumeCommand, type Suspension } from '../protocol/suspensions.js';
import { plural, shorten } from '../protocol/text.js';
import type { AuditTrail } from './audit.js';
import type { ControlResult, Reach } from './controls.js';
import { whoStopped } from './ending.js';
import type { ControlRequest } from './grammar.js';

// Plain text that the CLI and chat share. Each escapes it in its own way.

const LISTED = 10;

export function describeControl({ verb, plan }: ControlRequest, result: ControlResult): string[] {
  const { outcome, message, active, plans, temporal } = result;
  const lines = [`${plan ?? titleOf(result.selector)}: ${verb} ${outcome}: ${message}.`];
  if (plans) lines.push(...reachLines(result, plans));
  if (outcome === 'rejected') return lines;
  if (result.missingKey) return [...lines, ...missingKeyLines(verb)];
  lines.push(...lapseLines(result));
  if (!plans) lines.push(...targetLines(result).map((line) => `${line}.`));
  if (verb === 'resume' && plans) lines.push(...stillSuspendedLines(plans));
  if (verb !== 'suspend') return lines;
  if (outcome === 'queued') lines.push('It holds already: nothing starts without the plan seeing it first.');
  // Of the plans in a Temporal that it did not reach, a control knows nothing.
  if (active.length === 0)
    return plans?.reached.length === 0 && temporal?.embedded ? lines : [...lines, 'Nothing is running.'];
  const units = listOf(active.map(({ unit, stage }) => `${unit} (${stage})`));
  return [...lines, `Still running: ${units}. A drain stops and uncordons its node; an upgrade finishes.`];
}

function missingKeyLines(verb: ControlRequest['verb']): string[] {
  return verb === 'suspend' ? ['It holds already. What is still running is not known.'] : [];
}

function titleOf(selector: string | undefined): string {
  return describeSelected(selector).replace(/^./, (first) => first.toUpperCase());
}

/** A suspension of all plans, or by selector, as an overview begins with it. */
export function describeGlobalSuspension({ selector, ...suspension }: Suspension): string {
  return `${titleOf(selector)} are suspended: ${describeSuspension(suspension)}`;
}

function stillSuspendedLines({ suspended, heldBy = [] }: Reach): string[] {
  return [
    ...(suspended.length === 0 ? [] : [`Still suspended: ${listOf(suspended)}.`]),
    ...heldBy
      .slice(0, LISTED)
      .map((one) => `${describeGlobalSuspension(one)}. To lift it: ${globalResumeCommand(one)} --id ${one.id}`),
  ];
}

function reachLines({ temporal, taskQueue }: ControlResult, { reached, elsewhere, unmatched = [] }: Reach): string[] {
  const where = `${temporal ? describeTemporal(temporal) : 'Temporal'}${taskQueue === undefined ? '' : `, task queue ${taskQueue}`}`;
  const found = reached.length === 0 ? 'no unfinished plan' : `${plural(reached.length, 'plan')} (${listOf(reached)})`;
  return [
    `Reached ${where}: ${found}.`,
    ...(unmatched.length === 0 ? [] : [`Not reached, with other labels: ${listOf(unmatched)}.`]),
    ...(elsewhere.length === 0 ? [] : [`Not reached, on other task queues: ${listOf(elsewhere)}.`]),
    ...(temporal?.embedded
      ? ['No other Temporal was reached. For plans that run elsewhere, set TEMPORAL_ADDRESS and send it again.']
      : []),
  ];
}

/** The answer to a suspension names the instant itself, unless it is queued. */
function lapseLines({ until, message }: ControlResult): string[] {
  return until === undefined || message.includes(until) ? [] : [`It lapses at ${until}.`];
}

function listOf(items: string[]): string {
  return `${items.slice(0, LISTED).join(', ')}${items.length > LISTED ? `, and ${items.length - LISTED} more` : ''}`;
}

/** Which of the plan's runs a trail is of, where that is not plain. */
export function runLines({ name, run, runs = 0, hasLaterStart }: AuditTrail): string[] {
  return [
    ...(runs > 1 ? [`This is run ${run} of ${runs}. For another: tidegate history ${name} --run N`] : []),
    ...(hasLaterStart ? [`A later start has not passed its check, and is no run: tidegate status ${name}`] : []),
  ];
}

/** An entry of the audit trail, without its time and event. */
export function describeEntry({ by, message, accepted, step, unit, detail }: AuditEntry): string {
  const subject = [unit ?? step, by === undefined ? undefined : `by ${by}`].filter(Boolean).join(' ');
  const said = message === undefined ? '' : ` "${message}"`;
  return `${subject}${said}${subject || said ? ': ' : ''}${accepted === false ? 'rejected: ' : ''}${detail}`;
}

/** A failure is recorded as its unit's end, as a halt and as a wait. People need to read it once. */
export function withFailuresOnce<T extends AuditEntry & { plan?: string }>(entries: T[]): T[] {
  const failed = new Set<string>();
  return entries.flatMap((entry) => {
    const { plan, event, step, unit, result, kinds = [] } = entry;
    if (event === 'unit-ended' && (result === 'failed' || result === 'deferred')) failed.add(`${plan} ${step} ${unit}`);
    if (event === 'halted' && failed.delete(`${plan} ${step} ${unit}`))
      return [{ ...entry, detail: 'it needs retry, skip or abort' }];
    return event === 'waiting' && kinds.includes('failure') ? [{ ...entry, detail: kinds.join(', ') }] : [entry];
  });
}

export function unitsDone({ steps, omitted }: PlanStatus): string {
  const sum = (count: 'done' | 'total'): number =>
    steps.reduce((total, { units }) => total + units[count], omitted?.[count] ?? 0);
  return `${sum('done')}/${sum('total')}`;
}

/** A plan's line in an overview. A node out of service comes first, since nothing else will tell of it. */
export function fingerprintOf(status: PlanStatus): string {
  const nodes = (certain: boolean): string[] =>
    (status.cordoned ?? []).filter((one) => one.certain === certain).map(({ node }) => node);
  const [left, perhaps] = [nodes(true), nodes(false)];
  return [
    left.length > 0 && `left cordoned: ${listOf(left)}`,
    perhaps.length > 0 && `may be left cordoned: ${listOf(perhaps)}`,
    stateOf(status).replace(/; $/, ''),
    whoStopped(status),
  ]
    .filter(Boolean)
    .join('; ');
}

function stateOf(status: PlanStatus): string {
  const {
    waitingFor: [first, ...others],
    active,
  } = status;
  const flags = flagsOf(status)
    .map((flag) => `${flag}; `)
    .join('');
  if (!first) return qualifierOf(status).replace(', ', '') || flags + active.map(({ unit }) => unit).join(', ');
  const more = others.length > 0 ? ` (also: ${[...new Set(others.map(({ kind }) => kind))].join(', ')})` : '';
  return `${flags}${shorten(describeReason(first), 120)}${more}`;
}
