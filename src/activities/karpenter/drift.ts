import { isDeepStrictEqual } from 'node:util';
import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import type { Use } from '../../plan/policy/model.js';
import { TransientError } from '../../protocol/errors.js';
import type { RunRef, Unit } from '../../protocol/units.js';
import { type DriftSettings, HOLD_ANNOTATION, holding, nodePoolsOf, releasing } from '../../rules/nodes/karpenter.js';
import { minorsBehind } from '../../rules/nodes/version.js';
import type { Dependencies } from '../dependencies.js';
import { allNodes } from '../nodes/pin.js';
import { NODE_POOLS, type NodePool } from './resources.js';

/** Karpenter replaces drifted nodes outside any window, so a NodePool's drift is held by a budget while a plan does that. */
export interface DriftActivities {
  /** Returns the NodePools of the selected nodes, which it has held. */
  holdDrift: (request: { unit: Unit; selectors: string[] }) => Promise<string[]>;
  /** Unless the plan's work on them `isDone`, pools with nodes behind the API server, or its target, stay held. Returns those. */
  releaseDrift: (request: { ref: RunRef; isDone: boolean; movingTo?: string }) => Promise<string[]>;
}

export function driftActivities(deps: Dependencies): DriftActivities {
  return {
    async holdDrift({ unit: { ref }, selectors }) {
      deps.policy.require(
        ...selectors.map((selector): Use => ({ key: 'nodes', value: { selector, karpenter: true } })),
      );
      const cluster = await deps.clusters.forRun(ref);
      const names = nodePoolsOf(await allNodes(cluster), selectors);
      for (const name of names) {
        const pool = await cluster.get(NODE_POOLS, { name });
        if (pool) await update(cluster, pool, holding(settingsOf(pool), ref.plan));
      }
      return names;
    },

    async releaseDrift({ ref, isDone, movingTo }) {
      const cluster = await deps.clusters.forRun(ref);
      const apiServer = movingTo ?? (await cluster.serverVersion());
      const behind = (await allNodes(cluster)).filter(
        (node) => !isDone && minorsBehind(node.kubeletVersion, apiServer) > 0,
      );
      const kept = [];
      for (const pool of (await cluster.list(NODE_POOLS).catch(tolerate(404))) ?? []) {
        const [name, settings] = [pool.metadata?.name ?? '', settingsOf(pool)];
        if (!settings.holders.includes(ref.plan)) continue;
        if (nodePoolsOf(behind, ['']).includes(name)) kept.push(name);
        else await update(cluster, pool, releasing(settings, ref.plan));
      }
      return kept;
    },
  };
}

function settingsOf({ metadata, spec }: NodePool): DriftSettings {
  const holders = metadata?.annotations?.[HOLD_ANNOTATION]?.split(',') ?? [];
  return { holders, budgets: spec?.disruption?.budgets ?? [] };
}

async function update(api: Api, pool: NodePool, wanted: DriftSettings): Promise<void> {
  if (isDeepStrictEqual(settingsOf(pool), wanted)) return;
  const { name = '', resourceVersion } = pool.metadata ?? {};
  const metadata = { resourceVersion, annotations: { [HOLD_ANNOTATION]: wanted.holders.join() || null } };
  const disruption = { budgets: wanted.budgets };
  const written = await api.patch(NODE_POOLS, { name }, { metadata, spec: { disruption } }).catch(tolerate(409));
  if (!written) throw new TransientError(`NodePool ${name} changed while we wrote to it.`);
}
