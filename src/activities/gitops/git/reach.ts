import { commitFiles } from '../../../adapters/files/commit.js';
import type { Branch, FileEdit } from '../../../adapters/git/branch.js';
import type { ObjectRef } from '../../../plan/model.js';
import { withBuilder } from '../../../repository/builder.js';
import { effectOf } from '../../../repository/effect.js';
import { loadTree } from '../../../repository/tree.js';
import { UsageError } from '../../../protocol/errors.js';
import type { VersionHolder } from '../../../rules/git/version-edit.js';

export interface ReachQuery {
  /** `via.git.file`, with `version` written in. */
  edit: FileEdit;
  version: string;
  holder: VersionHolder;
  release: ObjectRef;
  /** The `spec.path` of the live Kustomizations that apply the holder: its own first, and the cluster's root last. */
  appliedFrom: string[];
  url: string;
  env: NodeJS.ProcessEnv;
}

/** What a commit would change. */
export interface Reach {
  /** This cluster's release would not get the version. The file and field are those that win, if they were found. */
  overriddenAt?: { file?: string; field?: string };
  /** The other Helm releases of this cluster whose chart version changes. */
  releases: ObjectRef[];
  /** The entry folders of other clusters and overlays whose output changes. */
  elsewhere: string[];
  /** What could not be built, in sentences without a full stop. */
  unchecked: string[];
}

/** Builds a fetched commit with and without an edit, and compares. Throws if the file needs kustomize, and there is none. */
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
