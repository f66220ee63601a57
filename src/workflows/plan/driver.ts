import type { Activities } from '../../activities/index.js';
import type { Step } from '../../plan/model.js';
import type { Control } from '../../protocol/controls.js';
import type { AuditEntry, StepStatus } from '../../protocol/status.js';
import type { Precheck, PrecheckRequest, RunRef, Unit, UnitOutcome } from '../../protocol/units.js';
import type { PlanState, StepProgress } from './state/fields.js';

export type Drivers = Record<Step['kind'], StepDriver>;

/**
 * All that the engine knows of a kind of step. It runs in replay: a method is synchronous, or returns an activity's
 * own promise. A driver keeps its own optional fields in `P`, and writes no others.
 */
export interface StepDriver<S extends Step = Step, P extends StepProgress = StepProgress> {
  /** What the step works on. Of two steps with the same subject, the later supersedes the earlier, or replaces it. */
  subject(step: S): string;
  /** In a plan that follows, steps with the same key go in order. Default: the subject. */
  concurrencyKey?(step: S): string;

  /** Fixes the step's versions and units. */
  pin(run: RunContext, progress: P, step: S): Promise<PinOf<P>>;
  /** Called once the pin is in `progress`. */
  onPinned(progress: P, pin: PinOf<P>): { summary: string; next?: string };
  /** The version that a pin leads to. */
  target(pin: PinOf<P>): string | undefined;
  counts(progress: P): UnitCounts;
  /** Whether a pin that is made before the step's first window must list its units again in that window. */
  needsRelist?(progress: P): boolean;

  /** For how long the step's prechecks must have been clear before its unit starts. */
  soakMs?(step: S): number;

  /** The precheck of the next unit, as an activity call. Undefined when there is no unit to check. */
  precheck(run: RunContext, progress: P, request: PrecheckRequest<S>, only?: string): PrecheckCall | undefined;
  /** The units that a precheck lets start, in order. Default: the step's next unit. */
  candidates?(result: Precheck, progress: P): Candidate[];
  /** For a precheck that also counts the step's units. Undefined when this one could not. */
  onPrecheck?(progress: P, result: Precheck, run: RunContext): PrecheckTally | undefined;

  /** Called once for each unit that starts. */
  startUnit(progress: P, unit: UnitOf<P>, input: Unit<S>, candidate: Candidate): ChildWorkflow;
  /** Returns the step's next unit, if the driver knows it. */
  onUnitEnded?(run: RunContext, progress: P, unit: UnitOf<P>, outcome: UnitOutcome): string | undefined;
  /** Adds the driver's own fields to a unit's failure. Only the first few failures are kept whole. */
  amendFailure?(failure: FailureOf<P>, unit: UnitOf<P>, outcome: UnitOutcome, isWhole: boolean): FailureOf<P>;
  /** Called while the failure is still in `progress`. */
  onRetry?(progress: P, failure: FailureOf<P>): void;
  /** For a kind whose units are independent. Without it they build on each other, and `skip` abandons the step. */
  skipping?: UnitSkipping<P>;
  /** Called when the rest of the step is given up. Returns how many units that is, if known. */
  onAbandoned?(progress: P): number | undefined;
  /** Failed work that was to be tried again, in words, for a step that an edit removes. */
  unfinishedWork?(progress: P): string[];
  /** Moves that work to the step that replaces the removed one. */
  takeOver?(successor: P, removed: P): void;
  /** Whether it has something for `takeOver` although no work is unfinished. */
  isMidway?(progress: P): boolean;

  /** Work beside the units that is due now. It disrupts nothing, so it does not wait for the gate. */
  tasks?(run: RunContext, progress: P, step: S | undefined): DriverTasks;
  /** Called when the step will start no more units. */
  cleanUp?(run: RunContext, progress: P): Promise<void> | undefined;
  /** What is left to undo once the run has no more steps to work on. */
  cleanUpRun?(run: RunContext): Promise<void> | undefined;
  /** Called once in each workflow run, to set query handlers and start background work. */
  start?(run: RunContext): void;

  /** The kind's own fields of the `observeStep` request, of the step's status, and of the `followed` query. */
  resultRequest?(progress: P): object;
  status?(progress: P, step: S): Partial<StepStatus>;
  followed?(progress: P): object;
  /** What the step has skipped or given up. */
  caveats?(progress: P): string[];
  /** The notes and caveats that belong to the run, and to no step. */
  remarks?(state: PlanState): { notes: string[]; caveats: string[] };
  /** What this kind's skips have added to every step's `health.ignore`. */
  ignored?(state: PlanState): string[];
}

export interface UnitSkipping<P extends StepProgress = StepProgress> {
  /** Failed units that were retried, and wait at the gate. They can still be skipped by name. */
  queued(progress: P): readonly FailureOf<P>[];
  /** The flags that a `skip` of this failure needs, for its remedy. */
  flags(failure: FailureOf<P>): string;
  refusal(progress: P, failure: FailureOf<P>, control: Control): string | undefined;
  /** Called while the failure is still in `progress`. An `ignored` unit is counted by the driver. */
  skip(run: RunContext, progress: P, failure: FailureOf<P>, flags: Partial<Control>): 'skipped' | 'ignored';
}

/** What a driver may use of the run. */
export interface RunContext {
  readonly state: PlanState;
  readonly ref: RunRef;
  /** The step as activities must see it: with what has been skipped as ignored in its `health.ignore`. */
  withIgnored<T extends Step>(step: T): T;
  record(entry: Omit<AuditEntry, 'at'>): void;
  note(text: string): void;
  dropNotes(isStale: (note: string) => boolean): void;
  changed(progress?: StepProgress): void;
}

export interface UnitCounts {
  /** Units that have still to start; undefined while that is not known. */
  toCome?: number;
  /** Default: the sum of all that are done, skipped, under way and to come. */
  total?: number;
  /** Units that `health.ignore` leaves out, with a few of their names. */
  ignored?: { count: number; units: string[] };
}

export interface PrecheckCall {
  /** The activity's input. A result counts only while this is what would be asked. */
  request: PrecheckRequest;
  send(activities: Activities, request: PrecheckRequest): Promise<Precheck>;
  /** It looks at more than the cluster. So it is too slow for a local activity, and is of use outside windows too. */
  isRemote?: boolean;
}

export interface Candidate {
  unit: string;
  /** For the driver's `startUnit`. */
  data?: unknown;
}

export interface PrecheckTally {
  done: number;
  slots: number;
  /** The unit that is first in order, whether or not it is a candidate. */
  first?: string;
}

export interface ChildWorkflow {
  workflowType: string;
  /** It names what the unit works on and nothing else, so that Temporal refuses a second unit on the same thing. */
  workflowId: string;
  /** The same in words, for the reason `lock`. */
  title: string;
  input: Unit;
  /** What to assume if the workflow ends without an outcome, as when it is terminated. */
  ifLost?: Partial<UnitOutcome>;
}

export interface DriverTasks {
  /** Before anything else, even while the step is halted. */
  cleanUp?: () => Promise<void>;
  beforePin?: () => Promise<void>;
  /** Ahead of the next unit, even outside windows, but not while the plan is suspended. Its failure halts the step. */
  beforeNext?: () => Promise<void>;
  /** Once the gate is open, before the first unit. */
  beforeUnits?: () => Promise<void>;
}

type PinOf<P extends StepProgress> = NonNullable<P['pin']>;
type UnitOf<P extends StepProgress> = P['active'][number];
type FailureOf<P extends StepProgress> = P['failures'][number];
