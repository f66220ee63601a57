import { hooksOf } from '../../protocol/hooks.js';
import type { Action, Step } from '../model.js';
import type { StepKind, StepKinds } from './kind.js';
import { nodesKind } from './nodes.js';
import { releaseKind } from './release.js';

/** The kinds of step that a plan file may hold. */
export const STEP_KINDS = { nodes: nodesKind, release: releaseKind } satisfies StepKinds;

export function kindOf(step: Step): StepKind {
  return STEP_KINDS[step.kind];
}

/** Every command and Job of a step's units, in order. */
export function actionsOf(step: Step): Action[] {
  // A kind that is registered elsewhere has its hooks only.
  const own = step.kind in STEP_KINDS ? (kindOf(step).actions?.(step) ?? []) : [];
  return [...hooksOf(step, 'before'), ...own, ...hooksOf(step, 'after'), ...hooksOf(step, 'finally')];
}

/** The commands that a step runs on the worker, those of its checks included. */
export function commandsOf(step: Step): string[][] {
  return [...actionsOf(step), ...step.health.checks].flatMap((it) => (it.kind === 'command' ? [it.argv] : []));
}
