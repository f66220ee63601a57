import type { z } from 'zod';
import type { Api } from '../api.js';
import type { PullRequest, Review } from '../forge.js';
import { type Reviewers, reviewersOf, type Verdict } from '../reviews.js';
import * as answers from './answers.js';

const APPROVAL_NOTE = 'approved this merge request';

/** An approval names no commit, and may outlast a push. It is of the head only if it came after the head did. */
export async function approvalsOf(
  api: Api,
  project: string,
  { number, head }: PullRequest,
): Promise<Reviewers & Pick<Review, 'requiredApprovals'>> {
  const path = `${project}/merge_requests/${number}`;
  const { approved_by: approvals, approvals_required } = await api.get(`${path}/approvals`, answers.approvals);
  const since = approvals.length > 0 ? headSince(await api.list(`${path}/versions`, answers.versions), head) : Infinity;
  const notes = approvals.some(({ approved_at }) => !approved_at) ? await api.list(`${path}/notes`, answers.notes) : [];
  const notedAt = ({ id }: answers.User): number =>
    Math.max(
      ...notes.flatMap((it) => (it.system && it.body === APPROVAL_NOTE && it.author.id === id ? it.created_at : [])),
    );
  const verdicts = new Map<number, Verdict>();
  for (const { user, approved_at } of approvals) {
    const isOfHead = (approved_at ?? notedAt(user)) > since;
    verdicts.set(user.id, { reviewer: user.username, state: 'approved', isOfHead });
  }
  for (const { user, state } of await api.list(`${path}/reviewers`, answers.reviewers)) {
    if (state === 'requested_changes')
      verdicts.set(user.id, { reviewer: user.username, state: 'changes-requested', isOfHead: false });
  }
  for (const id of verdicts.keys()) {
    if (((await accessLevelOf(api, project, id)) ?? 0) < answers.DEVELOPER) verdicts.delete(id);
  }
  return { ...reviewersOf([...verdicts.values()]), requiredApprovals: approvals_required ?? undefined };
}

/** Since when the head has been the head without a break; never, if the newest version is of another commit. */
export function headSince(versions: z.infer<typeof answers.versions>, head: string): number {
  let since = Infinity;
  for (const { head_commit_sha, created_at } of versions.toSorted((a, b) => b.id - a.id)) {
    if (head_commit_sha !== head) break;
    since = created_at;
  }
  return since;
}

/** With what groups grant; undefined for someone who is no member. */
export async function accessLevelOf(api: Api, project: string, userId: number): Promise<number | undefined> {
  return (await api.getOptional(`${project}/members/all/${userId}`, answers.member, [404]))?.access_level;
}
