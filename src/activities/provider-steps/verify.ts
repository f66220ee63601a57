import { Context } from '@temporalio/activity';
import { formatDuration } from '../../protocol/duration.js';
import { TidegateError, TransientError, UnknownOutcome } from '../../protocol/errors.js';
import { MAX_OBSTACLES, type Obstacle } from '../../protocol/reasons.js';
import { type ProviderUnit, upgradeIn } from '../../protocol/steps/provider.js';
import { few } from '../../protocol/text.js';
import { ofWholeCluster } from '../../rules/health/cluster.js';
import { unhealthy } from '../../rules/health/obstacles.js';
import type { Dependencies } from '../dependencies.js';
import { CachedClusterView } from '../health/cluster-view.js';
import { awaitRecovery, POLL_MS } from '../health/verdicts.js';
import { ObservedUpgrade, subjectOf } from './upgrade.js';

/** Waits until the cluster proves the version, and the provider has nothing more under way. */
export async function verifyUpgrade(
  deps: Dependencies,
  { unit, operation }: { unit: ProviderUnit; operation?: string },
): Promise<void> {
  const { timeoutMs } = upgradeIn(unit.step);
  const deadline = Context.current().info.scheduledTimestampMs + timeoutMs;
  const upgrade = new ObservedUpgrade(deps, unit);

  async function ofProvider(): Promise<Obstacle[]> {
    const state = await upgrade.state(operation);
    if (state.state === 'failed') throw new TidegateError(state.message);
    return 'message' in state ? [unhealthy('provider', state.message)] : [];
  }

  // The API server may be away from the start, so only the last look asks which cluster this is.
  const cluster = deps.clusters.get(unit.ref.context);
  await cluster.watching(Context.current().cancellationSignal, async (watchSession) => {
    const cache = new CachedClusterView(watchSession);
    async function ofCluster(): Promise<Obstacle[]> {
      const { lacks } = await upgrade.subject.observe(cache, cluster, false);
      return lacks.length > 0 ? lacks : (await upgrade.proof()).lacks;
    }
    for (;;) {
      const lacks = [
        ...(await ofProvider().catch(asLack('provider', (cause) => `The provider cannot be asked: ${cause}`))),
        ...(await ofCluster().catch(asLack('apiserver/', () => 'The API server is away'))),
      ];
      if (lacks.length === 0) return;
      if (Date.now() >= deadline) throw notProved(timeoutMs, lacks);
      deps.reports.report(unit, 'verify', lacks.slice(0, MAX_OBSTACLES));
      await watchSession.changed(Math.min(POLL_MS, deadline - Date.now()));
    }
  });
}

/** For `.catch`: an outage is normal here, and is waited out. */
function asLack(subject: string, describe: (cause: string) => string): (error: unknown) => Obstacle[] {
  return (error) => {
    if (error instanceof TransientError) return [unhealthy(subject, describe(error.message))];
    throw error;
  };
}

function notProved(timeoutMs: number, lacks: Obstacle[]): TidegateError {
  const found = few(
    lacks.map(({ message }) => message),
    '; ',
  );
  return new UnknownOutcome(
    `not proved within ${formatDuration(timeoutMs)} (timeout): ${found}. See whether the provider is still at work, then retry.`,
  );
}

/** Under the strategy `affected`, all that was healthy before the step must be so again. */
export function recoverCluster(deps: Dependencies, unit: ProviderUnit): Promise<string | undefined> {
  deps.reports.report(unit, 'recover');
  const subject = subjectOf(unit.step);
  const step = { ...unit.step, health: ofWholeCluster(unit.step.health) };
  const judged = { ...unit, step, waived: [...unit.waived, ...unit.baseline.unhealthy] };
  return awaitRecovery(deps, judged, async (cache, cluster) => (await subject.observe(cache, cluster, false)).lacks);
}
