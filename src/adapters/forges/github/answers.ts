import { z } from 'zod';
import type { Dialect } from '../api.js';
import { commitId, listOf, optionalText, webPage } from '../fields.js';
import type { PullRequest } from '../forge.js';

const PAGE_SIZE = 100;

export const GITHUB: Dialect = {
  name: 'GitHub',
  rights:
    'write access, and the scope repo; or to write Contents and Pull requests, and to read Commit statuses and Checks',
  headers: { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' },
  pageSize: PAGE_SIZE,
  pageSizeParameter: 'per_page',
  // A full page that has not changed keeps its ETag, and so its old Link, when another comes after it.
  hasNextPage: ({ length, headers }) => length >= PAGE_SIZE || /rel="next"/.test(headers.link ?? ''),
};

export const user = z.object({ login: z.string() });
const enabled = z.object({ enabled: z.boolean().optional() }).optional();

export const repository = z.object({
  full_name: z.string(),
  archived: z.boolean(),
  has_pull_requests: z.boolean().optional(),
  /** Those of the account, whatever the token is limited to. An app has no account, and none of them. */
  permissions: z.object({ admin: z.boolean(), push: z.boolean(), pull: z.boolean() }).optional(),
  allow_merge_commit: z.boolean().optional(),
  allow_squash_merge: z.boolean().optional(),
  allow_rebase_merge: z.boolean().optional(),
});
export type Repository = z.infer<typeof repository>;

const requiredChecks = z.object({
  enforcement_level: z.string().optional(),
  strict: z.boolean().optional(),
  contexts: listOf(z.string()),
  checks: listOf(z.object({ context: z.string(), app_id: z.int().nullish() })),
});

export const branch = z.object({
  commit: z.object({ sha: commitId }),
  protected: z.boolean(),
  protection: z
    .object({ enabled: z.boolean().optional(), required_status_checks: requiredChecks.optional() })
    .optional(),
});
export type Branch = z.infer<typeof branch>;

/** Classic protection in full, which only administrators may read. */
export const protection = z.object({
  enforce_admins: enabled,
  required_status_checks: requiredChecks.optional(),
  required_pull_request_reviews: z
    .object({
      required_approving_review_count: z.int().optional(),
      require_last_push_approval: z.boolean().optional(),
      bypass_pull_request_allowances: z.record(z.string(), z.unknown()).optional(),
    })
    .optional(),
  required_linear_history: enabled,
  required_conversation_resolution: enabled,
  required_signatures: enabled,
  lock_branch: enabled,
});

/** What GraphQL tells anyone of classic protection. A field that the token may not read is null, with an error. */
export const graph = z.object({
  errors: listOf(z.object({ type: optionalText })),
  data: z
    .object({
      repository: z
        .object({
          mergeQueue: z.object({ id: z.string() }).nullable(),
          pullRequest: z.object({ reviewDecision: optionalText }).nullish(),
          ref: z
            .object({
              refUpdateRule: z
                .object({
                  requiredApprovingReviewCount: z.int().nullable(),
                  requiredStatusCheckContexts: listOf(z.string().nullable()),
                  requiresLinearHistory: z.boolean(),
                  viewerCanPush: z.boolean(),
                })
                .nullable(),
            })
            .nullable(),
        })
        .nullable(),
    })
    .nullish(),
});

const rule = z.object({
  type: z.string(),
  ruleset_id: z.int().optional(),
  parameters: z
    .object({
      allowed_merge_methods: z.array(z.string()).optional(),
      required_approving_review_count: z.int().optional(),
      require_code_owner_review: z.boolean().optional(),
      require_last_push_approval: z.boolean().optional(),
      required_review_thread_resolution: z.boolean().optional(),
      required_reviewers: z.array(z.unknown()).optional(),
      required_status_checks: listOf(z.object({ context: z.string(), integration_id: z.int().nullish() })),
      strict_required_status_checks_policy: z.boolean().optional(),
    })
    .optional(),
});
export type Rule = z.infer<typeof rule>;
export const rules = z.array(rule);

export const ruleset = z.object({ current_user_can_bypass: z.string().optional() });

/** A deleted fork is null. */
const side = z.object({ ref: z.string(), sha: commitId, repo: z.object({ id: z.int() }).nullable() });

export const listedPulls = z.array(z.object({ number: z.int(), head: side, base: side }));

export const pull = z.object({
  number: z.int(),
  html_url: webPage,
  state: z.enum(['open', 'closed']),
  body: optionalText,
  draft: z.boolean().optional(),
  merged: z.boolean(),
  merged_by: user.nullable(),
  mergeable: z.boolean().nullable(),
  mergeable_state: z.string(),
  head: side,
  base: side,
});
export type Pull = z.infer<typeof pull>;

export const reviews = z.array(
  z.object({ id: z.int(), user: user.nullable(), state: z.string(), commit_id: optionalText }),
);

export const permission = z.object({ permission: z.string() });

export const statuses = z
  .object({ statuses: z.array(z.object({ id: z.int(), context: z.string(), state: z.string() })) })
  .transform((combined) => combined.statuses);

const checkRun = z.object({
  id: z.int(),
  name: z.string(),
  status: z.string(),
  conclusion: optionalText,
  app: z.object({ id: z.int() }).nullish(),
});
export type CheckRun = z.infer<typeof checkRun>;
export const checkRuns = z.object({ check_runs: z.array(checkRun) }).transform(({ check_runs }) => check_runs);

export const comparison = z.object({ behind_by: z.int() });

export const mergeResult = z.object({ merged: z.boolean(), message: optionalText });

export const issue = z.object({ closed_by: user.nullish() });

export function requestOf({ number, html_url, state, merged, merged_by, head, base, body }: Pull): PullRequest {
  return {
    number,
    url: html_url,
    state: merged ? 'merged' : state,
    head: head.sha,
    base: base.ref,
    body,
    endedBy: merged_by?.login,
  };
}

export function isReadOnly({ permissions }: Repository): boolean {
  return permissions?.pull === true && !permissions.push;
}
