import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { EVENTS, NODES } from '../../adapters/kubernetes/resources.js';
import { Outage } from '../../protocol/errors.js';
import { shorten } from '../../protocol/text.js';
import type { NodeOffer } from '../../protocol/units.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import type { NodeChange } from '../../rules/nodes/claim.js';
import { nodeFacts } from '../health/informers.js';

const MOST_CONFLICTS = 10;
const LONGEST_EVENT = 1000;

/** Undefined when the node is gone, even if another has taken its name. */
export async function readNode(cluster: Cluster, { name, uid }: NodeOffer): Promise<NodeFacts | undefined> {
  const raw = await cluster.get(NODES, { name });
  return raw?.metadata?.uid === uid ? nodeFacts(raw) : undefined;
}

/** Compare-and-swap: `decide` is asked again whenever the node has changed meanwhile. Undefined when the node is gone. */
export async function changeNode(
  cluster: Cluster,
  known: NodeFacts,
  decide: (node: NodeFacts) => NodeChange | undefined,
): Promise<NodeFacts | undefined> {
  let node: NodeFacts | undefined = known;
  for (let conflicts = 0; node; conflicts++) {
    if (conflicts === MOST_CONFLICTS) throw new Outage(`Node ${known.name} keeps changing while we write to it.`);
    const change = decide(node);
    if (!change) return node;
    const { annotations, labels, unschedulable, taints } = change;
    const metadata = { resourceVersion: node.resourceVersion, annotations, labels };
    const written = await cluster
      .patch(NODES, node, { metadata, spec: { unschedulable, taints } })
      .catch(tolerate(404, 409));
    if (written) return nodeFacts(written, node);
    node = await readNode(cluster, known);
  }
  return undefined;
}

/** An Event is for `kubectl describe node` only, so nothing waits for it or fails with it. */
export function announce(cluster: Cluster, { name, uid }: NodeOffer, reason: string, message: string): void {
  const now = new Date().toISOString();
  const event = {
    metadata: { namespace: 'default', generateName: `${name.slice(0, 200)}-` },
    involvedObject: { apiVersion: 'v1', kind: 'Node', name, uid },
    type: reason === 'UpgradeFailed' || reason === 'UpgradeDeferred' ? 'Warning' : 'Normal',
    reason,
    message: shorten(message, LONGEST_EVENT),
    source: { component: 'tidegate' },
    reportingComponent: 'tidegate',
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  cluster.create(EVENTS, event).catch(() => undefined);
}
