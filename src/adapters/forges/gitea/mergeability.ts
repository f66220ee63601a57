import { LRUCache } from 'lru-cache';
import { setTimeout } from 'node:timers/promises';
import type { Api } from '../api.js';
import type { PullRequest } from '../forge.js';
import { encodePath } from '../location.js';
import { blocked, type Mergeability } from '../reviews.js';
import * as answers from './answers.js';

/** How long a request that may conflict is given to turn mergeable. */
const CHECK_PAUSES_MS = [500, 1000, 1500, 3000, 4000];
const MAX_FILES = 10;

/** Only administrators can read that a base wants its requests up to date. Others learn it from a refused merge. */
const refusedAsBehind = new LRUCache<string, true>({ max: 500 });
/** So that a conflict is waited out once, and not at every poll. */
const conflicts = new LRUCache<string, true>({ max: 500 });

export function noteRefusal({ url, head }: PullRequest, words: string): void {
  if (/behind the base branch/i.test(words)) refusedAsBehind.set(`${url} ${head}`, true);
}

/** Gitea's `mergeable` is false alike for a draft, a conflict, and a check for conflicts that has yet to end. */
export async function mergeabilityOf(
  api: Api,
  path: string,
  request: PullRequest,
  base: answers.Branch,
): Promise<Mergeability> {
  for (let attempt = 0; ; attempt++) {
    const pull = await api.get(`${path}/pulls/${request.number}`, answers.pull);
    if (pull.state !== 'open' || pull.head.sha !== request.head) return { mergeability: 'unknown' };
    if (pull.draft) return { mergeability: 'draft' };
    if (!base.user_can_merge) return blocked(`the token's account may not merge into ${request.base}`);
    const isBehind = pull.merge_base !== pull.base.sha;
    if (pull.mergeable) {
      return { mergeability: isBehind && (await mustBeUpToDate(api, path, request, base)) ? 'outdated' : 'mergeable' };
    }
    if (!isBehind || !(await mayConflict(api, path, pull))) return { mergeability: 'unknown' };
    const key = `${request.url} ${request.head} ${pull.base.sha}`;
    if (attempt === CHECK_PAUSES_MS.length) conflicts.set(key, true);
    if (conflicts.has(key)) return { mergeability: 'outdated' };
    await setTimeout(CHECK_PAUSES_MS[attempt]);
  }
}

async function mustBeUpToDate(api: Api, path: string, request: PullRequest, base: answers.Branch): Promise<boolean> {
  if (answers.mergeStylesOf(await api.get(path, answers.repository))[0] === 'fast-forward-only') return true;
  const rule = encodeURIComponent(base.effective_branch_protection_name);
  const protection = rule ? await api.getOptional(`${path}/branch_protections/${rule}`, answers.protection) : undefined;
  return protection?.block_on_outdated_branch ?? refusedAsBehind.has(`${request.url} ${request.head}`);
}

/** Whether the base has changed one of the request's files. */
async function mayConflict(api: Api, path: string, pull: answers.Pull): Promise<boolean> {
  const files = await api.get(`${path}/pulls/${pull.number}/files?limit=${MAX_FILES}`, answers.changedFiles);
  if (files.length >= MAX_FILES) return true;
  for (const { filename } of files) {
    const blobAt = (commit: string): Promise<unknown> =>
      api.getOptional(`${path}/contents/${encodePath(filename)}?ref=${encodeURIComponent(commit)}`, answers.blobId);
    if ((await blobAt(pull.merge_base)) !== (await blobAt(pull.base.sha))) return true;
  }
  return false;
}
