import { condition, isCancellation, proxyActivities, proxyLocalActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import type { Plan, Step } from '../../../plan/model.js';
import { accept, readControl, reject, RUN_HAS_ENDED, UNKNOWN_SENDER, type Ack } from '../../../protocol/controls.js';
import type { EditPayload } from '../../../protocol/messages.js';
import { local, longRunning } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import { describeChanges } from './edit-summary.js';
import type { PlanRun } from '../run.js';
import { currentStep, stepOf } from '../state/derived.js';
import { newProgress, type PlanState, type StepProgress } from '../state/fields.js';

const MAX_QUEUED = 3;

const { readPlan } = proxyLocalActivities<Activities>(local('Read the edited plan'));
const { checkPlan } = proxyActivities<Activities>(longRunning('Check the edited plan'));

export function queueEdit(run: PlanRun, payload: unknown): void {
  const { document, ...sender } = (typeof payload === 'object' && payload !== null ? payload : {}) as EditPayload;
  const { by, message, requestId } = readControl('retry', sender, Date.now());
  const edit = { document, by, message, requestId };
  const isQueued = requestId !== undefined && run.state.edits.some((other) => other.requestId === requestId);
  if (isQueued || run.ackFor(requestId)) return;
  if (run.state.endedAt || run.state.abort) run.keepAck(requestId, reject(RUN_HAS_ENDED));
  else if (run.state.edits.length < MAX_QUEUED) run.state.edits.push(edit);
  else answer(run, edit, reject(`${MAX_QUEUED} edits are waiting already; send it again in a moment`));
  run.changed();
}

/** Reading a plan takes an activity, so edits queue up, and no unit starts while one is waiting. */
export async function applyEdits(run: PlanRun): Promise<never> {
  for (;;) {
    await condition(() => run.state.edits.length > 0);
    const [edit] = run.state.edits as [EditPayload];
    const ack = await applyEdit(run, edit).catch((error: unknown) => {
      if (isCancellation(error)) throw error;
      return reject(rootFailure(error).message);
    });
    run.state.edits.shift();
    answer(run, edit, ack);
    run.changed();
  }
}

function answer(run: PlanRun, { by, message, requestId }: EditPayload, ack: Ack): void {
  run.keepAck(requestId, ack);
  run.noteAnswer('edit', by ?? UNKNOWN_SENDER, ack);
  if (ack === UNCHANGED) return;
  const { state } = run;
  const progress = currentStep(state);
  const { schedule } = (progress && stepOf(state, progress)) ?? state.plan;
  run.record({ event: 'edit', by, message, accepted: ack.accepted, detail: ack.message, schedule });
}

const UNCHANGED = accept('the plan is unchanged');

async function applyEdit(run: PlanRun, { document }: EditPayload): Promise<Ack> {
  const { state } = run;
  const plan = await readPlan({ document });
  if (plan.name !== state.plan.name) return reject(`this is plan ${state.plan.name}, not ${plan.name}`);
  const misplaced = wrongQueue(plan);
  if (misplaced) return reject(misplaced);
  // What failed before anything was changed is safe to try again, and starting the plan again is how people ask.
  const tryAgain = (): void => {
    for (const progress of state.steps) progress.failures = progress.failures.filter(({ of }) => of === 'unit');
  };
  if (plan.digest === state.plan.digest && !state.abort) {
    tryAgain();
    return UNCHANGED;
  }

  const retargeted = plan.steps.filter((step) => !state.plan.steps.some((old) => hasSameTarget(old, step)));
  const steps = retargeted.map(({ name }) => name);
  const needsCheck = state.cluster !== undefined && (steps.length > 0 || plan.context !== state.plan.context);
  const checked = needsCheck ? await checkPlan({ plan, run: state.run, cluster: state.cluster, steps }) : undefined;

  if (state.abort) return reject(RUN_HAS_ENDED);
  const description = `edited the plan: ${describeChanges(state.plan, plan)}`;
  adopt(state, plan, steps);
  state.clusterName = checked?.clusterName ?? state.clusterName;
  for (const { name, total } of checked?.estimates ?? []) {
    const progress = state.steps.find((other) => other.name === name);
    if (progress) progress.estimate = total;
  }
  tryAgain();
  return accept(description);
}

export function wrongQueue({ name, taskQueue }: Plan): string | undefined {
  const actual = workflowInfo().taskQueue;
  if ((taskQueue ?? actual) === actual) return undefined;
  return `Plan ${name} names the task queue ${taskQueue}, but this run is on ${actual}. Correct spec.taskQueue, or start the plan there.`;
}

export function hasSameTarget(a: Step, b: Step): boolean {
  return a.name === b.name && a.targetDigest === b.targetDigest;
}

function adopt(state: PlanState, plan: Plan, retargeted: string[]): void {
  const kept = plan.steps.map(({ name }) => state.steps.find((old) => old.name === name) ?? newProgress(name));
  const removed = state.steps.filter((old) => !kept.includes(old) && old.began && !old.ended);
  for (const progress of kept.filter(({ name }) => retargeted.includes(name))) reopen(progress);
  // An override was given for a unit that may now be another.
  if (retargeted.length > 0) state.overrides = [];
  state.steps = [...removed, ...kept];
  state.plan = plan;
  const { delay } = state;
  const delayMs = plan.steps.find(({ name }) => name === delay?.step)?.delayMs;
  if (delay && delayMs !== undefined && Date.parse(delay.until) > Date.now()) {
    state.delay = { ...delay, until: new Date(Date.parse(delay.since) + delayMs).toISOString() };
  }
}

function reopen(progress: StepProgress): void {
  if (progress.abandoned) progress.skipped = { count: 0, names: [] };
  progress.ended = progress.result = undefined;
  progress.abandoned = undefined;
  progress.round = progress.declined = undefined;
  // What was observed of nodes is their old target.
  progress.observed = progress.observed?.conditions && { ...progress.observed, due: undefined };
  progress.approvals = [];
  progress.reasons = progress.reasons.filter(({ kind }) => kind !== 'approval');
  progress.next = undefined;
  if (progress.pin) progress.repin = 'all';
}
