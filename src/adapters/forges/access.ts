import { TidegateError } from '../../protocol/errors.js';
import type { Api } from './api.js';

/** What a server tells of a repository. */
export interface Standing {
  /** As the server has it now. */
  name: string;
  isArchived: boolean;
  takesRequests: boolean;
  /** False only if the server says so. */
  mayWrite: boolean;
}

export function requireWritable(api: Api, repository: string, standing: Standing): void {
  const refuse = (fault: string): never => {
    throw new TidegateError(`${repository} on ${api.dialect.name} ${fault}`);
  };
  // Reads follow the redirect from an old name, but writes do not.
  if (standing.name.toLowerCase() !== repository.toLowerCase())
    refuse(`is now ${api.shown(standing.name)}; correct url`);
  if (standing.isArchived) refuse('is archived; unarchive it, or correct url');
  if (!standing.takesRequests) refuse('has pull requests turned off; turn them on, or remove pullRequest');
  if (!standing.mayWrite) refuse(`is read-only for this token: it needs ${api.dialect.rights}`);
}

/** The method that is wanted, or else the first that is allowed. */
export function chooseMethod<T extends string>(repository: string, allowed: T[], wanted: T | undefined): T {
  const [first] = allowed;
  if (first === undefined) throw new TidegateError(`${repository} allows no merge method; allow one in its settings`);
  if (!wanted || allowed.includes(wanted)) return wanted ?? first;
  throw new TidegateError(
    `${repository} does not allow the merge method ${wanted}, only ${allowed.join(', ')}; change or remove mergeMethod`,
  );
}

export function mayNotMerge(repository: string, base: string): TidegateError {
  return new TidegateError(
    `the token's account may not merge into ${base} of ${repository}; allow it to in the branch's protection`,
  );
}
