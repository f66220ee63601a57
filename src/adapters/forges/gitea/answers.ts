import { z } from 'zod';
import type { Dialect } from '../api.js';
import { commitId, listOf, optionalText, webPage } from '../fields.js';
import type { PullRequest } from '../forge.js';

const PAGE_SIZE = 50;

export const GITEA: Dialect = {
  name: 'Gitea or Forgejo',
  rights: 'the scopes write:repository, write:issue and read:user, and an account with write access',
  pageSize: PAGE_SIZE,
  pageSizeParameter: 'limit',
  // Some lists have no Link, a server may have shorter pages, and others' pending reviews are counted but not shown.
  hasNextPage: ({ number, length, headers }) => length > 0 || number * PAGE_SIZE < Number(headers['x-total-count']),
};

export const user = z.object({ login: z.string() });

export const version = z.object({ version: z.string() });

export const repository = z.object({
  full_name: z.string(),
  archived: z.boolean(),
  has_pull_requests: z.boolean(),
  permissions: z.object({ push: z.boolean() }).optional(),
  allow_merge_commits: z.boolean(),
  allow_squash_merge: z.boolean(),
  allow_rebase: z.boolean(),
  allow_rebase_explicit: z.boolean(),
  allow_fast_forward_only_merge: z.boolean().optional(),
  default_merge_style: optionalText,
});

export const branch = z.object({
  required_approvals: z.int(),
  enable_status_check: z.boolean(),
  status_check_contexts: listOf(z.string()),
  user_can_push: z.boolean(),
  user_can_merge: z.boolean(),
  /** Told only to the repository's administrators, who alone may read that rule. */
  effective_branch_protection_name: optionalText,
});
export type Branch = z.infer<typeof branch>;

export const protection = z.object({ block_on_outdated_branch: z.boolean(), unprotected_file_patterns: optionalText });

/** `label` keeps the name of a branch that has been deleted, and `ref` does not. */
const side = z.object({ label: z.string(), repo_id: z.int(), sha: commitId.or(z.literal('')) });

export const pull = z.object({
  number: z.int(),
  html_url: webPage,
  state: z.enum(['open', 'closed']),
  body: optionalText,
  user: user.nullish(),
  draft: z.boolean().optional(),
  mergeable: z.boolean(),
  merged: z.boolean(),
  merged_by: user.nullish(),
  merge_base: optionalText,
  head: side,
  base: side,
});
export type Pull = z.infer<typeof pull>;

export const reviews = listOf(
  z.object({
    id: z.int(),
    user: user.nullish(),
    state: z.string(),
    commit_id: optionalText,
    official: z.boolean(),
    dismissed: z.boolean(),
  }),
);

export const statuses = z
  .object({ statuses: listOf(z.object({ id: z.int(), context: z.string(), status: z.string() })) })
  .transform((combined) => combined.statuses);

export const timeline = listOf(z.object({ type: z.string(), user: user.nullish() }).nullable());

export const changedFiles = listOf(z.object({ filename: z.string() }));

/** A folder's is a list. */
export const blobId = z.union([z.object({ sha: z.string() }).transform(({ sha }) => sha), z.array(z.unknown())]);

export function requestOf({ number, html_url, state, merged, merged_by, head, base, body }: Pull): PullRequest {
  return {
    number,
    url: html_url,
    state: merged ? 'merged' : state,
    head: head.sha,
    base: base.label,
    body,
    endedBy: merged_by?.login,
  };
}

/** The values of `Do` that a repository allows, its default first. */
export function mergeStylesOf(settings: z.infer<typeof repository>): string[] {
  const styles = Object.entries({
    merge: settings.allow_merge_commits,
    squash: settings.allow_squash_merge,
    rebase: settings.allow_rebase,
    'rebase-merge': settings.allow_rebase_explicit,
  }).flatMap(([style, isAllowed]) => (isAllowed ? [style] : []));
  const preferred = styles.filter((style) => style === settings.default_merge_style);
  // It fails once the base has moved, so it is the last choice even where it is the default.
  const fastForward = settings.allow_fast_forward_only_merge ? ['fast-forward-only'] : [];
  return [...new Set([...preferred, ...styles, ...fastForward])];
}
