import { forgeAt, type Remote } from '../../plan/git-remote.js';
import type { ForgeKind } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';

export interface ForgeTarget {
  provider: ForgeKind;
  api?: string;
  remote: Remote;
}

export interface Location {
  /** The root of the REST API, without a slash at its end. */
  root: string;
  /** OWNER/NAME; on GitLab with any subgroups. */
  repository: string;
}

const API_PATHS: Record<ForgeKind, string> = { github: '/api/v3', gitlab: '/api/v4', gitea: '/api/v1' };
/** These hold for the hosts' SSH aliases too, which serve no API. */
const PUBLIC_ROOTS: Record<ForgeKind, string> = {
  github: 'https://api.github.com',
  gitlab: 'https://gitlab.com/api/v4',
  gitea: 'https://codeberg.org/api/v1',
};

export function locate({ provider, api, remote }: ForgeTarget): Location {
  const usual = forgeAt(remote.host) === provider ? PUBLIC_ROOTS[provider] : remote.origin + API_PATHS[provider];
  if (!URL.canParse(api ?? usual)) throw new TidegateError(`${remote.host} has no web address; give pullRequest.api`);
  const { origin, pathname } = new URL(api ?? usual);
  const path = pathname.replace(/\/+$/, '');
  const segments = remote.path.split('/');
  if (provider === 'gitlab') return { root: origin + path, repository: withoutSubPath(remote.path, path) };
  if (segments.length > 2 && !api) {
    throw new TidegateError(
      `${remote.host}/${remote.path} is more than OWNER/REPOSITORY; for a server under a sub-path, give pullRequest.api`,
    );
  }
  return { root: origin + path, repository: segments.slice(-2).join('/') };
}

/** A server's sub-path is in its HTTP clone URLs, but not in those for SSH. */
function withoutSubPath(repository: string, apiPath: string): string {
  const subPath = /^\/(.+\/)api\/v4$/.exec(apiPath)?.[1] ?? '';
  const rest = repository.slice(subPath.length);
  return repository.startsWith(subPath) && rest.includes('/') ? rest : repository;
}

/** A name whose slashes stay slashes, as part of a URL's path. */
export function encodePath(name: string): string {
  if (name.split('/').includes('..'))
    throw new TidegateError('a repository or branch has .. in its name; correct via.git');
  return name.split('/').map(encodeURIComponent).join('/');
}
