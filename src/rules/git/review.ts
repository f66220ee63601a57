import type { PullRequest, Review } from '../../adapters/forges/forge.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { few, plural, shorten } from '../../protocol/text.js';

const MAX_NAME_LENGTH = 80;
const REMEDIES: Record<string, string | undefined> = { approval: 'review it', 'pending-checks': 'wait, or run them' };

export interface ReviewRules {
  /** Tidegate's own commit. Any other head holds changes that no preview has shown. */
  ownCommit?: string;
  /** As the plan asks. */
  approvals?: number;
}

/** What keeps an open pull request from being merged at its present head. */
export function reviewObstacles(request: PullRequest, review: Review, rules: ReviewRules): Obstacle[] {
  const checks = (state: string): string[] => review.checks.flatMap((it) => (it.state === state ? it.name : []));
  const lacks = {
    changes: listed('has changes requested by', review.changesRequestedBy),
    approval: lackOfApproval(request, review, rules),
    'failed-checks': listed('has failed checks:', checks('failed')),
    'pending-checks': listed('waits for checks:', checks('pending')),
  };
  const isExplained = Object.values(lacks).some(Boolean);
  return Object.entries({ ...lacks, merge: whyUnmergeable(request, review, isExplained) }).flatMap(([cause, words]) =>
    words === undefined
      ? []
      : {
          kind: 'review' as const,
          key: `review:${request.number}/${cause}`,
          message: `pull request #${request.number} ${words} (${request.url})`,
          clear: `${REMEDIES[cause] ?? 'fix that'} at ${request.url}`,
        },
  );
}

function lackOfApproval(
  { head }: PullRequest,
  review: Review,
  { ownCommit, approvals = 0 }: ReviewRules,
): string | undefined {
  const { approvers, staleApprovers, requiredApprovals = 0 } = review;
  const isOthers = head !== ownCommit;
  const wanted = Math.max(requiredApprovals, approvals, isOthers || staleApprovers.length > 0 ? 1 : 0);
  if (approvers.length >= wanted) return undefined;
  const need = `needs ${plural(wanted - approvers.length, approvers.length > 0 ? 'more approval' : 'approval')}`;
  if (staleApprovers.length > 0)
    return `${need}, since ${listed('its head is not the one approved by', staleApprovers)}`;
  return isOthers ? `${need}, since others have pushed to it` : need;
}

function whyUnmergeable({ base }: PullRequest, review: Review, isExplained: boolean): string | undefined {
  return {
    mergeable: undefined,
    draft: 'is a draft',
    outdated: `conflicts with ${base}, or is behind it`,
    // A server says no more than this of a missing approval or check.
    blocked: isExplained ? undefined : `cannot be merged: ${review.blockedBy ?? 'its branch is protected'}`,
    unknown: isExplained ? undefined : 'is being checked for conflicts',
  }[review.mergeability];
}

function listed(lead: string, names: readonly string[]): string | undefined {
  const shown = [...new Set(names)].sort().map((name) => shorten(name, MAX_NAME_LENGTH));
  return names.length === 0 ? undefined : `${lead} ${few(shown, ', ')}`;
}
