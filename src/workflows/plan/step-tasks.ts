import { isCancellation, proxyActivities, type ActivityOptions } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { Step } from '../../plan/model.js';
import { isFollowed } from '../../protocol/follow.js';
import { plural } from '../../protocol/text.js';
import type { NodesPin, Pin } from '../../protocol/units.js';
import { longRunning } from '../activity-options.js';
import { rootFailure } from '../failures.js';
import { hasSameTarget } from './controls/edits.js';
import type { PlanRun } from './run.js';
import { nextHopName, skippedNodes, stepOf } from './state/derived.js';
import type { Failure, StepProgress } from './state/fields.js';

// What a step does before its units. None of it disrupts anything, so none of it waits for the gate.

/** An outage is ridden out for about five minutes; then people should hear of it. */
export function boundedRetry(summary: string): Activities {
  const retry: ActivityOptions['retry'] = { initialInterval: '1s', maximumInterval: '10s', maximumAttempts: 30 };
  return proxyActivities<Activities>({ ...longRunning(summary), retry });
}

export async function checkPlan(run: PlanRun, progress: StepProgress): Promise<void> {
  const { state } = run;
  const { plan } = state;
  await haltOnFailure(
    progress,
    'check',
    () => state.plan === plan,
    async () => {
      const activities = proxyActivities<Activities>(longRunning('Check the plan against the cluster'));
      const { cluster, clusterName, estimates } = await activities.checkPlan({ plan, run: state.run });
      if (state.plan !== plan) return;
      Object.assign(state, { cluster, clusterName });
      for (const other of state.steps) other.estimate = estimates.find(({ name }) => name === other.name)?.total ?? 0;
    },
  );
}

export async function pinStep(run: PlanRun, progress: StepProgress, step: Step): Promise<void> {
  const { round } = progress;
  const isCurrent = (): boolean => {
    const now = stepOf(run.state, progress);
    return now !== undefined && hasSameTarget(now, step) && progress.round === round;
  };
  await haltOnFailure(progress, 'pin', isCurrent, async () => {
    const pin = await makePin(run, progress, run.withIgnoredNodes(step));
    if (!isCurrent()) return;
    const onlyRoster = progress.repin === 'roster';
    dropPinNotes(run, progress);
    adoptPin(progress, step, pin);
    for (const note of pin.notes) run.note(`${step.name}: ${note}`);
    if (!onlyRoster)
      run.record({ event: 'step-began', step: step.name, detail: describePin(pin), schedule: step.schedule });
  });
}

function makePin({ ref, state: { plan } }: PlanRun, progress: StepProgress, step: Step): Promise<Pin> {
  const { pin, repin, unfinished, observed, round } = progress;
  if (step.kind === 'release') {
    const work = round && (round.due?.work ?? ('none' as const));
    const isWatched = round !== undefined || (plan.follow !== undefined && isFollowed(step, plan.steps));
    const following = isWatched ? { work, firstSeen: observed?.firstSeen } : undefined;
    return boundedRetry(`Pin the hops of ${step.name}`).pinRelease({ ref, step, unfinished, following });
  }
  const version = repin === 'roster' && pin?.kind === 'nodes' ? pin.version : round && observed?.version;
  const retried = (progress.leftovers ?? []).flatMap(({ node }) => node?.name ?? []);
  const counted = [...retried, ...skippedNodes(progress)];
  return boundedRetry(`Pin the nodes of ${step.name}`).pinNodes({
    ref,
    step,
    version,
    counted,
    formerNames: progress.formerNames,
  });
}

/** What a pin remarked no longer holds once there is another, or once its release has moved on. */
export function dropPinNotes(run: PlanRun, { name, pin }: StepProgress): void {
  run.dropNotes((note) => pin?.notes.some((own) => note === `${name}: ${own}`) ?? false);
}

function adoptPin(progress: StepProgress, step: Step, pin: Pin): void {
  Object.assign(progress, { pin, pinned: step, began: true, repin: undefined, pending: undefined, result: undefined });
  if (progress.done === 0) progress.from = pin.from;
  if (pin.kind === 'nodes') {
    progress.to = pin.version;
    progress.next = pin.first;
    return;
  }
  if (progress.done === 0)
    progress.before = { version: pin.from, appVersion: pin.fromAppVersion, revision: pin.fromRevision };
  if (pin.held && !progress.round)
    progress.observed = { ...progress.observed, step: step.name, firstSeen: pin.firstSeen, remark: pin.held };
  pin.firstSeen = undefined;
  progress.to = pin.hops.at(-1)?.version ?? pin.from;
  progress.next = nextHopName(progress);
}

function describePin(pin: Pin): string {
  const notes = pin.notes.map((note) => `; ${note}`).join('');
  if (pin.kind === 'nodes')
    return `${plural(pin.total, 'node')}${pin.version === undefined ? '' : ` to ${pin.version}`}${notes}`;
  if (pin.hops.length === 0) return `already at ${pin.from}${notes}`;
  const [{ purpose } = {}] = pin.hops;
  if (purpose && pin.hops.length === 1) return `${purpose} at ${pin.from}${notes}`;
  const path = [pin.from ?? 'not installed', ...pin.hops.map(({ version }) => version)].join(' → ');
  return `${plural(pin.hops.length, 'hop')}: ${path}${notes}`;
}

async function haltOnFailure(
  progress: StepProgress,
  of: Failure['of'],
  stillMatters: () => boolean,
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (isCancellation(error)) throw error;
    const { message } = rootFailure(error);
    if (stillMatters()) progress.failures.push({ of, message, since: new Date().toISOString() });
  }
}

export function withoutNodeSet({ roster: nodeSet, ...rest }: NodesPin): Omit<NodesPin, 'roster'> {
  return rest;
}

/** The taint only steers the scheduler, so trouble with it is worth a note and no more. */
export async function setTaint(run: PlanRun, progress: StepProgress, on: boolean): Promise<void> {
  const { pin, pinned: step } = progress;
  progress.tainted = on;
  if (pin?.kind !== 'nodes' || step?.kind !== 'nodes') return;
  run.dropNotes((note) => note.startsWith(`${step.name}: could not change our taints`));
  await boundedRetry(on ? 'Steer pods off the nodes still to come' : 'Remove our taints')
    .taintPendingNodes({ ref: run.ref, step: run.withIgnoredNodes(step), pin: withoutNodeSet(pin), on })
    .catch((error: unknown) => run.note(`${step.name}: could not change our taints: ${rootFailure(error).message}`));
}
