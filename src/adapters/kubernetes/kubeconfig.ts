import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { delimiter, join, resolve } from 'node:path';
import { TidegateError } from '../../protocol/errors.js';
import { type ClusterConfig, type Kubeconfig, readKubeconfig, type UserConfig } from './kubeconfig-file.js';

export const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** One context of a kubeconfig. */
export interface Access {
  server: string;
  cluster: ClusterConfig;
  user: UserConfig;
  /** The user's entry, for an auth provider that stores its tokens there. */
  userEntry?: { file: string; index: number };
  /** Absent in a cluster, where the pod's service account is used. */
  context?: string;
  /** The kubeconfig files that were read; none in a cluster. */
  files: string[];
}

/** Finds a context as kubectl does: in the files of KUBECONFIG, else in ~/.kube/config, else the pod's own account. */
export function findAccess(env: NodeJS.ProcessEnv, context?: string): Access {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const files = listed.length > 0 || !env.HOME ? listed : [join(env.HOME, '.kube', 'config')];
  const present = files.filter((file) => existsSync(file)).map((file) => resolve(file));
  if (present.length > 0) return choose(present, context);
  if (env.KUBERNETES_SERVICE_HOST && !context && existsSync(`${SERVICE_ACCOUNT}/token`)) {
    return inCluster(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT ?? '443');
  }
  const where = files.length > 0 ? ` at ${files.join(' or ')}` : '';
  throw new TidegateError(`There is no kubeconfig${where}. Set KUBECONFIG to your cluster's kubeconfig file.`);
}

function choose(files: string[], wanted?: string): Access {
  const configs = files.map(readKubeconfig);
  const source = `Kubeconfig ${files.join(delimiter)}`;
  // As in kubectl, the first file to name something wins.
  const contexts = configs.flatMap((config) => config.contexts ?? []);
  const name = wanted ?? configs.map((config) => config['current-context']).find(Boolean);
  const context = contexts.find((each) => name !== undefined && each.name === name)?.context;
  if (!context) {
    const known = [...new Set(contexts.map((each) => each.name))].join(', ') || 'none';
    const cause = name ? `has no context "${name}"` : 'has no current context';
    throw new TidegateError(`${source} ${cause}. Set spec.context to one of its contexts: ${known}.`);
  }
  const clusters = configs.flatMap((config) => config.clusters ?? []);
  const cluster = clusters.find((each) => each.name === context.cluster)?.cluster ?? {};
  const server = serverOf(cluster);
  if (!server) {
    throw new TidegateError(
      `${source} gives no server URL for cluster "${context.cluster}". Add one, as https://HOST:PORT.`,
    );
  }
  // Credentials that were meant for HTTPS must not leave in the clear because the scheme was left out.
  const user = cluster.server?.includes('://') ? userIn(configs, context.user) : { user: {} };
  return { server, cluster, ...user, context: name, files };
}

/** kubectl takes a bare HOST:PORT for plain HTTP. */
function serverOf({ server = '' }: ClusterConfig): string | undefined {
  const url = (server.includes('://') ? server : `http://${server}`).replace(/^https?:/i, (it) => it.toLowerCase());
  return /^https?:/.test(url) && URL.canParse(url) ? url.replace(/\/*([?#].*)?$/, '') : undefined;
}

function userIn(configs: Kubeconfig[], name: string | undefined): Pick<Access, 'user' | 'userEntry'> {
  for (const { file, users = [] } of configs) {
    const index = users.findIndex((each) => each.name === name);
    if (index >= 0) return { user: users[index]?.user ?? {}, userEntry: { file, index } };
  }
  return { user: {} };
}

function inCluster(host: string, port: string): Access {
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    cluster: { 'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt` },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
    files: [],
  };
}
