import { Calendars } from '../adapters/calendars/calendars.js';
import { ChartRepositories } from '../adapters/charts/repositories.js';
import { Clusters } from '../adapters/kubernetes/clusters.js';
import type { CatalogLookup } from '../plan/catalog-model.js';
import { openCatalog } from '../plan/catalog.js';
import type { Step } from '../plan/model.js';
import type { StepBackend } from './backend.js';
import type { Dependencies, WorkerSettings } from './dependencies.js';
import { fleetActivities, type FleetActivities } from './fleet/index.js';
import { followActivities, type FollowActivities } from './follow/index.js';
import { hookActivities, type HookActivities } from './hooks.js';
import { driftActivities, type DriftActivities } from './karpenter/drift.js';
import { nodesBackend } from './nodes/backend.js';
import { nodeActivities, type NodeActivities } from './nodes/index.js';
import { NodeSetCache } from './nodes/node-set-cache.js';
import { replacementActivities, type ReplacementActivities } from './nodes/replace/index.js';
import { notificationActivities, type NotificationActivities } from './notifications.js';
import { Permits } from './permits.js';
import { planActivities, type PlanActivities } from './plan.js';
import { PolicyGuard } from './policy-guard.js';
import { ProgressReports } from './progress-reports.js';
import { providerActivities, type ProviderActivities, providerBackend } from './provider-steps/index.js';
import { releaseBackend } from './release/backend.js';
import { releaseActivities, type ReleaseActivities } from './release/index.js';
import { runActivities, type RunActivities, runBackend } from './run.js';
import { silenceActivities, type SilenceActivities } from './silences.js';

/** The kinds of step that a worker serves. */
export const BACKENDS = {
  nodes: nodesBackend,
  release: releaseBackend,
  controlPlane: providerBackend,
  nodePool: providerBackend,
  run: runBackend,
  wait: runBackend,
} satisfies Backends;

type Backends = Record<Step['kind'], (deps: Dependencies) => StepBackend>;

export function createDependencies(settings: WorkerSettings, backends: Backends = BACKENDS): Dependencies {
  let catalog: Promise<CatalogLookup> | undefined;
  const calendars = new Calendars(settings.env, settings.policy);
  const deps: Dependencies = {
    ...settings,
    clusters: new Clusters(settings.env, settings.policy),
    charts: new ChartRepositories(settings),
    catalog: () => (catalog ??= openCatalog(settings.env, settings.catalogFiles)),
    calendars,
    permits: new Permits(calendars),
    reports: new ProgressReports(),
    nodeSets: new NodeSetCache(),
    backendOf: ({ kind }) => backends[kind](deps),
  };
  return deps;
}

export type Activities = PlanActivities &
  FleetActivities &
  HookActivities &
  FollowActivities &
  NotificationActivities &
  NodeActivities &
  ReleaseActivities &
  ProviderActivities &
  ReplacementActivities &
  DriftActivities &
  RunActivities &
  SilenceActivities;

export function createActivities(deps: Dependencies): Activities {
  const guard = new PolicyGuard(deps);
  const { precheckSoak, ...run } = runActivities(deps);
  const { observeStep, ...plan } = planActivities(deps);
  return {
    // These serve no one step. What they do on a plan's word is judged where they do it.
    ...plan,
    ...fleetActivities(deps),
    ...followActivities(deps),
    ...notificationActivities(deps),
    ...guard.serving([], { observeStep, ...hookActivities(deps), ...silenceActivities(deps) }),
    ...guard.serving(['nodes'], { ...nodeActivities(deps), ...replacementActivities(deps) }),
    ...guard.serving(['release'], releaseActivities(deps)),
    ...guard.serving(['controlPlane', 'nodePool'], providerActivities(deps)),
    ...guard.serving(['controlPlane', 'nodePool', 'nodes'], driftActivities(deps)),
    ...guard.serving(['run'], run),
    ...guard.serving(['wait'], { precheckSoak }),
  };
}
