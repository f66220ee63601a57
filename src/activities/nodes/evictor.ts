import { apiStatusOf, isDeniedByAuthorizer } from '../../adapters/kubernetes/api-errors.js';
import { PODS } from '../../adapters/kubernetes/resources.js';
import type { EvictionRejection } from '../../rules/drain/round.js';
import type { PodFacts } from '../../rules/health/facts.js';
import type { NodeContext } from './context.js';

/** The retry interval of an eviction that nothing on a watch lets through sooner. It is kubectl's. */
const RETRY_EVERY_MS = 5000;

/** Sends a drain's evictions, and keeps their answers by the pods' UIDs. */
export class Evictor {
  readonly rejections = new Map<string, EvictionRejection>();
  private readonly acceptedAt = new Map<string, number>();

  constructor(private readonly context: NodeContext) {}

  /** A pod that is not terminating by now is evicted again: a conflict or a webhook's answer can look like success. */
  evicted(now: number): Set<string> {
    return new Set([...this.acceptedAt].flatMap(([uid, at]) => (now < at + RETRY_EVERY_MS ? uid : [])));
  }

  async evictInOrder(pods: PodFacts[], retryKeys: ReadonlyMap<string, string>): Promise<void> {
    const { cluster, unit, cache, deps } = this.context;
    const { gracePeriodMs, disableEviction } = unit.step.nodes.drain;
    const options = { gracePeriodSeconds: gracePeriodMs === undefined ? undefined : Math.ceil(gracePeriodMs / 1000) };
    for (const pod of pods) {
      cache.watchSession.signal?.throwIfAborted();
      try {
        await deps.permits.guardWrites(unit, () =>
          disableEviction ? cluster.delete(PODS, pod, options) : cluster.evict(pod, options),
        );
        this.acceptedAt.set(pod.uid, Date.now());
      } catch (error) {
        const refusal = apiStatusOf(error);
        // A denial by RBAC is final. Those of budgets, webhooks and namespaces on their way out may pass.
        if (!refusal || refusal.code === 401 || isDeniedByAuthorizer(refusal)) throw error;
        const { message, causes, retryAfterMs = 0 } = refusal;
        this.rejections.set(pod.uid, {
          retryKey: retryKeys.get(pod.uid) ?? '',
          message,
          isBudgets: causes.includes('DisruptionBudget') || message.includes('more than one PodDisruptionBudget'),
          retryAt: Date.now() + Math.max(retryAfterMs, RETRY_EVERY_MS),
        });
      }
    }
  }
}
