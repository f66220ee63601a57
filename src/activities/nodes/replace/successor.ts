import { Context } from '@temporalio/activity';
import type { Replacement } from '../../../plan/model.js';
import { formatDuration } from '../../../protocol/duration.js';
import { TidegateError, TransientError } from '../../../protocol/errors.js';
import { type NodeRef, originalNameOf, type Succession } from '../../../protocol/steps/nodes.js';
import { usesKarpenter } from '../../../protocol/steps/provider.js';
import type { ClusterView, NodeFacts } from '../../../rules/health/facts.js';
import { describeObstacles, unhealthy } from '../../../rules/health/obstacles.js';
import { possiblyHosted } from '../../../rules/health/recovery.js';
import { absencesOn } from '../../../rules/nodes/absence.js';
import { lockOn } from '../../../rules/nodes/admission.js';
import type { Claim } from '../../../rules/nodes/claim-schema.js';
import { claiming, type NodeChange } from '../../../rules/nodes/claim.js';
import {
  isSuccessorOf,
  lackOfSuccessor,
  markingSuccessor,
  newcomersFor,
  successorAmong,
  wantedBy,
} from '../../../rules/nodes/succession.js';
import { POLL_MS } from '../../health/verdicts.js';
import { nodeClaimsOfPool } from '../../karpenter/node-claims.js';
import { clearAbsence, recordAbsence } from '../absence.js';
import { executionId, type NodeContext } from '../context.js';
import { patchNode } from '../node-writer.js';
import { unrecoveredWithout } from '../recover.js';

/** Karpenter gathers pending pods for up to 10 s before it launches a machine. */
const KARPENTER_GRACE_MS = 30_000;

/** A new node that is Ready at the version, and that is marked as this unit's own. */
export async function takeSuccessor(
  { unit, cache, cluster }: NodeContext,
  succession: Succession,
): Promise<NodeFacts | undefined> {
  const { uid } = unit.node;
  const find = (nodes: readonly NodeFacts[]): NodeFacts | undefined => successorAmong(nodes, uid, succession);
  const found =
    (await cache.evaluate((view) => find(view.nodes()))) && (await cache.evaluateFresh((view) => find(view.nodes())));
  const marked = found && (await patchNode(cluster, found, (latest) => markingSuccessor(latest, uid)));
  return isSuccessorOf(marked, uid) ? marked : undefined;
}

/** Waits until the old Node has gone and a new one has come, and moves the unit's claim to that. */
export async function awaitSuccessor(context: NodeContext, { timeoutMs }: Replacement): Promise<NodeRef | undefined> {
  const { deps, unit, cache, cluster } = context;
  const { name, uid, deleted } = unit.node;
  const deadline = Context.current().info.scheduledTimestampMs + timeoutMs;
  const { succession, hosted = [] } = deleted?.succession
    ? deleted
    : await cache.evaluateFresh((view) => recordOf(view, context));
  if (!succession && usesKarpenter(unit.step)) return clearAbsence(cluster, name).then(() => undefined);
  if (!succession)
    throw new TidegateError(
      `node ${name} has gone, and nothing shows which node replaces it. See to the pool's size, then skip it.`,
    );
  let graceEnds = Infinity;
  for (;;) {
    // Each time, since the Node that holds the record may be replaced too.
    await recordAbsence(cluster, unit);
    const isGone = await cache.evaluate((view) => view.node(name)?.uid !== uid);
    const successor = isGone && (await takeSuccessor(context, succession));
    if (successor) return moveClaim(context, successor, { succession, hosted });
    if (isGone) graceEnds = Math.min(graceEnds, Date.now() + Math.min(KARPENTER_GRACE_MS, timeoutMs / 2));
    const lack = isGone
      ? await whatLacks(context, succession, graceEnds)
      : `node ${name} is being deleted, and has not gone`;
    if (lack === undefined) return clearAbsence(cluster, name).then(() => undefined);
    if (Date.now() >= deadline) {
      const remedy = 'See to the machine and retry, or skip the node if it is not to be replaced.';
      throw new TidegateError(
        `node ${name} was removed, but ${lack} after ${formatDuration(timeoutMs)} (timeout). ${remedy}`,
      );
    }
    deps.reports.report(unit, 'verify', [unhealthy(`Node/${name}`, lack)]);
    await cache.watchSession.changed(Math.min(POLL_MS, deadline - Date.now()));
  }
}

/** For a unit that never saw its Node: the record of its absence, or the node that any plan has marked in its place. */
function recordOf(view: ClusterView, { unit, rollout }: NodeContext): Partial<Pick<Claim, 'succession' | 'hosted'>> {
  const { uid, isControlPlane = false } = unit.node;
  const wanted = wantedBy(rollout, isControlPlane);
  const { succession, hosted } =
    view
      .nodes()
      .flatMap(absencesOn)
      .find((it) => it.uid === uid) ?? {};
  if (succession) return { succession: { ...succession, ...wanted }, hosted };
  const marked = view.nodes().find((node) => isSuccessorOf(node, uid));
  if (!marked) return {};
  const since = { after: marked.createdAt ?? 0, known: [], run: unit.ref.run };
  return { succession: { ...since, ...wanted }, hosted: marked.claim?.hosted ?? possiblyHosted(view) };
}

/** Karpenter launches no machine for pods that fit elsewhere, so with it a unit may end without one. Then nothing lacks. */
async function whatLacks(
  { unit, cache, cluster }: NodeContext,
  succession: Succession,
  graceEnds: number,
): Promise<string | undefined> {
  const { uid, deleted } = unit.node;
  const nodes = await cache.evaluate((view) => view.nodes());
  const lack = lackOfSuccessor(nodes, uid, succession);
  if (!usesKarpenter(unit.step) || Date.now() < graceEnds || newcomersFor(nodes, uid, succession).length > 0)
    return lack;
  const launching = (await nodeClaimsOfPool(cluster, deleted?.labels ?? {})).find(
    ({ metadata, status }) => !metadata?.deletionTimestamp && !nodes.some(({ name }) => name === status?.nodeName),
  );
  if (launching) return `NodeClaim ${launching.metadata?.name} has no node yet`;
  return describeObstacles(await cache.evaluateFresh((view) => unrecoveredWithout(view, unit))) || undefined;
}

async function moveClaim(
  context: NodeContext,
  successor: NodeFacts,
  carried: Pick<Claim, 'succession' | 'hosted'>,
): Promise<NodeRef> {
  const { unit, cluster } = context;
  const { name, uid } = successor;
  if (!(await patchNode(cluster, successor, (latest) => adopting(context, latest, carried))))
    throw new TransientError(`The new node ${name} has been deleted.`);
  await clearAbsence(cluster, unit.node.name);
  return {
    name,
    uid,
    isControlPlane: unit.node.isControlPlane,
    from: unit.node.from,
    replaces: originalNameOf(unit.node),
  };
}

/** The claim of a verified node, which counts against every budget until what the old one hosted has recovered. */
function adopting(
  { unit, rollout }: NodeContext,
  node: NodeFacts,
  { succession, hosted }: Pick<Claim, 'succession' | 'hosted'>,
): NodeChange {
  const { ref, step, ticket } = unit;
  if (node.claim && node.claim.plan !== ref.plan)
    throw new TidegateError(`${lockOn(node).message}. Retry once that has ended.`);
  const { annotations } = claiming(node, {
    plan: ref.plan,
    run: ref.run,
    step: step.name,
    ticket,
    execution: executionId(),
    // A static pod is named after its node.
    hosted: hosted.map((it) => ({
      ...it,
      key: it.key.startsWith('Pod/') ? renamed(it.key, unit.node.name, node.name) : it.key,
    })),
    succession,
    replaces: originalNameOf(unit.node),
    upgrade: {
      target: rollout.target,
      run: ref.run,
      ticket,
      at: Date.now(),
      bootId: '',
      heartbeat: '',
      verified: true,
    },
  });
  return { annotations: { ...annotations, [rollout.mark.key]: rollout.mark.value } };
}

function renamed(key: string, from: string, to: string): string {
  return key.endsWith(`-${from}`) ? key.slice(0, -from.length) + to : key;
}
