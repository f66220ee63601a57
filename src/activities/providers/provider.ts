import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import type { Dependencies } from '../dependencies.js';

/**
 * What upgrades a control plane, or rolls a node pool. Its word is never the proof, which the step takes from the
 * cluster. It throws a TransientError for what may pass, and a TidegateError for what halts the run. It never forces.
 */
export interface Provider {
  /** As in `EKS cluster prod`. */
  readonly title: string;
  /** Refuses a target that does not exist, or that is not the plan's cluster. It only reads, and ignores versions. */
  check(): Promise<void>;
  /** It only reads. With `operation` it is about that one, and only then may it be `failed`. */
  observe(operation?: string): Promise<ProviderState>;
  /** Asks for the upgrade, and does not wait for it. A second call with the same token starts nothing more. */
  start(token: string): Promise<Exclude<ProviderState, { state: 'idle' }>>;
  /** What `start` has held back for later steps, and is still held, with the remedy. */
  held?(): Promise<string | undefined>;
}

/**
 * - idle: not at the target, and nothing is under way.
 * - upgrading: an operation towards the target is under way, whoever started it.
 * - busy: another operation is, which must end first.
 * - done: at the target or beyond it, and at rest.
 *
 * A message is one line for the status, and holds no clock: every change is an event in the history.
 */
export type ProviderState =
  | { state: 'idle' }
  | { state: 'done' }
  | { state: 'upgrading'; message: string; operation?: string }
  | { state: 'busy' | 'failed'; message: string };

export interface ProviderRequest<Target> {
  deps: Pick<Dependencies, 'env' | 'clusters'>;
  /** The plan's cluster, whose API server may be away. */
  cluster: Cluster;
  target: Target;
  /** As the plan spells it: `1.34`, `v1.34` or `v1.34.3`. */
  version: string;
  /** For a pool: the selector of its nodes. */
  selector?: string;
  signal?: AbortSignal;
}
