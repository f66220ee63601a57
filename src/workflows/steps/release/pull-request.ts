import { uuid4 } from '@temporalio/workflow';
import type { GitTarget, Step } from '../../../plan/model.js';
import type { HopPullRequest, ProposeRequest, ReleasePin, ReleasePrecheck } from '../../../protocol/steps/release.js';
import { boundedRetry } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import type { DriverTasks, RunContext } from '../../plan/driver.js';
import type { ReleaseProgress } from './state.js';

// A step has at most one pull request: that of its next hop, from when the hop is next until it is done.

/** The next hop's. */
export function pullRequestOf({ pin, pullRequest, proposed }: ReleaseProgress): HopPullRequest | undefined {
  return proposed !== undefined && proposed === pin?.hops[0]?.version ? pullRequest : undefined;
}

/** `step` may be of another kind, between an edit and its pin. */
export function pullRequestTasks(run: RunContext, progress: ReleaseProgress, step: Step | undefined): DriverTasks {
  const { pin, pullRequest: known, proposed, active } = progress;
  if (!step || !pin || active.length > 0) return {};
  const [hop, from] = [pin.hops[0], pin.from];
  const git = step.kind === 'release' ? step.release.via?.git : undefined;
  if (known && !isFor(known, pin, git))
    return { cleanUp: async () => closePullRequest(run, progress, "This is no longer the plan's next hop.") };
  if (step.kind !== 'release' || !git?.pullRequest || !hop || proposed === hop.version) return {};
  return { beforeNext: () => propose(run, progress, { ref: run.ref, step, hop, from, known }) };
}

async function propose(
  run: RunContext,
  progress: ReleaseProgress,
  request: Omit<ProposeRequest, 'key'>,
): Promise<void> {
  const { version } = request.hop;
  const key = (progress.proposalKey ??= uuid4());
  const found = await boundedRetry(`Open the pull request for ${version}`).proposeHop({ ...request, key });
  if (found && found.url !== request.known?.url) {
    const detail = `pull request #${found.number} is open for ${version}: ${found.url}`;
    run.record({ event: 'proposed', step: progress.name, detail });
  }
  progress.pullRequest = found;
  progress.proposed = version;
  progress.proposalKey = undefined;
}

function isFor(known: HopPullRequest, { from, hops }: ReleasePin, git: GitTarget | undefined): boolean {
  if (!git?.pullRequest || known.from !== from || known.version !== hops[0]?.version) return false;
  return (['url', 'branch', 'file', 'field'] as const).every((key) => known.git[key] === git[key]);
}

/** Takes in what a precheck has found in Git. */
export function noteGit(
  run: RunContext,
  progress: ReleaseProgress,
  { isPullRequestStale, published }: ReleasePrecheck,
): void {
  const version = progress.pin?.hops[0]?.version;
  if (isPullRequestStale) progress.proposed = undefined;
  // After a failed hop, the commit that is found is as a rule the step's own.
  const isOwn = progress.noticed === undefined && progress.unfinished === version;
  if (published === undefined || published === progress.noticed || isOwn) return;
  progress.noticed = published;
  // So that the hop is awaited even if the step is pinned again once it has been deployed.
  progress.unfinished = version;
  run.record({ event: 'noticed', step: progress.name, detail: published });
}

/** An open request would let anyone merge a hop that no run awaits. Undefined if there is none. */
export function closePullRequest(run: RunContext, progress: ReleaseProgress, why: string): Promise<void> | undefined {
  const { pullRequest } = progress;
  if (!pullRequest) return undefined;
  return boundedRetry(`Close pull request #${pullRequest.number}`)
    .withdrawHop({ ref: run.ref, pullRequest, why })
    .catch((error: unknown) => {
      run.note(`${progress.name}: ${pullRequest.url} may still be open (${rootFailure(error).message}); close it`);
    })
    .then(() => forgetPullRequest(progress));
}

export function forgetPullRequest(progress: ReleaseProgress): void {
  progress.pullRequest = progress.proposed = undefined;
}
