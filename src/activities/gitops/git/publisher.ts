import { Context } from '@temporalio/activity';
import type { Branch, Head } from '../../../adapters/git/branch.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import type { GitTarget } from '../../../plan/model.js';
import { isExact } from '../../../plan/version-range.js';
import { TidegateError, TransientError } from '../../../protocol/errors.js';
import type { HopUnit } from '../../../protocol/steps/release.js';
import { shorten } from '../../../protocol/text.js';
import { judgeDeclared } from '../../../rules/flux/helm-release.js';
import { findVersion, type VersionQuery, type VersionSpot } from '../../../rules/git/version-edit.js';
import { changedByOthers, type PublishedBy, type Publisher, type PublishOptions } from '../publisher.js';
import { onBranch } from '../repository.js';

const MAX_PUSHES = 10;
/** Refused pushes on a branch that has not moved. These are not conflicts, so few are retried. */
const MAX_REFUSALS = 3;
const PAUSE_MS = 500;

/** Publishes a version as one commit on a branch. */
export class GitPublisher implements Publisher {
  constructor(
    private readonly cluster: Api,
    private readonly env: NodeJS.ProcessEnv,
    private readonly git: GitTarget,
    private readonly versionOwner: VersionQuery['holder'],
  ) {}

  check({ from, to = from }: { from?: string; to?: string }): Promise<void> {
    return this.onBranch(async (branch) => {
      const head = await branch.head();
      const spot = this.versionIn(head);
      if (from && to && !isExact(spot.value)) this.requirePinned(spot, { from, to });
      await branch.requireWritable(head);
    });
  }

  isPublished(unit: HopUnit): Promise<boolean> {
    return this.onBranch(async (branch) => this.isCommitted(unit, this.versionIn(await branch.head())));
  }

  publish(unit: HopUnit, options: PublishOptions): Promise<PublishedBy> {
    return this.onBranch((branch) => this.commitAndPush(branch, unit, options));
  }

  private async commitAndPush(branch: Branch, unit: HopUnit, options: PublishOptions): Promise<PublishedBy> {
    const trailer = `Tidegate-Attempt: ${options.key}`;
    const isRetried = Context.current().info.attempt > 1;
    const refused: Head[] = [];
    while (refused.length < MAX_PUSHES) {
      const head = await branch.head();
      const spot = this.versionIn(head);
      // A push whose answer was lost may have landed, and may even have been reverted since.
      const hasLanded = (isRetried || refused.length > 0) && (await branch.mentions(trailer));
      if (this.isCommitted(unit, spot)) {
        if (!hasLanded) return 'others';
        return refused.length > 0 ? 'us' : 'earlier-try';
      }
      if (hasLanded) throw changedByOthers(`${spot.field} in ${this.git.file} is back at ${spot.value}`, unit);

      const commit = await branch.commit(head, spot.replacedBy(unit.hop.version), commitMessage(unit, trailer));
      await options.beforePublish();
      const failure = await branch.push(head, commit);
      if (!failure) return 'us';
      refused.push(head);
      if (refused.filter((it) => it.commit === head.commit).length >= MAX_REFUSALS) throw failure;
      await Context.current().sleep(PAUSE_MS * (1 + Math.random()));
    }
    throw new TransientError(`${branch.title} has moved before each of ${MAX_PUSHES} pushes`);
  }

  private isCommitted(unit: HopUnit, spot: VersionSpot): boolean {
    const hop = { from: unit.from ?? '', to: unit.hop.version };
    this.requirePinned(spot, hop);
    const verdict = judgeDeclared(spot.value, hop);
    if (verdict === 'changed') throw changedByOthers(`${spot.field} in ${this.git.file} is ${spot.value}`, unit);
    return verdict === 'there';
  }

  /** Throws unless the version in Git is exact, or a range that ends before the hop. */
  private requirePinned(spot: VersionSpot, hop: { from: string; to: string }): void {
    const verdict = judgeDeclared(spot.value, hop);
    const place = `${spot.field} in ${this.git.file}`;
    const pin = `commit the deployed version, ${hop.from}, there`;
    // The value is not quoted, since `field` may point at a secret.
    if (verdict === 'unreadable')
      throw new TidegateError(`${place} is not a version; ${pin}, or correct via.git.field`);
    if (verdict !== 'open') return;
    const range = `${place} is the range ${shorten(spot.value, 80)}`;
    throw new TidegateError(`${range}, which Flux follows by itself, past any gate; ${pin}`);
  }

  private versionIn({ content }: Head): VersionSpot {
    return findVersion(content, { file: this.git.file, field: this.git.field, holder: this.versionOwner });
  }

  private onBranch<T>(work: (branch: Branch) => Promise<T>): Promise<T> {
    return onBranch({ cluster: this.cluster, env: this.env }, this.git, work);
  }
}

function commitMessage({ ref, step, from, hop }: HopUnit, trailer: string): string {
  const { namespace, name } = step.release;
  const subject = `Upgrade ${namespace}/${name} from ${from} to ${hop.version}`;
  return `${subject}\n\nTidegate-Plan: ${ref.plan}\nTidegate-Step: ${step.name}\n${trailer}\n`;
}
