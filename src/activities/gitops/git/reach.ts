import { commitFiles } from '../../../adapters/files/commit.js';
import type { Branch } from '../../../adapters/git/branch.js';
import { withBuilder } from '../../../repository/builder.js';
import { type EditQuery, effectOf } from '../../../repository/effect.js';
import { loadTree } from '../../../repository/tree.js';
import { UsageError } from '../../../protocol/errors.js';
import type { Reach } from '../../../rules/git/reach.js';

export interface ReachQuery extends EditQuery {
  url: string;
  env: NodeJS.ProcessEnv;
}

/** Builds a fetched commit with and without an edit, and compares. */
export async function reachOf(branch: Branch, commit: string, query: ReachQuery): Promise<Reach> {
  try {
    const tree = await loadTree(await commitFiles(branch, commit));
    return await withBuilder(query.env, (builder) => effectOf(builder, { tree, url: query.url }, query));
  } catch (error) {
    // The repository is past a limit.
    if (!(error instanceof UsageError)) throw error;
    return { releases: [], elsewhere: [], unchecked: [error.message.replace(/\. [^.]*\.$/, '')] };
  }
}
