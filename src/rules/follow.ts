import type { Hook } from '../adapters/helm/revision.js';
import type { Condition, Correction, PendingWork, Observation } from '../protocol/follow.js';
import { shorten } from '../protocol/text.js';

const MAX_MESSAGE_LENGTH = 500;
const MAX_CORRECTIONS = 3;
const CORRECTIONS_COUNT_FOR_MS = 3_600_000;

export type Finding = Omit<Condition, 'type'>;

export function yes(reason: string, message: string): Finding {
  return { status: 'True', reason, message };
}

export function no(reason: string, message: string): Finding {
  return { status: 'False', reason, message };
}

export function unknown(reason: string, message: string): Finding {
  return { status: 'Unknown', reason, message };
}

export const TESTS_DISABLED = unknown('Disabled', 'the step does not set test: true');

/** Helm records each test's last run in its revision, so it does not matter who ran it. */
export function testOutcome(hooks: readonly Hook[]): 'none' | 'passed' | 'failed' | 'running' | 'untested' {
  const phases = hooks.filter(({ events }) => events.includes('test')).map(({ phase }) => phase);
  if (phases.length === 0) return 'none';
  if (phases.includes('Failed')) return 'failed';
  if (phases.includes('Running')) return 'running';
  return phases.every((phase) => phase === 'Succeeded') ? 'passed' : 'untested';
}

export function testedBy(hooks: readonly Hook[], revision: number): Finding {
  return {
    none: yes('NoTests', 'the chart has no tests'),
    passed: yes('TestsPassed', `revision ${revision} passed its tests`),
    failed: no('TestsFailed', `revision ${revision} failed its tests`),
    running: unknown('Testing', `the tests of revision ${revision} have begun and not ended`),
    untested: unknown('NotTested', `revision ${revision} has not been tested`),
  }[testOutcome(hooks)];
}

/** One whole set. Drift alone does not make a release unready. */
export function conditionsOf(found: Record<'released' | 'workload' | 'tested' | 'drifted', Finding>): Condition[] {
  const { released, workload, tested, drifted } = found;
  const needed = [released, workload, ...(tested === TESTS_DISABLED ? [] : [tested])];
  const lacking = needed.find(({ status }) => status === 'False') ?? needed.find(({ status }) => status === 'Unknown');
  const conditions: Condition[] = [
    { type: 'Released', ...released },
    { type: 'WorkloadReady', ...workload },
    { type: 'Tested', ...tested },
    { type: 'Drifted', ...drifted },
    { type: 'Ready', ...(lacking ?? yes('Ready', 'the release is as the plan says, and available')) },
  ];
  return conditions.map((condition) => ({ ...condition, message: shorten(condition.message, MAX_MESSAGE_LENGTH) }));
}

/** Whether a drift check is due: by its interval, or earlier after a change. */
export function isDriftCheckDue(
  last: Observation | undefined,
  seen: Pick<Observation, 'version' | 'revision' | 'checksum'>,
  { now, everyMs }: { now: number; everyMs: number },
): boolean {
  if (last?.lastDriftCheck === undefined || now - Date.parse(last.lastDriftCheck) >= everyMs) return true;
  return last.version !== seen.version || last.revision !== seen.revision || last.checksum !== seen.checksum;
}

/** The backoff for drift that keeps returning after corrections. Undefined when this drift may be corrected now. */
export function correctionsPausedUntil(corrections: Correction[], key: string, now: number): string | undefined {
  const first = corrections.filter((correction) => correction.key === key).at(-MAX_CORRECTIONS);
  const until = first ? Date.parse(first.at) + CORRECTIONS_COUNT_FOR_MS : now;
  return until > now ? new Date(until).toISOString() : undefined;
}

/** The first work that nobody has skipped. */
export function firstDue(
  candidates: (PendingWork | undefined)[],
  declined: readonly string[],
): PendingWork | undefined {
  return candidates.find((due) => due !== undefined && !declined.includes(due.key));
}
