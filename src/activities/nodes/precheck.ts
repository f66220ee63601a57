import type { NodeSurvey, NodeSurveyRequest } from '../../protocol/units.js';
import { rolloutOf, unpackRoster } from '../../rules/nodes/progress.js';
import { SkewPolicy } from '../../rules/nodes/skew.js';
import { surveyOf } from '../../rules/nodes/precheck.js';
import type { Dependencies } from '../dependencies.js';
import { Checks, survey } from '../health/verdicts.js';
import { rosterOf } from '../plan-link.js';
import { workerHost } from './own-hosts.js';

/** Every claim judges again on fresher mirrors, so the gate may go by older ones and spare the API server. */
const FRESH_ENOUGH_MS = 5000;

export async function surveyNodes(deps: Dependencies, request: NodeSurveyRequest): Promise<NodeSurvey> {
  const { ref, step, pin, inFlight, excluded, waived, only, retried, known } = request;
  const rollout = rolloutOf(ref, step, pin);
  const roster = unpackRoster(await rosterOf(ref, pin));
  const hosts = [...(pin.hosts ?? []), workerHost(deps.env)];
  const checks = new Checks(deps, ref, step);
  return survey<Omit<NodeSurvey, 'digest'>>(deps, request, {
    async look(sight, cluster) {
      const apiServer = SkewPolicy.appliesTo(rollout) ? await cluster.recentServerVersion() : undefined;
      const failingChecks = await checks.failing();
      const situation = {
        roster,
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
      const answer = await sight.look((view) => surveyOf(view, rollout, situation));
      const passes = answer.counts.pending === 0 || (known === undefined && answer.offers.length > 0);
      if (!passes) return answer;
      await sight.lookout.confirm(FRESH_ENOUGH_MS);
      return sight.look((view) => surveyOf(view, rollout, situation));
    },
    blind(obstacle) {
      const counts = { done: 0, ignored: 0, pending: Math.max(1, pin.total - inFlight.length - excluded.length) };
      return { isBlind: true, obstacles: [obstacle], offers: [], counts, ignored: [], slots: rollout.slots };
    },
  });
}
