import type { Calendars } from '../adapters/calendars/calendars.js';
import type { ChartRepositories } from '../adapters/charts/repositories.js';
import type { Clusters } from '../adapters/kubernetes/clusters.js';
import type { Policy } from '../adapters/policy.js';
import type { CatalogLookup } from '../plan/catalog-model.js';
import type { Step } from '../plan/model.js';
import type { ProposeRequest } from '../protocol/steps/release.js';
import type { StepBackend } from './backend.js';
import type { NodeSetCache } from './nodes/node-set-cache.js';
import type { Permits } from './permits.js';
import type { ProgressReports } from './progress-reports.js';

/** What differs between workers. */
export interface WorkerSettings {
  /** The worker's environment: KUBECONFIG, PATH, proxies, Helm's own settings. */
  env: NodeJS.ProcessEnv;
  /** For subprocess records and caches; see `tidegateHome`. */
  home: string;
  /** What it will do for a plan. */
  policy: Policy;
  /** Laid over the built-in catalog and those of TIDEGATE_CATALOG. */
  catalogFiles?: readonly string[];
  /** The text of a hop's pull request. It is a preview, which is built on the activities and so is given to them. */
  describeHop?: (request: ProposeRequest) => Promise<string>;
}

/** The clients and caches that a worker's activities share. */
export interface Dependencies extends WorkerSettings {
  clusters: Clusters;
  charts: ChartRepositories;
  /** Read once, when it is first asked for. */
  catalog: () => Promise<CatalogLookup>;
  calendars: Calendars;
  permits: Permits;
  reports: ProgressReports;
  nodeSets: NodeSetCache;
  backendOf: (step: Step) => StepBackend;
}
