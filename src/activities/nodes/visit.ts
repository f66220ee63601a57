import { Context } from '@temporalio/activity';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { Problem } from '../../protocol/errors.js';
import type { NodeUnit } from '../../protocol/units.js';
import type { ClusterView, NodeFacts } from '../../rules/health-facts.js';
import type { Claim, NodeChange } from '../../rules/node-claim.js';
import { type Rollout, rolloutOf } from '../../rules/node-progress.js';
import type { Dependencies } from '../dependencies.js';
import { Sight } from '../health-sight.js';
import { nodeSource } from '../health-sources.js';
import { unitEnds } from '../unit-ending.js';
import { announce, changeNode, readNode } from './node-writer.js';

/** One activity's dealings with its unit's node. A node that has vanished ends the unit as done. */
export class Visit {
  readonly rollout: Rollout;

  private constructor(
    readonly deps: Dependencies,
    readonly unit: NodeUnit,
    readonly cluster: Cluster,
    readonly sight: Sight,
  ) {
    this.rollout = rolloutOf(unit.ref, unit.step, unit.pin);
  }

  static async make<T>(deps: Dependencies, unit: NodeUnit, work: (visit: Visit) => Promise<T>): Promise<T> {
    const cluster = await deps.clusters.forRun(unit.ref);
    const signal = Context.current().cancellationSignal;
    return cluster.watching(signal, (lookout) => work(new Visit(deps, unit, cluster, new Sight(lookout))));
  }

  /** The node as it is now, with the mirror brought up to it: an earlier activity may have run on another worker. */
  async observe(): Promise<NodeFacts> {
    return this.mirrored(await readNode(this.cluster, this.unit.node));
  }

  /** The node as the mirror has it. */
  async glance(): Promise<NodeFacts> {
    return present(await this.sight.look((view) => this.nodeIn(view)));
  }

  /** Applies a rule to the node as the mirror has it. */
  async look<T>(rule: (view: ClusterView, node: NodeFacts) => T): Promise<T> {
    const found = await this.sight.look((view) => {
      const node = this.nodeIn(view);
      return node && { answer: rule(view, node) };
    });
    return present(found).answer;
  }

  /** Returns once the mirror shows the write, and so every claim that was made before it. */
  async change(decide: (node: NodeFacts) => NodeChange | undefined): Promise<NodeFacts> {
    return this.mirrored(await changeNode(this.cluster, await this.glance(), decide));
  }

  holds(node: NodeFacts): node is NodeFacts & { claim: Claim } {
    return node.claim?.plan === this.unit.ref.plan && node.claim.ticket === this.unit.ticket;
  }

  claimOn(node: NodeFacts): Claim {
    if (this.holds(node)) return node.claim;
    throw new Problem(
      `Our claim on node ${node.name} was removed or replaced while we worked on it. Look at the node, then retry.`,
    );
  }

  announce(reason: string, what: string): void {
    const { ref, step, node } = this.unit;
    announce(this.cluster, node, reason, `Plan ${ref.plan}, step ${step.name}: ${what}`);
  }

  private nodeIn(view: ClusterView): NodeFacts | undefined {
    const node = view.node(this.unit.node.name);
    return node?.uid === this.unit.node.uid ? node : undefined;
  }

  private async mirrored(found: NodeFacts | undefined): Promise<NodeFacts> {
    const node = present(found);
    await (await this.sight.lookout.open(nodeSource)).reach(node.name, node.resourceVersion);
    return node;
  }
}

export function giveBack(message: string): never {
  throw unitEnds({ result: 'gave-back', message });
}

function present<T>(found: T | undefined): T {
  if (found === undefined) throw unitEnds({ result: 'done', message: 'the node is gone' });
  return found;
}
