import type { Login } from '../../adapters/git/access.js';
import { type Branch, withBranch } from '../../adapters/git/branch.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import { type Policy, PolicyRefusal } from '../../adapters/policy.js';
import type { GitTarget, ObjectRef } from '../../plan/model.js';
import { gitUses } from '../../plan/policy/uses.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';

const REDIRECTED = /returned error: 30[12378]\b/;

/** Where credentials come from: the cluster's Secrets, or the worker's own git setup. */
export interface GitHost {
  cluster: Api;
  env: NodeJS.ProcessEnv;
  policy: Policy;
}

export async function onBranch<T>(
  { cluster, env, policy }: GitHost,
  git: GitTarget,
  work: (branch: Branch) => Promise<T>,
): Promise<T> {
  policy.require(...gitUses(git));
  const login = await loginIn(cluster, git.credentials, 'via.git.credentials');
  // Git does not ask before it follows a redirect, so under a policy it follows none.
  const { file } = policy;
  return withBranch(git, { env, login, staysAtUrl: file !== undefined }, work).catch((error: unknown) => {
    if (!file || !REDIRECTED.test(messageOf(error))) throw error;
    throw new PolicyRefusal(
      `${git.url} redirects, and under the policy ${file.name} git follows no redirect; put the new address in via.git.url and in spec.git`,
    );
  });
}

/** `key` is where the plan names the Secret. */
export async function loginIn(cluster: Api, secret: ObjectRef | undefined, key: string): Promise<Login | undefined> {
  if (!secret) return undefined;
  const title = `Secret ${secret.namespace}/${secret.name} in ${key}`;
  const data = await cluster.readSecret(secret);
  if (!data) throw new TidegateError(`${title} does not exist; create it, or correct the name`);
  return { title, data };
}
