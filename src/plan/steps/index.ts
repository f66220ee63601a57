import { hooksOf } from '../../protocol/hooks.js';
import type { Action, Step } from '../model.js';
import { controlPlaneKind } from './control-plane.js';
import type { StepKind, StepKinds } from './kind.js';
import { nodePoolKind } from './node-pool.js';
import { nodesKind } from './nodes.js';
import { releaseKind } from './release.js';
import { runKind } from './run.js';
import { waitKind } from './wait.js';

/** The kinds of step that a plan file may hold. */
export const STEP_KINDS = {
  nodes: nodesKind,
  release: releaseKind,
  controlPlane: controlPlaneKind,
  nodePool: nodePoolKind,
  run: runKind,
  wait: waitKind,
} satisfies StepKinds;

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
