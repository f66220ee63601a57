import type { Forge } from '../../../adapters/forges/forge.js';
import { forgeFor, identifyForge } from '../../../adapters/forges/index.js';
import type { Branch } from '../../../adapters/git/branch.js';
import { remoteOf } from '../../../plan/git-remote.js';
import type { GitTarget } from '../../../plan/model.js';
import { gitUses } from '../../../plan/policy/uses.js';
import { TidegateError } from '../../../protocol/errors.js';
import { type GitHost, loginIn } from '../repository.js';

const ADD_TOKEN = 'name a Secret with a `token` in via.git.pullRequest.credentials';

/** The server that takes a repository's pull requests. */
export async function openForge(host: GitHost, git: GitTarget, branch: Branch): Promise<Forge> {
  const remote = remoteOf(git.url);
  if (!git.pullRequest || !remote) throw new TidegateError(`${git.url} takes no pull requests; correct via.git`);
  const { token, ca } = await loginFor(host, git, branch);
  if (token === undefined) throw new TidegateError(`there is no token for the API of ${remote.host}; ${ADD_TOKEN}`);
  return forgeFor({ ...git.pullRequest, remote }, { token, ca }, host.env);
}

/** Whether a branch takes the worker's pushes; undefined if its server cannot be asked. */
export async function mayPush(host: GitHost, git: GitTarget, branch: Branch): Promise<boolean | undefined> {
  const remote = remoteOf(git.url);
  // An SSH key is another identity than any token.
  if (!remote || !/^https?:/.test(git.url)) return undefined;
  try {
    const { token, ca } = await loginFor(host, git, branch);
    const provider = token !== undefined && (await identifyForge(remote, { token, ca }, host.env));
    return provider ? await forgeFor({ provider, remote }, { token, ca }, host.env).mayPush(branch.name) : undefined;
  } catch (error) {
    if (error instanceof TidegateError) return undefined;
    throw error;
  }
}

/** From a Secret, or else from the worker's credential helpers. */
async function loginFor(
  { cluster, policy }: GitHost,
  git: GitTarget,
  branch: Branch,
): Promise<{ token?: string; ca?: string }> {
  policy.require(...gitUses(git));
  const own = await loginIn(cluster, git.pullRequest?.credentials, 'via.git.pullRequest.credentials');
  const login = own ?? (await loginIn(cluster, git.credentials, 'via.git.credentials'));
  const { token, bearerToken, password, caFile, 'ca.crt': ca = caFile } = login?.data ?? {};
  const given = (token ?? bearerToken ?? password)?.trim();
  if (own && !given) throw new TidegateError(`${own.title} has no token; add one`);
  return { token: given || (await branch.storedPassword(addressOf(git))), ca };
}

/** A credential helper is asked for the host that will be sent its answer. */
function addressOf({ url, pullRequest }: GitTarget): string {
  const { origin = '', path = '' } = remoteOf(url) ?? {};
  return `${new URL(pullRequest?.api ?? origin).origin}/${path}`;
}
