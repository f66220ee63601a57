import type { Api } from '../adapters/kubernetes/api.js';
import type { Plan, Step } from '../plan/model.js';
import { actionsOf } from '../plan/steps/index.js';
import { usesKarpenter } from '../protocol/steps/provider.js';
import type { Finding } from './finding.js';

const REVIEWS = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SelfSubjectAccessReview',
  plural: 'selfsubjectaccessreviews',
  namespaced: false,
};
const DEFAULT_JOB_NAMESPACE = 'kube-system';
const NAMED = 6;

/** `resource` is written as for `kubectl auth can-i`: `jobs.batch`, `pods/eviction`, `/metrics`. No namespace means all. */
interface Right {
  verb: string;
  resource: string;
  namespace?: string;
}

/** What one part of the work needs, and the value of the chart that grants it. */
interface Need {
  purpose: string;
  rights: Right[];
  grant: string;
  /** For a need that the work may not have, or can do without: the remedy of its warning. */
  ifOptional?: string;
}

function rights(verbs: string, resources: string, namespace?: string): Right[] {
  return resources.split(' ').flatMap((resource) => verbs.split(' ').map((verb) => ({ verb, resource, namespace })));
}

const WORKLOADS = 'deployments.apps statefulsets.apps daemonsets.apps replicasets.apps';

const HEALTH: Need = {
  purpose: 'judge health',
  rights: [
    ...rights('get', 'namespaces nodes'),
    ...rights('list watch', `nodes pods ${WORKLOADS} poddisruptionbudgets.policy`),
  ],
  grant: 'rbac.create: true',
};

const NODES: Need = {
  purpose: 'upgrade nodes',
  rights: [
    ...rights('patch', 'nodes'),
    ...rights('create', 'pods/eviction'),
    ...rights('create', 'events', 'default'),
    ...rights('list watch', 'leases.coordination.k8s.io', 'kube-node-lease'),
  ],
  grant: 'rbac.nodes.enabled: true',
};

const VOLUMES: Need = {
  purpose: 'read volumes',
  rights: [
    ...rights('get', 'persistentvolumeclaims persistentvolumes'),
    ...rights('list watch', 'volumeattachments.storage.k8s.io'),
  ],
  grant: NODES.grant,
  ifOptional: `Drains work without that, but learn of a local volume only once its pod is Pending (in the chart, ${NODES.grant}).`,
};

const DELETION: Need = {
  purpose: 'delete pods',
  rights: rights('delete', 'pods'),
  grant: 'rbac.nodes.deletePods: true',
};

const LOCAL_VOLUMES: Need = {
  purpose: 'find local volumes',
  rights: rights('list', 'persistentvolumes'),
  grant: NODES.grant,
  ifOptional: `Without that, the preflight cannot name the data that new machines would lose (in the chart, ${NODES.grant}).`,
};

const KARPENTER: Need = {
  purpose: "replace Karpenter's nodes",
  rights: [...rights('list delete', 'nodeclaims.karpenter.sh'), ...rights('get list patch', 'nodepools.karpenter.sh')],
  grant: 'rbac.karpenter: true',
};

const ALL_RELEASES: Need = {
  purpose: "read every release's manifest",
  rights: rights('get list', 'secrets'),
  grant: 'rbac.controlPlane.readReleases: true',
  ifOptional:
    'Without that, the preflight cannot find removed APIs (in the chart, rbac.controlPlane.readReleases: true).',
};

const METRICS: Need = {
  purpose: "read the API server's metrics",
  rights: rights('get', '/metrics'),
  grant: 'rbac.create: true',
  ifOptional:
    'Without that, the preflight cannot warn of requests for deprecated APIs (in the chart, rbac.create: true).',
};

function jobsIn(namespace: string): Need {
  return {
    purpose: `run Jobs in ${namespace}`,
    rights: [
      ...rights('create get list watch delete', 'jobs.batch', namespace),
      ...rights('get', 'pods/log', namespace),
    ],
    grant: `rbac.nodes.jobNamespaces: [${namespace}]`,
  };
}

/** Helm's own records. What a chart creates can be known only by rendering it. */
function releasesIn(namespace: string | undefined): Need {
  const grant = `rbac.releases.namespaces: [${namespace ?? 'NAMESPACE'}]`;
  const remedy = `Release steps need that in their own namespaces (in the chart, ${grant}). To check those: tidegate doctor FILE`;
  return {
    purpose: `keep Helm's records in ${namespace ?? 'every namespace'}`,
    rights: rights('get list watch create update patch delete', 'secrets', namespace),
    grant,
    ifOptional: namespace === undefined ? remedy : undefined,
  };
}

function needsOf(step: Step): Need[] {
  const jobs = actionsOf(step).flatMap((action) => (action.kind === 'job' ? [jobsIn(action.job.namespace)] : []));
  switch (step.kind) {
    case 'release':
      return [releasesIn(step.release.namespace), ...jobs];
    case 'nodes':
      return [
        NODES,
        VOLUMES,
        ...(step.nodes.drain.disableEviction ? [DELETION] : []),
        ...(step.nodes.upgrade.kind === 'replace' ? [LOCAL_VOLUMES] : []),
        ...(usesKarpenter(step) ? [KARPENTER] : []),
        ...jobs,
      ];
    case 'controlPlane':
      return [ALL_RELEASES, METRICS, ...jobs];
    case 'nodePool':
      return [LOCAL_VOLUMES, ...jobs];
    case 'run':
    case 'wait':
      return jobs;
  }
}

/** Asks the API server what our account may do: for this plan, or else for the usual one. */
export async function checkRights(api: Api, plan: Plan | undefined): Promise<Finding[]> {
  const needs = plan
    ? plan.steps.flatMap(needsOf)
    : [NODES, VOLUMES, jobsIn(DEFAULT_JOB_NAMESPACE), releasesIn(undefined)];
  const distinct = new Map([HEALTH, ...needs].map((need) => [need.purpose, need]));
  return Promise.all([...distinct.values()].map((need) => checkNeed(api, need)));
}

async function checkNeed(api: Api, { purpose, rights: wanted, grant, ifOptional }: Need): Promise<Finding> {
  const answers = await Promise.all(wanted.map((right) => isAllowed(api, right)));
  const lacking = wanted.filter((_, index) => !answers[index]).map(({ verb, resource }) => `${verb} ${resource}`);
  if (lacking.length === 0) return { name: 'rbac', status: 'ok', message: `may ${purpose}` };
  const more = lacking.length > NAMED + 1 ? [`and ${lacking.splice(NAMED).length} more`] : [];
  return {
    name: 'rbac',
    status: ifOptional ? 'warning' : 'failed',
    message: `may not ${purpose}: it lacks ${[...lacking, ...more].join(', ')}`,
    remedy: ifOptional ?? `Grant that to the worker's account (in the chart, ${grant}).`,
  };
}

async function isAllowed(api: Api, { verb, resource: written, namespace }: Right): Promise<boolean> {
  const [, resource, group, subresource] = /^(\w+)(?:\.([\w.]+))?(?:\/(\w+))?$/.exec(written) ?? [];
  const spec = written.startsWith('/')
    ? { nonResourceAttributes: { verb, path: written } }
    : { resourceAttributes: { verb, resource, group, subresource, namespace } };
  const review = await api.create<{ kind?: string; status?: { allowed?: boolean } }>(REVIEWS, { spec });
  return review.status?.allowed === true;
}
