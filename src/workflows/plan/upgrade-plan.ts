import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  defineQuery,
  makeContinueAsNewFunc,
  proxyLocalActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { isVerb, reject, RUN_HAS_ENDED, MAX_MESSAGE_LENGTH } from '../../protocol/controls.js';
import { planWorkflowId } from '../../protocol/ids.js';
import {
  EDIT_SIGNAL,
  FOLLOWED_QUERY,
  PERMIT_QUERY,
  RECEIPT_QUERY,
  REPORT_SIGNAL,
  ROSTER_QUERY,
  STATUS_QUERY,
  WAKE_SIGNAL,
} from '../../protocol/messages.js';
import { UNDELIVERED_SIGNAL } from '../../protocol/notifications.js';
import type { PlanStatus } from '../../protocol/status.js';
import { qualifierOf } from '../../protocol/status-view.js';
import { plural, shorten } from '../../protocol/text.js';
import { local } from '../activity-options.js';
import { rootFailure } from '../failures.js';
import { cleanUpNodes, windDown } from '../steps/nodes/clean-up.js';
import { applyControl } from './controls/reducers.js';
import { applyEdits, queueEdit, wrongQueue } from './controls/edits.js';
import { follow, followedBy } from './follow/follow-loop.js';
import { permitFor } from './gate/judge.js';
import { observeResult } from './status/caveats.js';
import { PlanRun } from './run.js';
import { currentStep } from './state/derived.js';
import { initialState, type PlanState } from './state/fields.js';
import { statusOf } from './status/status.js';
import { StepLoop } from './step-loop.js';
import { BackgroundTask } from '../background-task.js';
import { applyReport } from './units/active-units.js';
import { receiveSignals, VERB_DESCRIPTIONS } from '../signals.js';

const { readPlan } = proxyLocalActivities<Activities>(local('Read the plan'));

const EDIT_DESCRIPTION =
  'Replace the plan at the next gate. Example: {"document": {"apiVersion": "tidegate/v1", ...}, "by": "ops"}';

/** Takes the plan document, or, from its own earlier run, the state to go on with. */
export async function upgradePlan(input: unknown): Promise<PlanStatus> {
  const root = CancellationScope.current();
  // Cancellation is `abort`, which has work of its own to do.
  const status = await CancellationScope.nonCancellable(async () => {
    const run = await begin(input);
    root.cancelRequested.catch(() =>
      applyControl(run, 'abort', { by: 'temporal', message: 'the workflow was cancelled' }),
    );
    new BackgroundTask(() => undefined).start(() => applyEdits(run));
    new BackgroundTask(() => undefined).start(() => cleanUpNodes(run));

    await runSteps(run);
    if (!run.state.abort && (currentStep(run.state) || run.state.plan.follow)) {
      await run.flushed();
      run.publish();
      while (run.hasUnpublished) await run.flushed();
      // Left to itself, Temporal hands on the memo that this run began with.
      await makeContinueAsNewFunc<typeof upgradePlan>({ memo: { ...workflowInfo().memo, audit: [] } })({
        continued: run.state,
      });
    }
    const last = end(run);
    await run.flushed();
    return last;
  });
  if (root.consideredCancelled) throw new CancelledFailure('The plan was aborted');
  return status;
}

async function runSteps(run: PlanRun): Promise<void> {
  const { state } = run;
  while (!state.abort) {
    run.applyPatch();
    const progress = currentStep(state);
    const hasEdits = state.edits.length > 0;
    if (run.historyIsLong && !hasEdits) return;
    if (state.following || (state.plan.follow && !progress)) await follow(run);
    else if (progress) await new StepLoop(run, progress).work();
    else if (hasEdits) await condition(() => state.edits.length === 0 || state.abort !== undefined);
    else return;
  }
  run.publish();
  for (const progress of state.steps) await windDown(run, progress);
  const cutShort = state.steps.filter((progress) => state.isPatched && progress.began && !progress.ended);
  for (const progress of cutShort) await observeResult(run, progress);
}

async function begin(input: unknown): Promise<PlanRun> {
  const early: [string, unknown][] = [];
  let receive = (name: string, payload: unknown): void => void early.push([name, payload]);
  receiveSignals({ ...VERB_DESCRIPTIONS, [EDIT_SIGNAL]: EDIT_DESCRIPTION }, (name, payload) => receive(name, payload));

  const isContinued = workflowInfo().continuedFromExecutionRunId !== undefined && hasState(input);
  const run = isContinued ? new PlanRun(input.continued) : await startRun(input);
  run.applyPatch();
  run.state.taskQueue = workflowInfo().taskQueue;
  receive = (name, payload) => applySignal(run, name, payload);
  for (const [name, payload] of early) receive(name, payload);
  answerQueries(run);
  return run;
}

function hasState(input: unknown): input is { continued: PlanState } {
  return typeof input === 'object' && input !== null && 'continued' in input;
}

async function startRun(document: unknown): Promise<PlanRun> {
  const plan = await readPlan({ document }).catch((error: unknown) => {
    throw ApplicationFailure.nonRetryable(rootFailure(error).message, 'InvalidPlan');
  });
  const { workflowId, firstExecutionRunId, startTime } = workflowInfo();
  if (workflowId !== planWorkflowId(plan.name)) {
    const message = `The workflow id of plan ${plan.name} must be ${planWorkflowId(plan.name)}. Start it again with that id.`;
    throw ApplicationFailure.nonRetryable(message, 'InvalidPlan');
  }
  const misplaced = wrongQueue(plan);
  if (misplaced) throw ApplicationFailure.nonRetryable(misplaced, 'InvalidPlan');
  const run = new PlanRun(initialState(plan, firstExecutionRunId, startTime.toISOString()));
  const { startedBy } = workflowInfo().memo ?? {};
  const by = typeof startedBy === 'string' ? startedBy : undefined;
  run.record({
    at: run.state.startedAt,
    event: 'started',
    by,
    detail: plural(plan.steps.length, 'step'),
    schedule: plan.schedule,
  });
  return run;
}

function applySignal(run: PlanRun, name: string, payload: unknown): void {
  run.applyPatch();
  if (isVerb(name)) applyControl(run, name, payload);
  else if (name === EDIT_SIGNAL) queueEdit(run, payload);
  else if (name === WAKE_SIGNAL) run.changed();
  else if (name === UNDELIVERED_SIGNAL) run.note(shorten(String(payload), MAX_MESSAGE_LENGTH));
  else if (name === REPORT_SIGNAL) {
    for (const report of [payload].flat()) applyReport(run, report);
    if (!run.mustSpareHistory) run.publish();
  }
}

function answerQueries(run: PlanRun): void {
  const { state } = run;
  const internal = { description: 'Used by Tidegate itself' };
  setHandler(defineQuery(STATUS_QUERY), () => statusOf(state), {
    description: 'The phase, and every reason for waiting',
  });
  setHandler(defineQuery<unknown, [string]>(RECEIPT_QUERY), (requestId) => run.ackFor(requestId), {
    description: 'Whether a control was accepted. Takes its requestId',
  });
  const permits = (attemptIds: string[]): unknown[] => attemptIds.map((ticket) => permitFor(state, ticket));
  setHandler(defineQuery<unknown, [string[]]>(PERMIT_QUERY), permits, internal);
  setHandler(defineQuery(FOLLOWED_QUERY), () => followedBy(run), internal);
  const nodeSetOf = (key: string): string | undefined =>
    state.steps.flatMap(({ pin }) =>
      pin?.kind === 'nodes' && pin.rosterKey === key && pin.roster ? [pin.roster] : [],
    )[0];
  setHandler(defineQuery<unknown, [string]>(ROSTER_QUERY), (key) => nodeSetOf(key), internal);
}

function end(run: PlanRun): PlanStatus {
  run.state.endedAt = new Date().toISOString();
  for (const { requestId } of run.state.edits) run.keepAck(requestId, reject(RUN_HAS_ENDED));
  const status = statusOf(run.state);
  run.record({ event: 'ended', result: status.phase, detail: status.phase + qualifierOf(status) });
  run.publish();
  return status;
}
