import { blocked, type Mergeability } from '../reviews.js';
import type { Project, Request } from './answers.js';

const BEING_COMPUTED = ['unchecked', 'checking', 'preparing', 'approvals_syncing', 'not_open'];
const BLOCKS = new Map([
  ['not_approved', 'it lacks an approval that a rule requires'],
  ['requested_changes', 'a reviewer has requested changes'],
  ['ci_must_pass', 'its pipeline must succeed'],
  ['ci_still_running', 'its pipeline is still running'],
  ['status_checks_must_pass', 'its external status checks must pass'],
  ['discussions_not_resolved', 'it has unresolved threads'],
  ['merge_request_blocked', 'another merge request must be merged first'],
  ['merge_time', 'it is set to be merged only after a certain time'],
  ['commits_status', 'its branch is gone, or has no commits'],
  ['jira_association_missing', 'its title or description must name a Jira issue'],
  ['security_policy_violations', 'it violates a security policy'],
  ['title_regex', "its title does not match the project's pattern"],
  ['locked_paths', 'someone has locked a path that it changes'],
  ['locked_lfs_files', 'someone has locked a file that it changes'],
]);

/** A merge by the API goes past the train. A train runs only with pipelines of merged results. */
export function trainOf({ merge_trains_enabled, merge_pipelines_enabled }: Project): string | undefined {
  if (!merge_trains_enabled || merge_pipelines_enabled === false) return undefined;
  return 'the project has merge trains, which could merge after the window has closed; add it to the train by hand';
}

export function mergeabilityOf(request: Request, project: Project): Mergeability {
  const { detailed_merge_status: status } = request;
  if (request.draft) return { mergeability: 'draft' };
  if (request.state !== 'opened' || BEING_COMPUTED.includes(status)) return { mergeability: 'unknown' };
  // The status names only the first obstacle, and a conflict is best mended before anyone approves.
  const conflicts = request.has_conflicts && status !== 'commits_status';
  if (conflicts || status === 'conflict' || status === 'need_rebase') return { mergeability: 'outdated' };
  const train = trainOf(project);
  if (train) return blocked(train);
  if (request.user?.can_merge === false)
    return blocked(`the token's account may not merge into ${request.target_branch}`);
  if (status === 'mergeable') return { mergeability: 'mergeable' };
  return blocked(BLOCKS.get(status) ?? `GitLab gives its status as ${status}`);
}
