import type { WorkerSettings } from '../activities/dependencies.js';
import type { Plan, Route } from '../plan/model.js';
import type { ProposeRequest } from '../protocol/steps/release.js';

const DIRECT: Route = { path: 'direct', stopsBy: 'chart', exclude: [], finishMinor: false, acceptMissingMinors: true };

/** The preview of one hop, as the text of its pull request. It has no diff, since a repository has more readers than a cluster. */
export function hopDescriber(worker: WorkerSettings): (request: ProposeRequest) => Promise<string> {
  return async ({ ref, step, hop, from }) => {
    const [{ previewPlan }, { pullRequestText }] = await Promise.all([
      import('../preview/index.js'),
      import('../report/pull-request.js'),
    ]);
    const route: Route = { ...DIRECT, pinned: step.release.route.pinned && [hop], pinnedFrom: from };
    const steps = [{ ...step, release: { ...step.release, version: hop.version, digest: undefined, route } }];
    const plan: Plan = { name: ref.plan, context: ref.context, digest: '', schedule: step.schedule, steps };
    const now = new Date();
    const pace = { from: now.getTime(), hopMs: step.release.timeoutMs, nodeMs: 0 };
    return pullRequestText(await previewPlan(plan, { ...worker, ...pace, diff: false }), now);
  };
}
