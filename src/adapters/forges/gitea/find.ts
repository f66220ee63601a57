import type { Api } from '../api.js';
import { listOf } from '../fields.js';
import { encodePath } from '../location.js';
import * as answers from './answers.js';

/** How many of everybody's requests are looked through, before only those of the first one's author are. */
const MAX_RECENT = 200;

/**
 * Gitea's list has no filter by head. Its look-up by base and head has, but gives only the oldest request. So that one
 * says whether there is any, and how far back the list must be read.
 */
export async function findPulls(api: Api, path: string, branch: string, base: string): Promise<answers.Pull[]> {
  const first = await api.getOptional(
    `${path}/pulls/${encodeURIComponent(base)}/${encodePath(branch)}`,
    answers.pull,
    [404],
  );
  if (!first) {
    // A repository that is hidden from the token is a 404 too.
    await api.get(path, answers.repository);
    return [];
  }
  const found = new Map([[first.number, first]]);
  const readBackToFirst = async (filter: Record<string, string>, limit: number): Promise<boolean> => {
    const query = new URLSearchParams({ state: 'all', base_branch: base, ...filter });
    let count = 0;
    for await (const page of api.pages(`${path}/pulls?${query.toString()}`, listOf(answers.pull))) {
      for (const pull of page) found.set(pull.number, pull);
      if (page.some(({ number }) => number <= first.number)) return true;
      if ((count += page.length) >= limit) return false;
    }
    return true;
  };
  if (!(await readBackToFirst({}, MAX_RECENT))) await readBackToFirst({ poster: first.user?.login ?? '' }, Infinity);
  return [...found.values()].filter(
    (pull) => pull.head.label === branch && pull.base.label === base && pull.head.repo_id === pull.base.repo_id,
  );
}
