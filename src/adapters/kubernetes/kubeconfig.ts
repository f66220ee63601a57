import { KubeConfig } from '@kubernetes/client-node';
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';
import { messageOf, TidegateError } from '../../protocol/errors.js';

export const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Access {
  config: KubeConfig;
  server: string;
  /** Absent in a cluster, where the pod's service account is used. */
  context?: string;
  /** The kubeconfig files that were read; none in a cluster. */
  files: string[];
}

/** Finds a context as kubectl does: in the files of KUBECONFIG, else in ~/.kube/config, else the pod's own account. */
export function findAccess(env: NodeJS.ProcessEnv, context?: string): Access {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const files = listed.length > 0 || !env.HOME ? listed : [join(env.HOME, '.kube', 'config')];
  const present = files.filter((file) => existsSync(file));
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
  const contexts = configs.flatMap((config) => config.contexts);
  const name = wanted ?? configs.find((config) => config.currentContext)?.currentContext;
  const context = contexts.find((each) => each.name === name);
  if (!context) {
    const known = [...new Set(contexts.map((each) => each.name))].join(', ') || 'none';
    const cause = name ? `has no context "${name}"` : 'has no current context';
    throw new TidegateError(`${source} ${cause}. Set spec.context to one of its contexts: ${known}.`);
  }
  const cluster = configs.flatMap((config) => config.clusters).find((each) => each.name === context.cluster);
  if (!cluster || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new TidegateError(
      `${source} gives no server URL for cluster "${context.cluster}". Add one, as https://HOST:PORT.`,
    );
  }
  const user = configs.flatMap((config) => config.users).find((each) => each.name === context.user);
  const config = new KubeConfig();
  // The library refuses plain HTTP, as served by `kubectl proxy`, unless there is no certificate to verify.
  const skipTLSVerify = cluster.skipTLSVerify || cluster.server.startsWith('http:');
  config.loadFromClusterAndUser({ ...cluster, skipTLSVerify }, user ?? { name: 'anonymous' });
  return { config, server: cluster.server, context: context.name, files };
}

function readKubeconfig(file: string): KubeConfig {
  try {
    const document = (parse(readFileSync(file, 'utf8'), { uniqueKeys: false, merge: true }) ?? {}) as {
      users?: { user?: { tokenFile?: string; exec?: { command?: string } } }[] | null;
    };
    // The library knows neither `tokenFile` nor that a plugin's path is relative to the kubeconfig.
    for (const { user } of document.users ?? []) {
      if (user?.tokenFile) Object.assign(user, { 'auth-provider': tokenFile(resolve(dirname(file), user.tokenFile)) });
      if (user?.exec?.command?.includes('/')) user.exec.command = resolve(dirname(file), user.exec.command);
    }
    const config = new KubeConfig();
    config.loadFromString(JSON.stringify(document), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(resolve(file)));
    return config;
  } catch (error) {
    // Only the first line: the parser goes on to quote the file, which holds credentials.
    const cause = messageOf(error).split('\n')[0]?.replace(/:$/, '');
    throw new TidegateError(`Kubeconfig ${file} cannot be read: ${cause}. Check it with \`kubectl config view\`.`);
  }
}

function inCluster(host: string, port: string): Access {
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'in-cluster', server, caFile: `${SERVICE_ACCOUNT}/ca.crt`, skipTLSVerify: false },
    { name: 'in-cluster', authProvider: tokenFile(`${SERVICE_ACCOUNT}/token`) },
  );
  return { config, server, files: [] };
}

function tokenFile(path: string): object {
  return { name: 'tokenFile', config: { tokenFile: path } };
}
