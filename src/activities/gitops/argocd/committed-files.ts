import { LRUCache } from 'lru-cache';
import type { Branch } from '../../../adapters/git/branch.js';
import { repositoryKey } from '../../../plan/git-remote.js';
import type { GitTarget } from '../../../plan/model.js';
import { TidegateError, TransientError } from '../../../protocol/errors.js';
import { type GitHost, onBranch } from '../repository.js';

const MAX_CACHED_BYTES = 16 * 2 ** 20;
const REFUSAL_TTL_MS = 30_000;

/** By repository, commit and path. A commit never changes, so only a refusal expires. */
const cache = new LRUCache<string, { content?: Buffer; refusal?: TidegateError }>({
  maxSize: MAX_CACHED_BYTES,
  sizeCalculation: ({ content }, key) => key.length + (content?.length ?? 0),
});

/** The files of a step's repository, at the commits that Argo CD names. */
export class CommittedFiles {
  constructor(
    private readonly host: GitHost,
    readonly git: GitTarget,
  ) {}

  /**
   * Whether a source may be this repository, which Argo CD often knows by another address. Only this one is ever
   * asked, so a namesake's commit is merely not found.
   */
  mayBe(repoURL: string): boolean {
    const [theirs, ours] = [repoURL, this.git.url].map((url) => repositoryKey(url).split('/').at(-1));
    return theirs === ours;
  }

  /** Undefined for a file that the commit lacks. At most one fetch. */
  async read(commit: string, paths: readonly string[]): Promise<(Buffer | undefined)[]> {
    const keyOf = (path: string): string => JSON.stringify([this.git.url, this.git.credentials, commit, path]);
    const found = new Map(paths.map((path) => [path, cache.get(keyOf(path))]));
    const lacking = paths.filter((path) => !found.get(path));
    if (lacking.length > 0) {
      await this.at(commit, async (branch) => {
        for (const path of lacking) found.set(path, { content: (await branch.read(commit, path))?.content });
      }).catch((refusal: unknown) => {
        if (!(refusal instanceof TidegateError) || refusal instanceof TransientError) throw refusal;
        for (const path of lacking) found.set(path, found.get(path) ?? { refusal });
      });
      for (const path of lacking)
        cache.set(keyOf(path), found.get(path), { ttl: found.get(path)?.refusal && REFUSAL_TTL_MS });
    }
    return paths.map((path) => {
      const { content, refusal } = found.get(path) ?? {};
      if (refusal) throw refusal;
      return content;
    });
  }

  at<T>(commit: string, work: (branch: Branch) => Promise<T>): Promise<T> {
    return onBranch(this.host, this.git, async (branch) => {
      await branch.fetch(commit);
      return work(branch);
    });
  }

  /** The step's file, at the head of its branch. */
  head(): Promise<Buffer> {
    return onBranch(this.host, this.git, async (branch) => (await branch.head()).content);
  }
}

/** For `.catch`: turns an error of ours that will not pass into undefined. */
export function unlessTransient(error: unknown): undefined {
  if (error instanceof TidegateError && !(error instanceof TransientError)) return undefined;
  throw error;
}
