import type { Step } from '../../../plan/model.js';
import type { DelayFields, PlanState } from './fields.js';

type Writable = PlanState & DelayFields;

/** Starts a step's `delay` after one of its units, unless a delay that ends later is running. */
export function startDelay(state: Writable, { name: step, delayMs }: Step, after: string): void {
  const now = Date.now();
  if (delayMs <= 0 || (state.delay && Date.parse(state.delay.until) > now + delayMs)) return;
  state.delay = { after, step, since: new Date(now).toISOString(), until: new Date(now + delayMs).toISOString() };
}

/** After an edit: a delay that is running takes the length that its step now has. */
export function resizeDelay(state: Writable): void {
  const { delay } = state;
  const delayMs = state.plan.steps.find(({ name }) => name === delay?.step)?.delayMs;
  if (!delay || delayMs === undefined || Date.parse(delay.until) <= Date.now()) return;
  state.delay = { ...delay, until: new Date(Date.parse(delay.since) + delayMs).toISOString() };
}
