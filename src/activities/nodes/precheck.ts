import type { NodesPrecheck, NodesPrecheckRequest } from '../../protocol/steps/nodes.js';
import { misfitNote } from '../../rules/drain/forecast.js';
import type { ClusterView } from '../../rules/health/facts.js';
import { precheckOf } from '../../rules/nodes/precheck.js';
import { rolloutOf, unpackNodeSet } from '../../rules/nodes/progress.js';
import { SkewPolicy } from '../../rules/nodes/skew.js';
import type { Dependencies } from '../dependencies.js';
import { Checks, precheck } from '../health/verdicts.js';
import { workerHost } from './own-hosts.js';

/** The greatest cache age for a precheck. It can be lax, since every claim checks again on fresher caches. */
const FRESH_ENOUGH_MS = 5000;

type Answer = Omit<NodesPrecheck, 'digest'>;

export async function precheckNodes(deps: Dependencies, request: NodesPrecheckRequest): Promise<NodesPrecheck> {
  const { ref, step, pin, inFlight, excluded, waived, only, retried, known } = request;
  const rollout = rolloutOf(ref, step, pin);
  const nodeSet = unpackNodeSet(await deps.nodeSets.get(ref, pin));
  const hosts = [...(pin.hosts ?? []), ...(request.alone ?? []), workerHost(deps.env)];
  const checks = new Checks(deps, ref, step);
  function withMisfits(view: ClusterView, answer: Answer): Answer {
    const node = view.node(answer.next ?? '');
    return { ...answer, misfits: node && misfitNote(view, { node, step, waived }, Date.now()) };
  }
  return precheck<Answer>(deps, request, {
    async look(cache, cluster) {
      const apiServer = SkewPolicy.appliesTo(rollout) ? await cluster.recentServerVersion() : undefined;
      const failingChecks = await checks.failing();
      const situation = {
        nodeSet,
        hosts,
        inFlight,
        excluded,
        waived,
        only,
        retried,
        apiServer,
        failingChecks,
        now: Date.now(),
      };
      const answer = await cache.evaluate((view) => withMisfits(view, precheckOf(view, rollout, situation)));
      const passes = answer.counts.pending === 0 || (known === undefined && answer.offers.length > 0);
      if (!passes) return answer;
      await cache.watchSession.ensureFresh(FRESH_ENOUGH_MS);
      return cache.evaluate((view) => withMisfits(view, precheckOf(view, rollout, situation)));
    },
    blind(obstacle) {
      const counts = { done: 0, ignored: 0, pending: Math.max(1, pin.total - inFlight.length - excluded.length) };
      return { isBlind: true, obstacles: [obstacle], offers: [], counts, ignored: [], slots: rollout.slots };
    },
  });
}
