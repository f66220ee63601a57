import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { Hazard } from '../../rules/hazard.js';
import type { ClusterView } from '../../rules/health/facts.js';
import type { Proof } from '../../rules/proof.js';
import type { ClusterFacts } from '../control-plane/preflight.js';
import type { CachedClusterView } from '../health/cluster-view.js';

/** What a provider upgrades, as the cluster shows it: a control plane or a pool. */
export interface Subject {
  /** Only a thorough look may be acted on. */
  observe(cache: CachedClusterView, cluster: Cluster, isThorough: boolean): Promise<Proof>;
  /** The preflight. `karpenter` holds the selectors of the later steps that replace Karpenter's nodes. */
  hazards(facts: ClusterFacts, karpenter: string[]): Promise<Hazard[]>;
  /** What holds its start, beside the `cluster` strategy and the checks. */
  obstacles(view: ClusterView): Obstacle[];
}
