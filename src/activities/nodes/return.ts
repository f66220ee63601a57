import { Context } from '@temporalio/activity';
import { formatDuration } from '../../protocol/duration.js';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import type { LastSeen, NodeRef } from '../../protocol/steps/nodes.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { unhealthy } from '../../rules/health/obstacles.js';
import { lockOn } from '../../rules/nodes/admission.js';
import { claiming, cordoning, type NodeChange } from '../../rules/nodes/claim.js';
import { isProven } from '../../rules/nodes/progress.js';
import { POLL_MS } from '../health/verdicts.js';
import { unitEnds } from '../unit-ending.js';
import { clearAbsence, recordAbsence } from './absence.js';
import { executionId, type NodeContext } from './context.js';
import { patchNode } from './node-writer.js';

/**
 * Waits for a new Node with the name of the deleted one, and moves the unit's claim to it. If the machine is back
 * without the upgrade, and none is under way, the unit is requeued.
 */
export async function awaitReturn(context: NodeContext): Promise<NodeRef> {
  const { unit, cluster, cache } = context;
  const { name, deleted = {} } = unit.node;
  const began =
    deleted.upgrade?.ticket === unit.ticket ? deleted.upgrade.at : Context.current().info.scheduledTimestampMs;
  const deadline = began + unit.step.nodes.upgrade.timeoutMs;
  await recordAbsence(cluster, unit);
  for (;;) {
    const node = await cache.evaluateFresh((view) => view.node(name));
    const isNew = node !== undefined && node.uid !== unit.node.uid && !node.deleting;
    if (isNew && (node.ready || awaitsProof(context, node))) return takeOver(context, node, began);
    const lack = `node ${name} was deleted and ${isNew ? 'is back, but not Ready' : 'has not come back'}`;
    if (Date.now() >= deadline) throw notBack(context, lack);
    context.deps.reports.report(unit, 'verify', [unhealthy(`Node/${name}`, lack)]);
    await cache.watchSession.changed(Math.min(POLL_MS, deadline - Date.now()));
  }
}

function awaitsProof({ unit, rollout }: NodeContext, node: NodeFacts): boolean {
  const { upgrade } = unit.node.deleted ?? {};
  if (upgrade?.ticket === unit.ticket) return true;
  return unit.step.nodes.verify === 'kubelet-version' ? isProven(rollout, node) : upgrade !== undefined;
}

async function takeOver(context: NodeContext, node: NodeFacts, began: number): Promise<NodeRef> {
  const { unit, cluster } = context;
  const offer = { name: node.name, uid: node.uid, isControlPlane: unit.node.isControlPlane, from: unit.node.from };
  const isAwaited = awaitsProof(context, node);
  if (isAwaited && !(await patchNode(cluster, node, (latest) => adopting(context, latest, began)))) {
    throw new TransientError(`Node ${node.name} has been deleted again.`);
  }
  await clearAbsence(cluster, node.name);
  if (isAwaited) return offer;
  throw unitEnds({ result: 'gave-back', message: 'it is back without the upgrade', node: offer });
}

/** The claim as it stood on the deleted Node, with a cordon until the new one is verified. */
function adopting({ unit, rollout }: NodeContext, node: NodeFacts, at: number): NodeChange | undefined {
  const { ref, ticket: attemptId, step } = unit;
  if (node.claim?.ticket === attemptId) return undefined;
  if (node.claim && node.claim.plan !== ref.plan)
    throw new TidegateError(`${lockOn(node).message}. Retry once that has ended.`);
  const { hosted = [], bootId = '', upgrade: earlier }: LastSeen = unit.node.deleted ?? {};
  const ended = earlier?.hasSucceeded ? ('succeeded' as const) : undefined;
  const upgrade = { target: rollout.target, run: ref.run, ticket: attemptId, at, bootId, heartbeat: '', ended };
  const execution = executionId();
  const holder = { plan: ref.plan, run: ref.run, step: step.name, ticket: attemptId, execution, hosted, upgrade };
  const { annotations, claim } = claiming(node, holder);
  const cordon = cordoning(node, claim, step.nodes.drain.mode !== 'none');
  return { ...cordon, annotations: { ...annotations, ...cordon.annotations } };
}

function notBack({ unit }: NodeContext, lack: string): TidegateError {
  const within = formatDuration(unit.step.nodes.upgrade.timeoutMs);
  const remedy = 'Bring the machine back under that name and retry, or skip it if it is gone for good.';
  const [ending, ...log] = unit.node.deleted?.upgrade?.summary?.split('\n') ?? [];
  return new TidegateError(
    [`${lack} within ${within} (timeout). ${remedy}${ending ? ` ${ending}` : ''}`, ...log].join('\n'),
  );
}
