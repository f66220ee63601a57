import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { EVENTS, NODES } from '../../adapters/kubernetes/resources.js';
import { TransientError } from '../../protocol/errors.js';
import type { NodeRef } from '../../protocol/steps/nodes.js';
import { shorten } from '../../protocol/text.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import type { NodeChange } from '../../rules/nodes/claim.js';
import { nodeFacts } from '../health/informers.js';

const MAX_CONFLICTS = 10;
const MAX_EVENT_LENGTH = 1000;

/** Undefined when the node is gone, even if another has taken its name. */
export async function readNode(cluster: Cluster, { name, uid }: NodeRef): Promise<NodeFacts | undefined> {
  const raw = await cluster.get(NODES, { name });
  return raw?.metadata?.uid === uid ? nodeFacts(raw) : undefined;
}

/** Compare-and-swap: `decide` is asked again whenever the node has changed meanwhile. Undefined when the node is gone. */
export async function patchNode(
  cluster: Cluster,
  known: NodeFacts,
  decide: (node: NodeFacts) => NodeChange | undefined,
): Promise<NodeFacts | undefined> {
  let node: NodeFacts | undefined = known;
  for (let conflicts = 0; node; conflicts++) {
    if (conflicts === MAX_CONFLICTS)
      throw new TransientError(`Node ${known.name} keeps changing while we write to it.`);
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

/** Creates an Event for `kubectl describe node`. Nothing waits for it or fails with it. */
export function recordEvent(cluster: Cluster, { name, uid }: NodeRef, reason: string, message: string): void {
  const now = new Date().toISOString();
  const event = {
    metadata: { namespace: 'default', generateName: `${name.slice(0, 200)}-` },
    involvedObject: { apiVersion: 'v1', kind: 'Node', name, uid },
    type: reason === 'UpgradeFailed' || reason === 'UpgradeDeferred' ? 'Warning' : 'Normal',
    reason,
    message: shorten(message, MAX_EVENT_LENGTH),
    source: { component: 'tidegate' },
    reportingComponent: 'tidegate',
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  cluster.create(EVENTS, event).catch(() => undefined);
}
