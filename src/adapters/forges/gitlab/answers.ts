import { z } from 'zod';
import type { Dialect } from '../api.js';
import { commitId, listOf, optionalText, webPage } from '../fields.js';
import type { PullRequest } from '../forge.js';

const PAGE_SIZE = 100;
export const DEVELOPER = 30;

export const GITLAB: Dialect = {
  name: 'GitLab',
  rights: 'the scope api, and a role that may merge into the branch',
  pageSize: PAGE_SIZE,
  pageSizeParameter: 'per_page',
  // A full page that has not changed keeps its ETag, and so its old headers, when another comes after it.
  hasNextPage: ({ length, headers }) => length >= PAGE_SIZE || Boolean(headers['x-next-page']),
};

export const user = z.object({ id: z.int(), username: z.string() });
export type User = z.infer<typeof user>;

const time = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text));

export const token = z.object({ scopes: z.array(z.string()) });

export const member = z.object({ access_level: z.int() });

/** The settings are left out for a token that may only read a public project. */
export const project = z.object({
  path_with_namespace: z.string(),
  archived: z.boolean().optional(),
  merge_requests_access_level: optionalText,
  merge_method: optionalText,
  squash_option: optionalText,
  only_allow_merge_if_pipeline_succeeds: z.boolean().nullish(),
  merge_pipelines_enabled: z.boolean().nullish(),
  merge_trains_enabled: z.boolean().nullish(),
});
export type Project = z.infer<typeof project>;

export const branch = z.object({ protected: z.boolean(), can_push: z.boolean(), developers_can_merge: z.boolean() });

export const protectedBranches = z.array(
  z.object({
    merge_access_levels: listOf(
      z.object({ user_id: z.int().nullish(), group_id: z.int().nullish(), member_role_id: z.int().nullish() }),
    ),
  }),
);

export const listedRequest = z.object({
  iid: z.int(),
  web_url: webPage,
  state: z.enum(['opened', 'locked', 'closed', 'merged']),
  description: optionalText,
  sha: commitId.nullable(),
  source_branch: z.string(),
  target_branch: z.string(),
  source_project_id: z.int().nullable(),
  target_project_id: z.int(),
  merge_user: user.nullish(),
  closed_by: user.nullish(),
});

const pipeline = z.object({ id: z.int(), sha: commitId, ref: optionalText, status: z.string() });
export type Pipeline = z.infer<typeof pipeline>;

export const request = listedRequest.extend({
  draft: z.boolean(),
  has_conflicts: z.boolean(),
  detailed_merge_status: z.string(),
  head_pipeline: pipeline.nullish(),
  user: z.object({ can_merge: z.boolean() }).optional(),
});
export type Request = z.infer<typeof request>;

export const approvals = z.object({
  /** Only in the paid editions. */
  approvals_required: z.int().nullish(),
  /** `approved_at` is only in recent versions. */
  approved_by: listOf(z.object({ user, approved_at: time.nullish() })),
});

export const versions = z.array(z.object({ id: z.int(), head_commit_sha: optionalText, created_at: time }));

export const notes = z.array(z.object({ system: z.boolean(), body: optionalText, author: user, created_at: time }));

export const reviewers = z.array(z.object({ user, state: z.string() }));

const status = z.object({
  id: z.int(),
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean().nullish(),
  pipeline_id: z.int().nullish(),
});
export type Status = z.infer<typeof status>;
export const statuses = z.array(status);

export const commit = z.object({ parent_ids: z.array(z.string()) });

export function requestOf(answer: z.infer<typeof listedRequest>): PullRequest {
  // A request is locked while it is being merged.
  const state = answer.state === 'opened' || answer.state === 'locked' ? 'open' : answer.state;
  return {
    number: answer.iid,
    url: answer.web_url,
    state,
    head: answer.sha ?? '',
    base: answer.target_branch,
    body: answer.description,
    endedBy: { open: undefined, merged: answer.merge_user, closed: answer.closed_by }[state]?.username,
  };
}

/** The project sets how history is joined, and a merge chooses only whether to squash. The default comes first. */
export function mergeMethodsOf({ merge_method, squash_option }: Project): ('merge' | 'squash' | 'rebase')[] {
  const plain = merge_method === 'ff' ? 'rebase' : 'merge';
  if (squash_option === 'always') return ['squash'];
  if (squash_option === 'never') return [plain];
  return squash_option === 'default_on' ? ['squash', plain] : [plain, 'squash'];
}
