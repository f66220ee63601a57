import type { Step } from '../../plan/model.js';
import type { Verdict } from '../../protocol/gate.js';
import type { DriverTasks } from './driver.js';
import { needsResult, shouldYield, stepOf, unitsToCome } from './state/derived.js';
import type { StepProgress } from './state/fields.js';
import type { PlanStore } from './state/store.js';

// What a step's loop does next, as pure functions. docs/architecture.md has the same as a table.

/** Where a step stands. The first that applies, in this order, is its state. */
export type LoopState =
  | 'NeedsCleanUp' // its driver has something to undo, such as the cordon of a skipped unit
  | 'NeedsResult' // its units have stopped, and what they left has not been observed
  | 'Yielding' // an abort, another step or continue-as-new comes first
  | 'Halted' // a failure waits for `retry` or `skip`
  | 'Editing' // an edit is being read
  | 'NeedsCheck' // the plan has not been checked against the cluster
  | 'NeedsPin' // its versions and units are not fixed yet, or no longer
  | 'NeedsRelist' // its units were listed before its first window
  | 'NeedsCount' // it is pinned, but how many units are left is not known
  | 'Ready' // a unit is left, and there is a slot for it
  | 'Busy'; // every slot is in use, or no unit is left to start

export type Action =
  | 'queue' // wait for the mutex
  | 'wait' // leave the cluster alone
  | 'clean-up'
  | 'observe-result'
  | 'check-plan'
  | 'prepare-pin'
  | 'pin'
  | 'prepare-next'
  | 'watch' // wait for the precheck's result to change
  | 'precheck' // run a fresh one
  | 'prepare-units'
  | 'start-units';

/** What the loop knows beside the plan's state. */
export interface LoopFacts {
  driverTasks: DriverTasks;
  /** `blocked`: no result, or no candidate in it. `stale`: it is from before the gate opened. */
  precheck: 'blocked' | 'stale' | 'fresh';
  isTaskRunning: boolean;
  /** No task and no unit is running. */
  isIdle: boolean;
  isMutexTaken: boolean;
  isBackingOff: boolean;
  /** The precheck runs outside windows too, as for a soak. */
  watchesAsleep?: boolean;
  /** The reason for which the last unit could not start. Only another try can show that it has cleared. */
  lockKey?: string;
}

export function loopStateOf(run: PlanStore, progress: StepProgress): LoopState {
  const { state } = run;
  const step = stepOf(state, progress);
  const mustYield = shouldYield(run, progress);
  if (!state.abort && run.driverFor(progress).tasks?.(run, progress, step).cleanUp) return 'NeedsCleanUp';
  if (!mustYield && needsResult(run, progress)) return 'NeedsResult';
  if (mustYield) return 'Yielding';
  if (!step || progress.failures.length > 0) return 'Halted';
  if (state.edits.length > 0) return 'Editing';
  return setUpStateOf(run, progress) ?? unitsStateOf(run, progress, step);
}

function setUpStateOf({ state }: PlanStore, { abandoned, active, pin, repin }: StepProgress): LoopState | undefined {
  if (abandoned || active.length > 0) return undefined;
  if (state.cluster === undefined) return 'NeedsCheck';
  if (!pin || repin === 'all') return 'NeedsPin';
  return repin && 'NeedsRelist';
}

function unitsStateOf(run: PlanStore, progress: StepProgress, step: Step): LoopState {
  const { pin, repin, active, slots } = progress;
  const toCome = unitsToCome(run, progress);
  if (pin?.kind !== step.kind) return 'Busy';
  if (toCome === undefined) return 'NeedsCount';
  return toCome > 0 && !repin && active.length < slots ? 'Ready' : 'Busy';
}

const ON_HOLD: LoopState[] = ['Yielding', 'Halted', 'Editing'];
const TASKS: Action[] = ['clean-up', 'observe-result', 'check-plan', 'prepare-pin', 'pin', 'prepare-next'];

/** The one decision of the loop. A step needs the mutex while anything of its runs, or could start. */
export function nextAction(
  state: LoopState,
  verdict: Verdict,
  facts: LoopFacts,
): { action: Action; needsMutex: boolean } {
  const isOpen = verdict.reasons.every(({ key }) => key === facts.lockKey) && !facts.isBackingOff;
  // A suspension without an author is a controller's, and not of this plan.
  const isSuspended = verdict.reasons.some(({ kind, by }) => kind === 'suspension' && by !== undefined);
  const wanted = facts.isTaskRunning ? 'wait' : actionIn(state, { isOpen, isSuspended, asleep: verdict.asleep }, facts);
  const needsMutex = !facts.isIdle || TASKS.includes(wanted) || (isOpen && !ON_HOLD.includes(state));
  return { action: needsMutex && facts.isMutexTaken ? 'queue' : wanted, needsMutex };
}

/** Only units disrupt anything, so only they wait for an open gate, and for a precheck made since it opened. */
function actionIn(
  state: LoopState,
  gate: Record<'isOpen' | 'isSuspended' | 'asleep', boolean>,
  facts: LoopFacts,
): Action {
  if (state === 'Ready' && facts.driverTasks.beforeNext && !gate.isSuspended) return 'prepare-next';
  const pin = facts.driverTasks.beforePin ? 'prepare-pin' : 'pin';
  const start = facts.driverTasks.beforeUnits ? 'prepare-units' : 'start-units';
  const units = gate.isOpen
    ? ({ blocked: 'watch', stale: 'precheck', fresh: start } as const)[facts.precheck]
    : 'watch';
  const actions: Record<LoopState, Action> = {
    NeedsCleanUp: 'clean-up',
    NeedsResult: 'observe-result',
    Yielding: 'wait',
    Halted: 'wait',
    Editing: 'wait',
    NeedsCheck: 'check-plan',
    NeedsPin: pin,
    NeedsRelist: gate.asleep ? 'wait' : pin,
    // Even outside its windows: a step with nothing to do need not wait for one.
    NeedsCount: units,
    Ready: gate.asleep && !facts.watchesAsleep ? 'wait' : units,
    Busy: 'wait',
  };
  return actions[state];
}
