import { hostname } from 'node:os';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { PODS } from '../../adapters/kubernetes/resources.js';

const OUR_PODS = 'app.kubernetes.io/name in (tidegate,temporal)';
const MAX_HOSTS = 50;

/** The node that this worker runs on, by its own account; no node has the name if it runs elsewhere. */
export function workerHost(env: NodeJS.ProcessEnv): string {
  return env.TIDEGATE_NODE_NAME || hostname().toLowerCase();
}

/** The nodes that host pods of Tidegate or Temporal, known by their labels, or the pod that this worker is. */
export async function ownHosts(cluster: Cluster, env: NodeJS.ProcessEnv): Promise<string[]> {
  const lists = [cluster.list(PODS, { labelSelector: OUR_PODS, cachedSince: '0' })];
  if (env.KUBERNETES_SERVICE_HOST) {
    lists.push(cluster.list(PODS, { fieldSelector: `metadata.name=${hostname()}`, cachedSince: '0' }));
  }
  const pods = (await Promise.all(lists)).flat().filter((pod) => pod.spec?.restartPolicy === 'Always');
  return [...new Set(pods.flatMap((pod) => pod.spec?.nodeName ?? []))].sort().slice(0, MAX_HOSTS);
}
