import type { Hook, Step } from '../plan/model.js';

export const HOOK_POINTS = ['before', 'after', 'finally'] as const;
export type HookPoint = (typeof HOOK_POINTS)[number];

/** A step's hooks at one point of its units, whatever versions they are for. */
export function hooksOf(step: Step, point: HookPoint): Hook[] {
  return [step[point] ?? []].flat();
}
