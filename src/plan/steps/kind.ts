import type { Action, ObjectRef, Step } from '../model.js';
import type { Field } from '../schema/fields.js';

/** A kind of step in the plan file. Its settings are under the key of its name, in the file and in the model. */
export interface StepKind<S extends Step = Step> {
  schema: Field<unknown>;
  /** For editors and the reference. */
  description: string;
  /** Its unit disrupts nothing. So unless it has hooks, it is not silenced, and only windows of its own bind it. */
  onlyWatches?: boolean;
  /** The settings whose change makes it another target, which voids approvals. Timeouts and concurrency are not. */
  target(step: S): object;
  /** Why a placeholder has no value in a step with these settings, as they are written. */
  placeholderIssue?(name: string, written: unknown): string | undefined;
  /** The commands and Jobs that it runs, beside its hooks. */
  actions?(step: S): Action[];
  /** The Secrets that it names, beside those of its Jobs and checks, whose values must be hidden. */
  secrets?(step: S): ObjectRef[];
}

export type StepKinds = Record<Step['kind'], StepKind>;

export function untimed<T extends { timeoutMs: number }>(part: T | undefined): T | undefined {
  return part && { ...part, timeoutMs: 0 };
}

/** A `placeholderIssue` for a kind whose units lack these placeholders. */
export function lacking(kind: Step['kind'], ...names: string[]): (name: string) => string | undefined {
  return (name) => (names.includes(name) ? `{{${name}}} has no value in a ${kind} step. Remove it.` : undefined);
}
