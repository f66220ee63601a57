import { condition, isCancellation, proxyActivities, proxyLocalActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import type { Plan } from '../../../plan/model.js';
import { accept, type Ack, reject, RUN_HAS_ENDED, UNKNOWN_SENDER } from '../../../protocol/controls.js';
import { type EditPayload, readEdit } from '../../../protocol/messages.js';
import { local, longRunning } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import { applyCheck } from '../state/check.js';
import { currentStep, hasSameTarget, stepOf } from '../state/derived.js';
import { dropFailures } from '../state/failures.js';
import type { EditFields } from '../state/fields.js';
import { applyEditedPlan } from '../state/step-list.js';
import type { PlanStore } from '../state/store.js';
import { describeChanges } from './edit-summary.js';

const MAX_QUEUED = 3;

const { readPlan } = proxyLocalActivities<Activities>(local('Read the edited plan'));
const { checkPlan } = proxyActivities<Activities>(longRunning('Check the edited plan'));

export function queueEdit(run: PlanStore, payload: unknown): void {
  const edit = readEdit(payload);
  const { requestId } = edit;
  const state: EditFields = run.state;
  const isQueued = requestId !== undefined && state.edits.some((other) => other.requestId === requestId);
  if (isQueued || run.ackFor(requestId)) return;
  if (run.state.endedAt || run.state.abort) run.keepAck(requestId, reject(RUN_HAS_ENDED));
  else if (state.edits.length < MAX_QUEUED) state.edits = [...state.edits, edit];
  else answer(run, edit, reject(`${MAX_QUEUED} edits are waiting already; send it again in a moment`));
  run.changed();
}

/** Reading a plan takes an activity, so edits queue up, and no unit starts while one is waiting. */
export async function applyEdits(run: PlanStore): Promise<never> {
  const state: EditFields = run.state;
  for (;;) {
    await condition(() => state.edits.length > 0);
    const [edit] = state.edits as readonly [EditPayload];
    const ack = await applyEdit(run, edit).catch((error: unknown) => {
      if (isCancellation(error)) throw error;
      return reject(rootFailure(error).message);
    });
    state.edits = state.edits.slice(1);
    answer(run, edit, ack);
    run.changed();
  }
}

function answer(run: PlanStore, { by, message, requestId }: EditPayload, ack: Ack): void {
  run.keepAck(requestId, ack);
  run.showAck('edit', by ?? UNKNOWN_SENDER, ack);
  if (ack === UNCHANGED) return;
  const { state } = run;
  const progress = currentStep(run);
  const { schedule } = (progress && stepOf(state, progress)) ?? state.plan;
  run.record({ event: 'edit', by, message, requestId, accepted: ack.accepted, detail: ack.message, schedule });
}

const UNCHANGED = accept('the plan is unchanged');

async function applyEdit(run: PlanStore, { document }: EditPayload): Promise<Ack> {
  const { state } = run;
  const plan = await readPlan({ document, isEdit: true });
  if (plan.name !== state.plan.name) return reject(`this is plan ${state.plan.name}, not ${plan.name}`);
  const misplaced = wrongQueue(plan);
  if (misplaced) return reject(misplaced);
  // What failed before anything was changed is safe to try again, and starting the plan again is how people ask.
  const tryAgain = (): void => {
    for (const progress of state.steps) dropFailures(progress, ({ of }) => of !== 'unit');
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
  applyEditedPlan(state, plan, steps);
  if (checked) applyCheck(state, checked);
  tryAgain();
  return accept(description);
}

export function wrongQueue({ name, taskQueue }: Plan): string | undefined {
  const actual = workflowInfo().taskQueue;
  if ((taskQueue ?? actual) === actual) return undefined;
  return `Plan ${name} names the task queue ${taskQueue}, but this run is on ${actual}. Correct spec.taskQueue, or start the plan there.`;
}
