import { Context } from '@temporalio/activity';
import type { Branch, Head } from '../../../adapters/git/branch.js';
import { remoteOf } from '../../../plan/git-remote.js';
import { TidegateError, TransientError } from '../../../protocol/errors.js';
import type { HopUnit } from '../../../protocol/steps/release.js';
import { changedByOthers, type Move, type PublishedBy, type Publisher, type PublishOptions } from '../publisher.js';
import { stalePin, type Standing } from '../publisher.js';
import { mayPush } from './forge-access.js';
import { describePublished, type VersionFile } from './version-file.js';

const MAX_PUSHES = 10;
/** Refused pushes on a branch that has not moved. These are not conflicts, so few are retried. */
const MAX_REFUSALS = 3;
const PAUSE_MS = 500;

/** Publishes a version as one commit on a branch. */
export class PushPublisher implements Publisher {
  constructor(private readonly file: VersionFile) {}

  check(hop: { from?: string; to?: string }): Promise<string[]> {
    const { host, git } = this.file;
    return this.file.onBranch(async (branch) => {
      const head = await branch.head();
      await this.file.requireEditable(head, hop);
      await branch.requireWritable(head);
      if (!remoteOf(git.url) || git.ignoresProtection) return [];
      const isAllowed = await mayPush(host, git, branch);
      if (isAllowed === false) {
        throw new TidegateError(
          `${branch.title} is protected against the worker's pushes; add via.git.pullRequest, or if this file is exempt, set that to false`,
        );
      }
      return isAllowed
        ? []
        : [`whether ${branch.title} is protected could not be asked, and shows only at the first push`];
    });
  }

  async observe(next: Move): Promise<Standing> {
    const position = await this.file.onBranch((branch) => this.file.positionAtTip(branch, next));
    const published = position.isPublished ? describePublished(position, next) : undefined;
    return { obstacles: [], failure: position.failure, published };
  }

  publish(unit: HopUnit, options: PublishOptions): Promise<PublishedBy> {
    return this.file.onBranch((branch) => this.commitAndPush(branch, unit, options));
  }

  private async commitAndPush(
    branch: Branch,
    unit: HopUnit,
    { key, preflight, permit }: PublishOptions,
  ): Promise<PublishedBy> {
    const trailers = { Plan: unit.ref.plan, Step: unit.step.name, Attempt: key };
    const isRetried = Context.current().info.attempt > 1;
    const refused: Head[] = [];
    while (refused.length < MAX_PUSHES) {
      const head = await branch.head();
      const { place, isPublished, failure } = this.file.positionIn(head, unit);
      if (failure !== undefined) throw stalePin(failure);
      // A push whose answer was lost may have landed, and may even have been reverted since.
      const hasLanded = (isRetried || refused.length > 0) && (await branch.mentions(`Tidegate-Attempt: ${key}`));
      if (isPublished) {
        if (!hasLanded) return 'others';
        return refused.length > 0 ? 'us' : 'earlier-try';
      }
      if (hasLanded) throw changedByOthers(`${place} is back at ${unit.from}`, unit);

      const commit = await this.file.commit(branch, head, unit, trailers);
      await preflight();
      await permit();
      const refusal = await branch.push(head, commit);
      if (!refusal) return 'us';
      refused.push(head);
      if (refused.filter((it) => it.commit === head.commit).length >= MAX_REFUSALS) throw refusal;
      await Context.current().sleep(PAUSE_MS * (1 + Math.random()));
    }
    throw new TransientError(`${branch.title} has moved before each of ${MAX_PUSHES} pushes`);
  }
}
