import type { Clusters } from '../adapters/kubernetes/clusters.js';

/** What a worker hands to its activities. */
export interface Dependencies {
  clusters: Clusters;
  /** The worker's environment: KUBECONFIG, PATH, proxies, Helm's own settings. */
  env: NodeJS.ProcessEnv;
  /** For subprocess records and caches; see `tidegateHome`. */
  home: string;
  /** Whether this worker may run a plan's command, given as the plan wrote it, before placeholders are filled in. */
  allowsCommand: (argv: readonly string[]) => boolean;
}
