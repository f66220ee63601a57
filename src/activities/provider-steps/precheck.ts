import type { Obstacle } from '../../protocol/reasons.js';
import type { ProviderPrecheck, ProviderPrecheckRequest } from '../../protocol/steps/provider.js';
import { clusterTroubles, ofWholeCluster } from '../../rules/health/cluster.js';
import type { Dependencies } from '../dependencies.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { Checks, precheck } from '../health/verdicts.js';
import { ObservedUpgrade } from './upgrade.js';

const MAX_BASELINE = 200;

/** To watch an upgrade that needs no request disrupts nothing, so nothing holds that. */
export function precheckProvider(deps: Dependencies, request: ProviderPrecheckRequest): Promise<ProviderPrecheck> {
  const { ref, step, karpenter, known } = request;
  const upgrade = new ObservedUpgrade(deps, request);
  const checks = new Checks(deps, ref, step);
  return precheck<Omit<ProviderPrecheck, 'digest'>>(deps, request, {
    blind: (obstacle) => ({ obstacles: [obstacle] }),
    async look(cache, cluster) {
      const state = await upgrade.state();
      const proof =
        state.state === 'upgrading' ? undefined : await upgrade.subject.observe(cache, cluster, known === undefined);
      if (!proof || !upgrade.needsRequest(state, proof))
        return { obstacles: [], baseline: { unhealthy: [], karpenter } };
      const failing = await checks.failing();
      const { troubles, unhealthy } = await cache.evaluateFresh(
        (view) => ({
          troubles: [...upgrade.subject.obstacles(view), ...clusterTroubles(view, step.health)],
          unhealthy: step.health.strategy === 'affected' ? clusterTroubles(view, ofWholeCluster(step.health)) : [],
        }),
        known === undefined ? FRESH_MS : Infinity,
      );
      // Only a fresh precheck starts a unit. In a watch the baseline would wake the plan for what holds nothing.
      const keys = known === undefined ? unhealthy.slice(0, MAX_BASELINE).map(({ key }) => key) : [];
      const busy = state.state === 'busy' ? [busyProvider('lock:provider', state.message)] : [];
      return { obstacles: [...busy, ...troubles, ...failing], baseline: { unhealthy: keys, karpenter } };
    },
  });
}

export function busyProvider(key: string, message: string): Obstacle {
  return { kind: 'lock', key, message, clear: 'wait for it; Tidegate tries again by itself' };
}
