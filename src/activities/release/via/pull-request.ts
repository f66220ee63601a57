import type { HopPullRequest, ProposeRequest } from '../../../protocol/steps/release.js';
import type { RunRef } from '../../../protocol/units.js';
import type { Dependencies } from '../../dependencies.js';
import { Proposal, withdraw } from '../../gitops/publishers.js';
import { openVia } from './open.js';

export interface WithdrawRequest {
  ref: RunRef;
  pullRequest: HopPullRequest;
  /** A sentence for the request's readers. */
  why: string;
}

/** Opens the next hop's pull request, or finds it, or brings it up to date. */
export async function proposeHop(deps: Dependencies, request: ProposeRequest): Promise<HopPullRequest | undefined> {
  const { file } = await openVia(deps, request);
  return Proposal.ensure(file, request, async () => (await deps.describeHop?.(request)) ?? '');
}

export async function withdrawHop(deps: Dependencies, { ref, pullRequest, why }: WithdrawRequest): Promise<void> {
  await withdraw({ cluster: await deps.clusters.forRun(ref), env: deps.env, policy: deps.policy }, pullRequest, why);
}
