import type { Obstacle } from '../../../protocol/reasons.js';
import { shorten } from '../../../protocol/text.js';
import type { UnitOutcome } from '../../../protocol/units.js';
import { dropNodeNotes, MAY_BE_CORDONED } from '../../steps/nodes/clean-up.js';
import { applyControl } from '../controls/reducers.js';
import { dropPinNotes } from '../step-tasks.js';
import type { PlanRun } from '../run.js';
import { nextHopName } from '../state/derived.js';
import type { ActiveUnit, Failure, StepProgress } from '../state/fields.js';

const MAX_FAILURE_LENGTH = 3000;
const MAX_DEFERRAL_LENGTH = 500;
/** The state is handed on whole at continue-as-new, so further failures are kept short. */
const FAILURES_KEPT_WHOLE = 20;
const MAX_BACKOFF_MS = 30_000;

export function settleUnit(
  run: PlanRun,
  progress: StepProgress,
  active: ActiveUnit,
  { outcome, delayMs }: { outcome: UnitOutcome; delayMs: number },
): void {
  const { unit, stage, stageSince } = active;
  const { result, message } = outcome;
  const stages = { ...active.stages, [stage]: (active.stages[stage] ?? 0) + Date.now() - stageSince };
  run.record({
    event: 'unit-ended',
    step: progress.name,
    unit,
    result,
    stages,
    detail: message === undefined ? result : `${result}: ${message}`,
  });

  active.node = outcome.node ?? active.node;
  if (outcome.needsCleanUp) queueCleanUp(run, progress, active);
  trackLeftover(progress, active, outcome);
  if (result === 'done') advance(run, progress, active, delayMs);
  else if (result === 'failed')
    progress.failures.push(failureOf(active, outcome, progress.failures.length < FAILURES_KEPT_WHOLE));
  else if (result === 'deferred') progress.deferred.push(failureOf(active, outcome, false));
  else setBack(progress, active, { cause: message });

  if (result === 'failed' && progress.pin?.kind === 'release') progress.unfinished = progress.pin.hops[0]?.version;
  if (result !== 'cancelled') return;
  if (active.node) progress.toRelease.push({ node: active.node, uncordon: false });
  if (!run.state.abort)
    applyControl(run, 'abort', { by: 'temporal', message: `the workflow of ${unit} was cancelled` });
}

function queueCleanUp({ state }: PlanRun, { name }: StepProgress, { node, ticket }: ActiveUnit): void {
  if (!node) return;
  const cleanUp = {
    step: { name },
    node: { name: node.name, uid: node.uid },
    ticket,
    uncordon: false,
    why: 'failure' as const,
  };
  state.cleanUps = [...(state.cleanUps ?? []), cleanUp];
}

/** A node that is given back while unverified, or as a new Node that the roster lacks, must stay in sight. */
function trackLeftover(
  progress: StepProgress,
  { unit, node }: ActiveUnit,
  { result, leftCordoned, node: changed }: UnitOutcome,
): void {
  if (result === 'gave-back' && !leftCordoned && !changed) return;
  progress.leftovers = progress.leftovers?.filter((other) => other.unit !== unit);
  if (result !== 'gave-back') return;
  (progress.leftovers ??= []).push({
    of: 'unit',
    unit,
    node,
    leftCordoned,
    message: '',
    since: new Date().toISOString(),
  });
}

function advance(run: PlanRun, progress: StepProgress, { unit, since, node }: ActiveUnit, delayMs: number): void {
  const { state } = run;
  const now = Date.now();
  if (node) dropNodeNotes(run, node.name);
  else dropPinNotes(run, progress);
  progress.done += 1;
  progress.setback = progress.unfinished = undefined;
  progress.approvals = progress.approvals.filter(({ subject }) => subject !== unit);
  progress.timing = { units: progress.timing.units + 1, ms: progress.timing.ms + now - since };
  if (progress.pin?.kind === 'release') {
    progress.pin.from = progress.pin.hops.shift()?.version;
    progress.next = nextHopName(progress);
  } else if (progress.next === unit) {
    progress.next = undefined;
  }
  if (delayMs > 0 && !(state.delay && Date.parse(state.delay.until) > now + delayMs)) {
    state.delay = {
      after: unit,
      step: progress.name,
      since: new Date(now).toISOString(),
      until: new Date(now + delayMs).toISOString(),
    };
  }
}

function failureOf(
  { unit, node }: ActiveUnit,
  { message = 'failed', leftCordoned, stalePin, needsCleanUp }: UnitOutcome,
  isWhole: boolean,
): Failure {
  const cordon = leftCordoned ? `${unit} is left cordoned: ` : needsCleanUp ? `${unit} ${MAY_BE_CORDONED}: ` : '';
  const deleted =
    node?.deleted &&
    (isWhole
      ? node.deleted
      : {
          isClaimed: node.deleted.isClaimed,
          upgrade: node.deleted.upgrade && { ...node.deleted.upgrade, summary: undefined },
        });
  const since = new Date().toISOString();
  return {
    of: 'unit',
    unit,
    node: node && { ...node, deleted },
    since,
    leftCordoned,
    stalePin,
    needsCleanUp,
    message: cordon + (isWhole ? shorten(message, MAX_FAILURE_LENGTH) : shorten(message, MAX_DEFERRAL_LENGTH)),
  };
}

/** Puts a unit back in line. The pause grows, so that a unit that keeps coming back cannot flood the history. */
export function setBack(
  progress: StepProgress,
  { node }: ActiveUnit,
  { lock, cause = lock?.message }: { lock?: Obstacle; cause?: string },
): void {
  if (node && progress.pending !== undefined) progress.pending += 1;
  const { count = 0, until = 0, since = Date.now() } = progress.setback ?? {};
  // Units that come back together are one setback.
  if (until > Date.now() && !lock) return;
  progress.setback = {
    count: count + 1,
    until: Date.now() + Math.min(250 * 2 ** count, MAX_BACKOFF_MS),
    lock,
    since,
    cause,
  };
}
