import type { ObjectRef, Plan, Step } from '../plan/model.js';
import type { ResultRequest, RunRef, StepResult, Unit } from '../protocol/units.js';

/** What the activities that serve every kind of step need of one kind. */
export interface StepBackend<S extends Step = Step, U extends Unit = Unit> {
  /** Finds what would make the step fail at once, and estimates its units. It changes nothing. */
  check(request: { ref: RunRef; step: S; plan: Plan }): Promise<{ total: number }>;
  /** Observes what the step's units have left on the cluster. */
  observeResult(request: ResultRequest<S>): Promise<StepResult>;
  /** What to hide in the output of anything that the step runs. */
  secrets(request: { ref: RunRef; step: S }): Promise<string[]>;
  /** For how long one of the kind's own activities is retried through an outage. */
  timeoutMs(step: S, activity: string): number;
  contextOf(unit: U): UnitContext;
}

/** What hooks, Jobs and health checks need to know of a unit. */
export interface UnitContext {
  /** The value of `{{version}}`. */
  version?: string;
  /** The version that the unit leads from, if there is one. */
  from?: string;
  /** The Helm release that it works on. */
  release?: ObjectRef;
  /** The node that it works on, where its Jobs run. */
  node?: { name: string; uid: string; planName: string; doneHash?: string };
  /** The node that `node` has taken the place of. It stays the value of `{{node}}`. */
  replaced?: string;
  /** Whether the unit has had its first permit before its `before` hook. */
  startsBeforeHook?: boolean;
}
