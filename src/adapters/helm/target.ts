import { createHash } from 'node:crypto';
import { delimiter, join } from 'node:path';
import { TidegateError } from '../../protocol/errors.js';
import type { Cluster } from '../kubernetes/clusters.js';
import { SERVICE_ACCOUNT } from '../kubernetes/kubeconfig.js';
import { writePrivateFile } from '../private-file.js';
import { environmentForPrograms } from '../process/environment.js';

const IN_CLUSTER = 'in-cluster';
/** These would send helm to another cluster, account or namespace than ours, or have it print what it renders. */
const REDIRECTING = /^(HELM_KUBE|HELM_NAMESPACE$|HELM_DEBUG$|KUBERNETES_MASTER$)/;
/** Helm 4 lists ReplicaSets and pods at each change of a workload, and at its own rate falls far behind a rollout. */
export const HELM_QPS = '50';

/** What makes helm talk to one cluster and no other. */
export interface Target {
  flags: string[];
  env: NodeJS.ProcessEnv;
}

/**
 * The kubeconfig, context and address that the Kubernetes adapter uses. With all three given, helm can neither fall
 * back on localhost nor follow a kubeconfig that has been changed since.
 */
export async function targetOf(
  cluster: Pick<Cluster, 'context' | 'server' | 'tlsServerName' | 'kubeconfigFiles'>,
  { env, home }: { env: NodeJS.ProcessEnv; home: string },
): Promise<Target> {
  if (!['', 'secret', 'secrets'].includes(env.HELM_DRIVER ?? '')) {
    throw new TidegateError(
      "the worker has HELM_DRIVER set, but Tidegate reads releases from Helm's Secrets only; unset it",
    );
  }
  const { context = IN_CLUSTER, server, tlsServerName, kubeconfigFiles } = cluster;
  const files = kubeconfigFiles.length > 0 ? kubeconfigFiles : [await inClusterKubeconfig(server, home)];
  const kept = Object.entries(environmentForPrograms(env)).filter(([name]) => !REDIRECTING.test(name));
  // --kube-apiserver clears the kubeconfig's tls-server-name.
  const serverName = tlsServerName === undefined ? [] : [`--kube-tls-server-name=${tlsServerName}`];
  return {
    flags: [`--kube-context=${context}`, `--kube-apiserver=${server}`, ...serverName],
    env: { HELM_QPS, ...Object.fromEntries(kept), KUBECONFIG: files.join(delimiter) },
  };
}

/** It names the files of the pod's service account, and holds no credentials itself. */
async function inClusterKubeconfig(server: string, home: string): Promise<string> {
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: IN_CLUSTER, cluster: { server, 'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt` } }],
    users: [{ name: IN_CLUSTER, user: { tokenFile: `${SERVICE_ACCOUNT}/token` } }],
    contexts: [{ name: IN_CLUSTER, context: { cluster: IN_CLUSTER, user: IN_CLUSTER } }],
  };
  const file = join(home, 'helm', `kubeconfig-${createHash('sha256').update(server).digest('hex').slice(0, 12)}`);
  await writePrivateFile(file, JSON.stringify(kubeconfig));
  return file;
}
