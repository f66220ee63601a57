import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { TidegateError } from '../../protocol/errors.js';
import { type LastSeen, NODE_DELETED, type NodeUnit } from '../../protocol/steps/nodes.js';
import type { ClusterView, NodeFacts } from '../../rules/health/facts.js';
import { absencesOn } from '../../rules/nodes/absence.js';
import type { Claim } from '../../rules/nodes/claim-schema.js';
import type { NodeChange } from '../../rules/nodes/claim.js';
import { type Rollout, rolloutOf } from '../../rules/nodes/progress.js';
import type { Dependencies } from '../dependencies.js';
import { CachedClusterView } from '../health/cluster-view.js';
import { nodeSource } from '../health/informers.js';
import { type ActionEnd, withLog } from '../jobs.js';
import { freshNodes, recordAbsence } from './absence.js';
import { patchNode, readNode, recordEvent } from './node-writer.js';

class NodeDeleted extends Error {}

/** By the activity's own copy of its unit: the Node as it last was, and how its command or Job ended. */
const lastFacts = new WeakMap<NodeUnit, NodeFacts>();
const endings = new WeakMap<NodeUnit, ActionEnd>();

/** One activity's access to its unit's Node. If the Node is deleted, the activity fails as NODE_DELETED. */
export class NodeContext {
  readonly rollout: Rollout;

  private constructor(
    readonly deps: Dependencies,
    readonly unit: NodeUnit,
    readonly cluster: Cluster,
    readonly cache: CachedClusterView,
  ) {
    this.rollout = rolloutOf(unit.ref, unit.step, unit.pin);
  }

  static async make<T>(deps: Dependencies, unit: NodeUnit, work: (context: NodeContext) => Promise<T>): Promise<T> {
    const cluster = await deps.clusters.forRun(unit.ref);
    const signal = Context.current().cancellationSignal;
    try {
      return await cluster.watching(signal, (watchSession) =>
        work(new NodeContext(deps, unit, cluster, new CachedClusterView(watchSession))),
      );
    } catch (error) {
      if (!(error instanceof NodeDeleted)) throw error;
      const seen = await lastSeenBy(unit);
      const deleted = seen.upgrade ? seen : { ...seen, ...(await recordedElsewhere(cluster, unit)) };
      // At once, since other plans have just seen the Node go. The wait for its return records it in any case.
      if (deleted.upgrade)
        await recordAbsence(cluster, { ...unit, node: { ...unit.node, deleted } }).catch(() => undefined);
      const message = `node ${unit.node.name} was deleted`;
      throw ApplicationFailure.create({
        message,
        type: NODE_DELETED,
        details: [deleted],
        nonRetryable: true,
        category: 'BENIGN',
      });
    }
  }

  noteEnd(end: ActionEnd | undefined): void {
    if (end) endings.set(this.unit, end);
  }

  /**
   * Reads the Node from the API server, and waits for the cache to catch up: an earlier activity may have run
   * elsewhere.
   */
  async getLive(): Promise<NodeFacts> {
    return this.waitForCache(await readNode(this.cluster, this.unit.node));
  }

  /** The Node from the informer's cache. */
  async getCached(): Promise<NodeFacts> {
    return this.present(await this.cache.evaluate((view) => this.nodeIn(view)));
  }

  /** Applies a rule to the cached Node. */
  async evaluate<T>(rule: (view: ClusterView, node: NodeFacts) => T): Promise<T> {
    const found = await this.cache.evaluate((view) => {
      const node = this.nodeIn(view);
      return node && { node, answer: rule(view, node) };
    });
    this.present(found?.node);
    return found?.answer as T;
  }

  /** Patches the Node, and returns once the cache shows the write, and so every claim that was made before it. */
  async patch(decide: (node: NodeFacts) => NodeChange | undefined): Promise<NodeFacts> {
    return this.waitForCache(await patchNode(this.cluster, await this.getCached(), decide));
  }

  holds(node: NodeFacts): node is NodeFacts & { claim: Claim } {
    return node.claim?.plan === this.unit.ref.plan && node.claim.ticket === this.unit.ticket;
  }

  claimOn(node: NodeFacts): Claim {
    if (this.holds(node)) return node.claim;
    throw new TidegateError(
      `Our claim on node ${node.name} was removed or replaced while we worked on it. Look at the node, then retry.`,
    );
  }

  recordEvent(reason: string, what: string): void {
    const { ref, step, node } = this.unit;
    recordEvent(this.cluster, node, reason, `Plan ${ref.plan}, step ${step.name}: ${what}`);
  }

  private nodeIn(view: ClusterView): NodeFacts | undefined {
    const node = view.node(this.unit.node.name);
    return node?.uid === this.unit.node.uid ? node : undefined;
  }

  /** Throws NodeDeleted for a Node that is gone, or that only waits for its finalizers. */
  private present(node: NodeFacts | undefined): NodeFacts {
    if (node) lastFacts.set(this.unit, node);
    if (!node || node.deleting) throw new NodeDeleted();
    return node;
  }

  private async waitForCache(found: NodeFacts | undefined): Promise<NodeFacts> {
    const node = this.present(found);
    await (await this.cache.watchSession.open(nodeSource)).waitForResourceVersion(node.name, node.resourceVersion);
    return node;
  }
}

/** A Reset takes a unit back to before its upgrade. Its claim on another Node, or the record of its absence, still shows that. */
async function recordedElsewhere(cluster: Cluster, { ref, node: { uid }, ticket }: NodeUnit): Promise<LastSeen> {
  const nodes = await freshNodes(cluster);
  const record =
    nodes.find((node) => node.uid !== uid && node.claim?.ticket === ticket)?.claim ??
    nodes.flatMap(absencesOn).find((absence) => absence.uid === uid && absence.plan === ref.plan);
  if (!record) return {};
  return { isClaimed: true, upgrade: { at: Date.now(), ticket }, hosted: record.hosted, succession: record.succession };
}

/** What this activity has seen of its Node. If it has seen nothing, only an earlier attempt can have changed it. */
export async function lastSeenBy(unit: NodeUnit): Promise<LastSeen> {
  const [node, end, { ticket: attemptId }] = [lastFacts.get(unit), endings.get(unit), unit];
  if (!node) {
    const { attempt, activityType, scheduledTimestampMs: at } = Context.current().info;
    if (attempt === 1) return {};
    return {
      isClaimed: true,
      upgrade: ['upgradeAndVerifyNode', 'removeMachine'].includes(activityType) ? { at, ticket: attemptId } : undefined,
    };
  }
  const claim = node.claim?.plan === unit.ref.plan ? node.claim : undefined;
  const seen = {
    labels: node.labels,
    ...(claim && { isClaimed: true, hosted: claim.hosted, succession: claim.succession }),
  };
  if (!claim?.upgrade) return { ...seen, bootId: node.bootId };
  const { at, bootId, verified } = claim.upgrade;
  const hasSucceeded = verified === true || end?.outcome === 'succeeded';
  const summary = end && !hasSucceeded ? await withLog(end.summary, end) : undefined;
  return { ...seen, bootId, upgrade: { at: verified ? Date.now() : at, ticket: attemptId, hasSucceeded, summary } };
}

/** The run id of the unit's workflow. */
export function executionId(): string | undefined {
  return Context.current().info.workflowExecution?.runId;
}
