import { Context } from '@temporalio/activity';
import { formatDuration } from '../../protocol/duration.js';
import { Outage, Problem } from '../../protocol/errors.js';
import type { LastSeen, NodeOffer } from '../../protocol/units.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { unhealthy } from '../../rules/health/obstacles.js';
import { lockOn } from '../../rules/nodes/admission.js';
import { claiming, cordoning, type NodeChange } from '../../rules/nodes/claim.js';
import { isProven } from '../../rules/nodes/progress.js';
import { POLL_MS } from '../health/verdicts.js';
import { report } from '../plan-link.js';
import { unitEnds } from '../unit-ending.js';
import { clearAbsence, recordAbsence } from './absence.js';
import { changeNode } from './node-writer.js';
import type { Visit } from './context.js';

/**
 * Waits for a new Node with the name of the one that was deleted, and moves the unit's claim to it. A machine that is
 * back without the upgrade, where none is under way, is given back to the gate like any other pending node.
 */
export async function awaitReturn(visit: Visit): Promise<NodeOffer> {
  const { unit, cluster, sight } = visit;
  const { name, deleted = {} } = unit.node;
  const began =
    deleted.upgrade?.ticket === unit.ticket ? deleted.upgrade.at : Context.current().info.scheduledTimestampMs;
  const deadline = began + unit.step.nodes.upgrade.timeoutMs;
  await recordAbsence(cluster, unit);
  for (;;) {
    const node = await sight.lookAfresh((view) => view.node(name));
    const isNew = node !== undefined && node.uid !== unit.node.uid && !node.deleting;
    if (isNew && (node.ready || awaitsProof(visit, node))) return takeOver(visit, node, began);
    const lack = `node ${name} was deleted and ${isNew ? 'is back, but not Ready' : 'has not come back'}`;
    if (Date.now() >= deadline) throw notBack(visit, lack);
    report(unit, 'verify', [unhealthy(`Node/${name}`, lack)]);
    await sight.lookout.changed(Math.min(POLL_MS, deadline - Date.now()));
  }
}

function awaitsProof({ unit, rollout }: Visit, node: NodeFacts): boolean {
  const { upgrade } = unit.node.deleted ?? {};
  if (upgrade?.ticket === unit.ticket) return true;
  return unit.step.nodes.verify === 'kubelet-version' ? isProven(rollout, node) : upgrade !== undefined;
}

async function takeOver(visit: Visit, node: NodeFacts, began: number): Promise<NodeOffer> {
  const { unit, cluster } = visit;
  const offer = { name: node.name, uid: node.uid, isControlPlane: unit.node.isControlPlane };
  const isAwaited = awaitsProof(visit, node);
  if (isAwaited && !(await changeNode(cluster, node, (latest) => adopting(visit, latest, began)))) {
    throw new Outage(`Node ${node.name} has been deleted again.`);
  }
  await clearAbsence(cluster, node.name);
  if (isAwaited) return offer;
  throw unitEnds({ result: 'gave-back', message: 'it is back without the upgrade', node: offer });
}

/** The claim as it stood on the deleted Node, with a cordon until the new one is verified. */
function adopting({ unit, rollout }: Visit, node: NodeFacts, at: number): NodeChange | undefined {
  const { ref, ticket, step } = unit;
  if (node.claim?.ticket === ticket) return undefined;
  if (node.claim && node.claim.plan !== ref.plan)
    throw new Problem(`${lockOn(node).message}. Retry once that has ended.`);
  const { hosted = [], bootId = '', upgrade: earlier }: LastSeen = unit.node.deleted ?? {};
  const ended = earlier?.hasSucceeded ? ('succeeded' as const) : undefined;
  const upgrade = { target: rollout.target, run: ref.run, ticket, at, bootId, heartbeat: '', ended };
  const execution = Context.current().info.workflowExecution?.runId;
  const holder = { plan: ref.plan, run: ref.run, step: step.name, ticket, execution, hosted, upgrade };
  const { annotations, claim } = claiming(node, holder);
  const cordon = cordoning(node, claim, step.nodes.drain.mode !== 'none');
  return { ...cordon, annotations: { ...annotations, ...cordon.annotations } };
}

function notBack({ unit }: Visit, lack: string): Problem {
  const within = formatDuration(unit.step.nodes.upgrade.timeoutMs);
  const remedy = 'Bring the machine back under that name and retry, or skip it if it is gone for good.';
  const [ending, ...log] = unit.node.deleted?.upgrade?.summary?.split('\n') ?? [];
  return new Problem([`${lack} within ${within} (timeout). ${remedy}${ending ? ` ${ending}` : ''}`, ...log].join('\n'));
}
