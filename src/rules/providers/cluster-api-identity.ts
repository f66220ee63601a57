import type { Machine } from '../../adapters/cluster-api/objects.js';
import type { KubeObject } from '../../adapters/kubernetes/resources.js';

const DEPLOYMENT_LABEL = 'cluster.x-k8s.io/deployment-name';

type Node = KubeObject & { spec?: { providerID?: string } };

/** Whether some Machines have nodes, and none of those is among `nodes`. */
export function areOfOtherCluster(machines: readonly Machine[], nodes: readonly Node[]): boolean {
  const joined = machines.filter(({ status }) => status?.nodeRef?.name);
  return joined.length > 0 && nodes.length > 0 && !nodes.some((node) => machineOf(node, joined));
}

/** The name of a node whose Machine does not belong to that MachineDeployment. */
export function nodeOutside(
  deployment: string,
  machines: readonly Machine[],
  nodes: readonly Node[],
): string | undefined {
  const others = machines.filter(({ metadata }) => (metadata?.labels?.[DEPLOYMENT_LABEL] ?? deployment) !== deployment);
  // Cluster API puts a digest in the label for a name that is too long for one.
  return deployment.length > 63 ? undefined : nodes.find((node) => machineOf(node, others))?.metadata?.name;
}

/** Provider ids decide where both have one, since two clusters may name their nodes alike. */
function machineOf(node: Node, machines: readonly Machine[]): Machine | undefined {
  const id = node.spec?.providerID;
  return machines.find(({ spec, status }) =>
    id && spec?.providerID ? id === spec.providerID : status?.nodeRef?.name === node.metadata?.name,
  );
}
