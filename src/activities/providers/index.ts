import { clusterApiUses, eksUse } from '../../plan/policy/uses.js';
import { type ProviderStep, upgradeIn } from '../../protocol/steps/provider.js';
import type { RunRef } from '../../protocol/units.js';
import type { Dependencies } from '../dependencies.js';
import { clusterApiProvider } from './cluster-api.js';
import { eksProvider } from './eks.js';
import type { Provider } from './provider.js';

/** Undefined for a command or a Job, which can be started but not asked. */
export function providerOf(
  deps: Dependencies,
  { ref, step }: { ref: RunRef; step: ProviderStep },
  signal?: AbortSignal,
): Provider | undefined {
  const { provider: target, version } = upgradeIn(step);
  const selector = step.kind === 'nodePool' ? step.nodePool.selector : undefined;
  const request = { deps, cluster: deps.clusters.get(ref.context), version, selector, signal };
  switch (target.kind) {
    case 'eks':
      deps.policy.require(eksUse(target));
      return eksProvider({ ...request, target });
    case 'clusterApi':
      deps.policy.require(...clusterApiUses(target));
      return clusterApiProvider({ ...request, target });
    case 'command':
    case 'job':
      return undefined;
  }
}
