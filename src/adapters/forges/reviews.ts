import type { Review } from './forge.js';

export type Check = Review['checks'][number];
export type Mergeability = Pick<Review, 'mergeability' | 'blockedBy'>;
export type Reviewers = Pick<Review, 'approvers' | 'staleApprovers' | 'changesRequestedBy'>;

/** A review that approves or requests changes, or did until it was dismissed. A comment is none. */
export interface Verdict {
  reviewer: string;
  state: 'approved' | 'changes-requested' | 'dismissed';
  isOfHead: boolean;
}

const WORST_FIRST: Check['state'][] = ['failed', 'pending', 'passed'];

/** Of the items with one key, that with the highest id: forges number reviews and checks as they come. */
export function latestOf<T extends { id: number }>(items: T[], keyOf: (item: T) => string): T[] {
  return [...new Map(items.toSorted((a, b) => a.id - b.id).map((item) => [keyOf(item), item])).values()];
}

/** From each reviewer's latest verdict. */
export function reviewersOf(verdicts: Verdict[]): Reviewers {
  const those = (test: (verdict: Verdict) => boolean): string[] =>
    verdicts
      .filter(test)
      .map(({ reviewer }) => reviewer)
      .sort();
  return {
    approvers: those(({ state, isOfHead }) => state === 'approved' && isOfHead),
    staleApprovers: those(({ state, isOfHead }) => state === 'approved' && !isOfHead),
    changesRequestedBy: those(({ state }) => state === 'changes-requested'),
  };
}

/** One check for each name, in the worst state that any source gives it, and in an order that no poll changes. */
export function distinctChecks(checks: Check[]): Check[] {
  const worstLast = checks.toSorted((a, b) => WORST_FIRST.indexOf(b.state) - WORST_FIRST.indexOf(a.state));
  return [...new Map(worstLast.map((check) => [check.name, check])).values()].sort((a, b) =>
    a.name < b.name ? -1 : 1,
  );
}

export function blocked(blockedBy: string): Mergeability {
  return { mergeability: 'blocked', blockedBy };
}
