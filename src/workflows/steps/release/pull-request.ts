import type { ReleaseStep } from '../../../plan/model.js';
import type { HopPullRequest, ReleasePrecheck } from '../../../protocol/steps/release.js';
import { boundedRetry } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import type { RunContext } from '../../plan/driver.js';
import type { ReleaseProgress } from './state.js';

// A step has at most one pull request: that of its next hop, from when the hop is next until it is done.

/** The next hop's. */
export function pullRequestOf({ pin, pullRequest, proposed }: ReleaseProgress): HopPullRequest | undefined {
  return proposed !== undefined && proposed === pin?.hops[0]?.version ? pullRequest : undefined;
}

/** Undefined while the step has the pull request that it should have. */
export function pullRequestTask(
  run: RunContext,
  progress: ReleaseProgress,
  step: ReleaseStep,
): (() => Promise<void>) | undefined {
  const { pin, pullRequest: known, pullRequests: serial = 0, proposed } = progress;
  const hop = pin?.hops[0];
  if (!step.release.via?.git.pullRequest)
    return known && (async () => closePullRequest(run, progress, 'The plan no longer asks for pull requests.'));
  if (!pin || !hop || proposed === hop.version) return undefined;
  return async () => {
    const request = { ref: run.ref, step, hop, from: pin.from, known, serial };
    const found = await boundedRetry(`Open the pull request for ${hop.version}`).proposeHop(request);
    if (found?.url !== known?.url) {
      forgetPullRequest(progress);
      const detail = `pull request #${found?.number} is open for ${hop.version}: ${found?.url}`;
      if (found) run.record({ event: 'proposed', step: progress.name, detail });
    }
    progress.pullRequest = found;
    progress.proposed = hop.version;
  };
}

/** Takes in what a precheck has found in Git. */
export function noteGit(run: RunContext, progress: ReleaseProgress, found: ReleasePrecheck): void {
  const version = progress.pin?.hops[0]?.version;
  if (found.isPullRequestStale) progress.proposed = undefined;
  // After a failed hop, the commit that is found is as a rule the step's own.
  if (found.published === undefined || found.published === progress.noticed || version === progress.unfinished) return;
  progress.noticed = found.published;
  run.record({ event: 'noticed', step: progress.name, detail: found.published });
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
  if (progress.pullRequest) progress.pullRequests = (progress.pullRequests ?? 0) + 1;
  progress.pullRequest = progress.proposed = undefined;
}
