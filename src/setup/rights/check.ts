import type { Api } from '../../adapters/kubernetes/api.js';
import type { Clusters } from '../../adapters/kubernetes/clusters.js';
import type { Plan } from '../../plan/model.js';
import { failure, type Finding } from '../finding.js';
import type { Need, Right } from './need.js';
import { needsOfPlan } from './needs.js';

const REVIEWS = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SelfSubjectAccessReview',
  plural: 'selfsubjectaccessreviews',
  namespaced: false,
};
const NAMED = 6;

/** Asks the API server what our account may do: for this plan, or else for the usual one. */
export async function checkRights(api: Api, clusters: Clusters, plan: Plan | undefined): Promise<Finding[]> {
  const findings = (await needsOfPlan(api, plan)).map(async (need) =>
    need.context === undefined
      ? checkNeed(api, need)
      : Promise.resolve(need.context)
          .then((context) => checkNeed(clusters.get(context), need))
          .catch((error: unknown) => failure('rbac', error)),
  );
  return [...(await Promise.all(findings)), ...uncheckedIn(plan)];
}

function uncheckedIn(plan: Plan | undefined): Finding[] {
  const steps = plan?.steps ?? [];
  const releases = steps.flatMap((step) => (step.kind === 'release' ? [step.release] : []));
  const unchecked = Object.entries({
    "Flux's and Argo CD's objects": !plan,
    'the objects that charts create': !plan || releases.length > 0,
    'the Secrets and ConfigMaps of values and chart repositories': releases.some(
      (it) => it.credentials ?? it.via ?? it.valuesFrom[0],
    ),
    'what checks, silences and notifications read':
      plan?.notify?.[0] ?? steps.some((it) => it.health.checks[0] ?? it.silence),
    'pushes and pull requests': releases.some(({ via }) => via),
  }).flatMap(([what, applies]) => (applies ? [what] : []));
  if (unchecked.length === 0) return [];
  const remedy = plan
    ? "For charts and Git, run this with the worker's credentials: tidegate preview FILE"
    : 'For what a plan needs: tidegate doctor FILE';
  return [{ name: 'rbac', status: 'skipped', message: `not checked: ${unchecked.join('; ')}`, remedy }];
}

async function checkNeed(api: Api, { purpose, rights: wanted, grant, ifOptional }: Need): Promise<Finding> {
  const answers = await Promise.all(wanted.map((right) => isAllowed(api, right)));
  const lacking = [
    ...new Set(wanted.flatMap(({ verb, resource }, index) => (answers[index] ? [] : `${verb} ${resource}`))),
  ];
  if (lacking.length === 0) return { name: 'rbac', status: 'ok', message: `may ${purpose}` };
  const more = lacking.length > NAMED + 1 ? [`and ${lacking.splice(NAMED).length} more`] : [];
  return {
    name: 'rbac',
    status: ifOptional ? 'warning' : 'failed',
    message: `may not ${purpose}: it lacks ${[...lacking, ...more].join(', ')}`,
    remedy: ifOptional ?? `Grant that to the worker's account (in the chart, ${grant}).`,
  };
}

async function isAllowed(api: Api, { verb, resource: written, namespace, name }: Right): Promise<boolean> {
  const [, resource, group, subresource] = /^(\w+)(?:\.([\w.]+))?(?:\/(\w+))?$/.exec(written) ?? [];
  const spec = written.startsWith('/')
    ? { nonResourceAttributes: { verb, path: written } }
    : { resourceAttributes: { verb, resource, group, subresource, namespace, name } };
  const review = await api.create<{ kind?: string; status?: { allowed?: boolean } }>(REVIEWS, { spec });
  return review.status?.allowed === true;
}
