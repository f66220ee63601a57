import { Context } from '@temporalio/activity';
import type { Forge, PullRequest } from '../../../adapters/forges/forge.js';
import type { Branch } from '../../../adapters/git/branch.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { HopPullRequest, HopUnit } from '../../../protocol/steps/release.js';
import { reviewObstacles } from '../../../rules/git/review.js';
import { describeObstacles } from '../../../rules/health/obstacles.js';
import { requeue } from '../../unit-ending.js';
import { type Move, type PublishedBy, type Publisher, type PublishOptions } from '../publisher.js';
import { stalePin, type Standing } from '../publisher.js';
import { openForge } from './forge-access.js';
import { BRANCH_PREFIX, deleteBranch, requireOwnRequest } from './proposal.js';
import { describePublished, type Position, type VersionFile } from './version-file.js';

/** For what a server is about to finish: a merge, or its search for conflicts. */
const MAX_TRIES = 4;
const PAUSE_MS = 2000;

type Next = Move & Pick<HopUnit, 'pullRequest'>;

/** A hop's pull request, and the version on its base. */
interface Seen {
  request?: PullRequest;
  position: Position & { commit: string };
}

/** Publishes a version by merging the pull request that was opened for it. */
export class MergePublisher implements Publisher {
  /** The last head of others that was found to hold the hop's version. */
  private checkedHead?: string;
  /** The base's commit with which the request's state has gone on disagreeing. */
  private disagreesAt?: string;

  constructor(private readonly file: VersionFile) {}

  check(hop: { from?: string; to?: string }): Promise<string[]> {
    return this.withForge(async (branch, forge) => {
      const head = await branch.head();
      await this.file.requireEditable(head, hop);
      await branch.requireWritable(head, `${BRANCH_PREFIX}access-check`);
      await forge.requireAccess(branch.name, this.file.git.pullRequest?.mergeMethod);
      return [];
    });
  }

  observe(next: Next): Promise<Standing> {
    return this.withForge(async (branch, forge) =>
      this.judge(branch, forge, next, await this.read(branch, forge, next)),
    );
  }

  publish(unit: HopUnit, { preflight, permit }: PublishOptions): Promise<PublishedBy> {
    return this.withForge(async (branch, forge) => {
      // The preflight comes before the look that the merge goes by, since it takes time.
      if (!(await this.read(branch, forge, unit)).position.isPublished) await preflight();
      for (let refusals = 0; ; refusals++) {
        const seen = await this.read(branch, forge, unit);
        const publishedBy = await this.settle(branch, forge, unit, seen);
        if (publishedBy) return publishedBy;
        const { request, known } = await this.requireMergeable(branch, forge, unit, seen);
        const refusal = await forge.merge(request, this.file.git.pullRequest?.mergeMethod, permit);
        if (refusal === undefined) {
          await deleteBranch(branch, known, { ...request, state: 'merged' });
          return 'us';
        }
        if (refusals === MAX_TRIES - 1)
          throw new TidegateError(`${titleOf(request)} cannot be merged: ${refusal}; fix that, then retry`);
        await Context.current().sleep(PAUSE_MS);
      }
    });
  }

  /** A server moves the base and marks a request as merged in two steps, so it is given a moment to agree with itself. */
  private async read(branch: Branch, forge: Forge, next: Next): Promise<Seen> {
    for (let looks = 1; ; looks++) {
      const request = next.pullRequest && (await forge.read(next.pullRequest.number));
      const position = await this.file.positionAtTip(branch, next);
      const isMidway = request?.state === (position.isPublished ? 'open' : 'merged') && position.failure === undefined;
      if (!isMidway || looks === MAX_TRIES || this.disagreesAt === position.commit) {
        if (isMidway) this.disagreesAt = position.commit;
        return { request, position };
      }
      await Context.current().sleep(PAUSE_MS);
    }
  }

  private async judge(branch: Branch, forge: Forge, next: Next, { request, position }: Seen): Promise<Standing> {
    const { pullRequest: known } = next;
    if (position.failure !== undefined) return { obstacles: [], failure: position.failure };
    if (position.isPublished) {
      const merged = request?.state === 'merged' && `${titleOf(request)} was merged by ${request.endedBy ?? 'someone'}`;
      return {
        obstacles: [],
        published: merged ? `${merged}, so that hop is only awaited` : describePublished(position, next),
      };
    }
    if (!request || !known) return { obstacles: [], isPullRequestStale: true };
    const failure = await this.faultIn(branch, next, request, position);
    if (failure !== undefined) return { obstacles: [], failure };
    const review = await forge.review(request);
    const approvals = this.file.git.pullRequest?.approvals;
    const canUpdate = request.head === known.commit && known.parent !== position.commit;
    return {
      obstacles: reviewObstacles(request, review, { ownCommit: known.commit, approvals }),
      isPullRequestStale: (review.mergeability === 'outdated' && canUpdate) || undefined,
    };
  }

  /** What people have done to a request that keeps it from being this hop's. */
  private async faultIn(
    branch: Branch,
    next: Next,
    request: PullRequest,
    { place }: Position,
  ): Promise<string | undefined> {
    const by = request.endedBy === undefined ? '' : ` by ${request.endedBy}`;
    if (request.state === 'closed')
      return `${titleOf(request)} was closed${by}; reopen it and retry, or skip the step, or abort and run the plan again for a new one`;
    if (request.state === 'merged')
      return `${titleOf(request)} was merged${by}, but ${place} is at ${next.from}: someone has reverted it; retry to open a new one`;
    if (request.base !== branch.name)
      return `${titleOf(request)} now leads to ${request.base}; set its base back to ${branch.name}, then retry`;
    if ([next.pullRequest?.commit, this.checkedHead].includes(request.head)) return undefined;
    const commit = await branch.fetch(`refs/heads/${next.pullRequest?.branch}`);
    const found = await branch.read(commit, this.file.git.file);
    if (!found || !this.file.positionIn({ commit, ...found }, next).isPublished)
      return `${titleOf(request)} no longer sets ${place} to ${next.hop.version}; restore that, then retry`;
    this.checkedHead = commit;
    return undefined;
  }

  /** Who has published the version, if anyone has. A request that is then of no use is closed. */
  private async settle(
    branch: Branch,
    forge: Forge,
    unit: HopUnit,
    { request, position }: Seen,
  ): Promise<PublishedBy | undefined> {
    if (!position.isPublished) return undefined;
    if (!request || !unit.pullRequest) return 'others';
    await requireOwnRequest(this.file.host, forge, unit.pullRequest, request);
    if (request.state === 'open')
      await forge.close(request.number, `Closed by Tidegate. ${unit.hop.version} is on ${branch.name} already.`);
    await deleteBranch(branch, unit.pullRequest, request);
    if (request.state !== 'merged' || Context.current().info.attempt === 1) return 'others';
    const account = await forge.account();
    return account === undefined || account === request.endedBy ? 'earlier-try' : 'others';
  }

  /** The head that is judged here is the head that is merged. */
  private async requireMergeable(
    branch: Branch,
    forge: Forge,
    unit: HopUnit,
    seen: Seen,
  ): Promise<{ request: PullRequest; known: HopPullRequest }> {
    const { failure, obstacles } = await this.judge(branch, forge, unit, seen);
    if (failure !== undefined) throw stalePin(failure);
    if (!seen.request || !unit.pullRequest) requeue('its pull request has yet to be opened');
    if (obstacles.length > 0) requeue(describeObstacles(obstacles));
    const { request, position } = seen;
    await requireOwnRequest(this.file.host, forge, unit.pullRequest, request);
    if (this.file.host.policy.file) {
      // The input's word that the head is our own commit is not taken, so the head's content is read.
      const unproven = { ...unit, pullRequest: { ...unit.pullRequest, commit: undefined } };
      const fault = await this.faultIn(branch, unproven, request, position);
      if (fault !== undefined) throw stalePin(fault);
    }
    return { request, known: unit.pullRequest };
  }

  private withForge<T>(work: (branch: Branch, forge: Forge) => Promise<T>): Promise<T> {
    const { host, git } = this.file;
    return this.file.onBranch(async (branch) => work(branch, await openForge(host, git, branch)));
  }
}

function titleOf({ number, url }: PullRequest): string {
  return `pull request #${number} (${url})`;
}
