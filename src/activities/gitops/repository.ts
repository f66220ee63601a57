import type { Login } from '../../adapters/git/access.js';
import { type Branch, withBranch } from '../../adapters/git/branch.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import type { GitTarget, ObjectRef } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';

/** Where credentials come from: the cluster's Secrets, or the worker's own git setup. */
export interface GitHost {
  cluster: Api;
  env: NodeJS.ProcessEnv;
}

export async function onBranch<T>(
  { cluster, env }: GitHost,
  git: GitTarget,
  work: (branch: Branch) => Promise<T>,
): Promise<T> {
  return withBranch(git, { env, login: await loginIn(cluster, git.credentials, 'via.git.credentials') }, work);
}

/** `key` is where the plan names the Secret. */
export async function loginIn(cluster: Api, secret: ObjectRef | undefined, key: string): Promise<Login | undefined> {
  if (!secret) return undefined;
  const title = `Secret ${secret.namespace}/${secret.name} in ${key}`;
  const data = await cluster.readSecret(secret);
  if (!data) throw new TidegateError(`${title} does not exist; create it, or correct the name`);
  return { title, data };
}
