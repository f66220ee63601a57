import type { NodeStep } from '../../plan/model.js';
import type { NodeUnit } from '../../protocol/steps/nodes.js';
import type { StepBackend } from '../backend.js';
import type { Dependencies } from '../dependencies.js';
import { secretsOfStep } from '../named-secrets.js';
import { observeNodes } from './observe.js';
import { checkNodeStep } from './pin.js';

/** A unit that cannot clean up leaves that to its plan, which tells people and keeps trying. */
const CLEAN_UP_TIMEOUT_MS = 20_000;

export function nodesBackend(deps: Dependencies): StepBackend<NodeStep, NodeUnit> {
  return {
    check: (request) => checkNodeStep(deps, request),
    observeResult: (request) => observeNodes(deps, request),
    secrets: (request) => secretsOfStep(deps, request),

    timeoutMs({ health, nodes }, activity) {
      if (activity === 'leaveNode') return CLEAN_UP_TIMEOUT_MS;
      if (activity.startsWith('recover') || activity === 'finishNode') return health.timeoutMs;
      return activity === 'claimNode' || activity === 'drainNode' ? nodes.drain.timeoutMs : nodes.upgrade.timeoutMs;
    },

    contextOf: ({ ref, step, pin: { version, doneHash }, node: { name, uid, from, replaces } }) => ({
      version,
      from,
      node: { name, uid, doneHash, planName: step.nodes.replacesPlan?.name ?? ref.plan },
      replaced: replaces,
      startsBeforeHook: true,
    }),
  };
}
