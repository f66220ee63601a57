import type { PullRequestTarget } from '../../plan/model.js';

/** One repository on GitHub, GitLab or Gitea. Errors are TidegateErrors, and TransientErrors if they may pass. */
export interface Forge {
  /** The login of the token's account; undefined for a token that has none, such as a GitHub App's. */
  account(): Promise<string | undefined>;
  /** Throws unless the token may open and merge pull requests, as far as the server tells. It changes nothing. */
  requireAccess(base: string, method: PullRequestTarget['mergeMethod']): Promise<void>;
  /** Whether the token's account may push straight to a branch; undefined if the server does not tell. */
  mayPush(branch: string): Promise<boolean | undefined>;
  /** The requests from a branch of this repository, never a fork's, in any state and newest first. */
  find(branch: string, base: string): Promise<PullRequest[]>;
  /** Returns the open request of that branch if there is one already. */
  open(request: { branch: string; base: string; title: string; body: string }): Promise<PullRequest>;
  read(number: number): Promise<PullRequest>;
  /** What stands between an open request and its merge. */
  review(request: PullRequest): Promise<Review>;
  /**
   * Merges exactly that head, at once: never by a queue or auto-merge. Returns the server's words if it refuses.
   * `permit` is called after the last read, and if it throws, nothing is sent.
   */
  merge(
    request: PullRequest,
    method: PullRequestTarget['mergeMethod'],
    permit?: () => Promise<void>,
  ): Promise<string | undefined>;
  close(number: number, comment: string): Promise<void>;
}

export interface PullRequest {
  number: number;
  /** Its web page. */
  url: string;
  state: 'open' | 'closed' | 'merged';
  /** The commit at the tip of its branch; empty for as long as the server does not know it. */
  head: string;
  base: string;
  body: string;
  /** The login of whoever merged or closed it, if the server tells. */
  endedBy?: string;
}

export interface Review {
  /** Those whose approval counts, and is of the request's head. */
  approvers: string[];
  /** Those who have approved only an earlier head. */
  staleApprovers: string[];
  /** As the base branch requires, if the server tells. */
  requiredApprovals?: number;
  changesRequestedBy: string[];
  /** The head's statuses and check runs. A required one that has not been reported is `pending`. */
  checks: { name: string; state: 'passed' | 'pending' | 'failed' }[];
  /** `outdated`: it conflicts with its base, or the base requires it to be up to date. `unknown`: being computed. */
  mergeability: 'mergeable' | 'outdated' | 'draft' | 'blocked' | 'unknown';
  /** With `blocked`: why, in plain words. */
  blockedBy?: string;
}
