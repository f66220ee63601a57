import type { Api } from '../../adapters/kubernetes/api.js';
import type { Plan, Step } from '../../plan/model.js';
import { actionsOf } from '../../plan/steps/index.js';
import { usesKarpenter } from '../../protocol/steps/provider.js';
import { type Need, rights } from './need.js';
import { viaNeeds } from './via-needs.js';

const DEFAULT_JOB_NAMESPACE = 'kube-system';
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

async function needsOf(api: Api, step: Step): Promise<Need[]> {
  const jobs = actionsOf(step).flatMap((action) => (action.kind === 'job' ? [jobsIn(action.job.namespace)] : []));
  switch (step.kind) {
    case 'release':
      // Through Git, helm writes only to run the chart's tests.
      return [
        ...(step.release.via ? await viaNeeds(api, step.release, step.release.via) : []),
        ...(!step.release.via || step.release.test ? [releasesIn(step.release.namespace)] : []),
        ...jobs,
      ];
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

/** Those of this plan, or else of the usual one. Needs with the same purpose are one. */
export async function needsOfPlan(api: Api, plan: Plan | undefined): Promise<Need[]> {
  const needs = plan ? [] : [NODES, VOLUMES, jobsIn(DEFAULT_JOB_NAMESPACE), releasesIn(undefined)];
  for (const step of plan?.steps ?? []) needs.push(...(await needsOf(api, step)));
  const merged = new Map<string, Need>();
  for (const need of [HEALTH, ...needs]) {
    const all = [...(merged.get(need.purpose)?.rights ?? []), ...need.rights];
    merged.set(need.purpose, { ...need, rights: [...new Map(all.map((it) => [JSON.stringify(it), it])).values()] });
  }
  return [...merged.values()];
}
