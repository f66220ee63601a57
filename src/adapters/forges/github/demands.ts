export type Method = 'merge' | 'squash' | 'rebase';

export const METHODS: Method[] = ['merge', 'squash', 'rebase'];

/** What a branch's classic protection, or one rule of a ruleset, demands. A branch demands the sum of them. */
export interface Demand {
  approvals?: number;
  /** With `appId`, only that app's run counts. */
  checks?: { name: string; appId?: number }[];
  isUpToDate?: boolean;
  forbiddenMethods?: Method[];
  /** Why Tidegate does not merge, even if GitHub would let it. */
  blockedBy?: string;
  /** Whether GitHub may waive it for this token. */
  isBypassed?: boolean;
  /** Whether the token may push; `unknown` if the server does not make that certain. */
  push: 'allowed' | 'refused' | 'unknown';
}

export function hasQueue(branch: string): string {
  return `${branch} has a merge queue, which could merge after the window has closed; queue it by hand`;
}

/** GitHub works out `mergeable_state` for the token that asks, so it cannot be trusted with a rule that this may bypass. */
export function mayBypass(rule: string): string {
  return `the token may bypass ${rule}, which Tidegate cannot check; use a token that may not, or merge by hand`;
}
