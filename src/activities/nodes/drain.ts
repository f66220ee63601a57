import { Context } from '@temporalio/activity';
import { apiStatusOf } from '../../adapters/kubernetes/api-errors.js';
import { PODS } from '../../adapters/kubernetes/resources.js';
import { formatDuration } from '../../protocol/duration.js';
import { TidegateError } from '../../protocol/errors.js';
import { evicts, filterPods, type PodDeleteList } from '../../rules/drain/filters.js';
import { blocked, type EvictionRejection, nextRound, retryKeyOf, type Round } from '../../rules/drain/round.js';
import type { PodFacts } from '../../rules/health/facts.js';
import { condensed, describeObstacles } from '../../rules/health/obstacles.js';
import { hostedOn, sharesOf } from '../../rules/health/workloads.js';
import { recording } from '../../rules/nodes/claim.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { requeue, unitEnds } from '../unit-ending.js';
import type { NodeContext } from './context.js';

const ASK_EVERY_MS = 1000;
/** The interval between permits, for each slot, so that a plan's drains together ask at most fifty times a second. */
const ASK_MS_PER_SLOT = 20;
/** The retry interval for rejected evictions that no watch explains, such as a webhook's. */
const RETRY_UNEXPLAINED_MS = 5000;
/** The least time that a drain gets after its worker was away for longer than its timeout. */
const LAST_CHANCE_MS = 5000;

type Evaluation = PodDeleteList & Round & { hasNewcomers: boolean; retryKey: Map<string, string> };

/** Empties a cordoned node, pods that arrive meanwhile included. */
export class NodeDrain {
  private readonly evicted = new Set<string>();
  private readonly rejections = new Map<string, EvictionRejection>();
  private waived: string[];
  private askedAt = Date.now();

  constructor(private readonly context: NodeContext) {
    this.waived = context.unit.waived;
  }

  async run(): Promise<void> {
    const { unit, cache, rollout } = this.context;
    const { drain } = unit.step.nodes;
    if (!(await cache.evaluate((view) => evicts(view, drain)))) return;
    const { scheduledTimestampMs, attempt } = Context.current().info;
    const deadline = Math.max(scheduledTimestampMs + drain.timeoutMs, attempt > 1 ? Date.now() + LAST_CHANCE_MS : 0);
    const askEveryMs = Math.max(ASK_EVERY_MS, rollout.slots * ASK_MS_PER_SLOT);
    for (;;) {
      const evaluation = await this.evaluateToAct(Date.now() - this.askedAt >= askEveryMs);
      if (evaluation.refusal) throw new TidegateError(evaluation.refusal);
      if (evaluation.leaving.length === 0) return;
      if (evaluation.hasNewcomers) await this.recordNewcomers();
      else
        await Promise.all(
          evaluation.evictionGroups.map((evictionGroup) => this.evictInOrder(evictionGroup, evaluation)),
        );
      if (Date.now() >= deadline) throw this.deferral(evaluation);
      if (evaluation.hasNewcomers || evaluation.evictionGroups.length > 0) continue;
      this.context.deps.reports.report(unit, 'drain', condensed(evaluation.obstacles));
      await cache.watchSession.changed(Math.min(deadline, this.askedAt + askEveryMs) - Date.now());
    }
  }

  /**
   * Evaluates the drain. A result that would evict or end it is checked on fresh caches, and evicts only with a permit.
   */
  private async evaluateToAct(isTimeToAsk: boolean): Promise<Evaluation> {
    let evaluation = await this.evaluate();
    if (evaluation.evictionGroups.length > 0 || evaluation.leaving.length === 0) {
      await this.context.cache.watchSession.ensureFresh(FRESH_MS);
      evaluation = await this.evaluate();
    }
    if (evaluation.leaving.length === 0 || (evaluation.evictionGroups.length === 0 && !isTimeToAsk)) return evaluation;
    ({ waived: this.waived } = await this.context.deps.permits.require(this.context.unit, 'continue'));
    this.askedAt = Date.now();
    return this.evaluate();
  }

  private async evaluate(): Promise<Evaluation> {
    const { context, evicted, rejections, waived } = this;
    const { step } = context.unit;
    const node = await context.getCached();
    if (!context.holds(node)) requeue('someone removed our claim');
    if (!node.cordoned) requeue('someone uncordoned it');
    return context.cache.evaluate((view) => {
      const now = Date.now();
      const sorting = filterPods(view, node.name, step.nodes.drain, { waived, now });
      const round = nextRound(view, { node, step, leaving: sorting.leaving, evicted, rejections, waived, now });
      const going = round.evictionGroups.flat();
      const shares = step.health.strategy === 'none' ? [] : sharesOf(view, step.health, going);
      const hasNewcomers = shares.some(({ workload }) => !node.claim.hosted.some(({ key }) => key === workload.key));
      const retryKey = new Map(going.map((pod) => [pod.uid, retryKeyOf(view, pod)]));
      return { ...sorting, ...round, hasNewcomers, retryKey };
    });
  }

  /** Recovery must also wait for the workloads of pods that came after the cordon. */
  private async recordNewcomers(): Promise<void> {
    const { context } = this;
    const hosted = await context.evaluate((view, node) =>
      hostedOn(view, context.unit.step.health, node.name, node.claim?.hosted),
    );
    await context.patch((node) => recording({ ...context.claimOn(node), hosted }));
  }

  private async evictInOrder(evictionGroup: PodFacts[], { retryKey }: Evaluation): Promise<void> {
    const { cluster, unit, cache } = this.context;
    const { gracePeriodMs, disableEviction } = unit.step.nodes.drain;
    const options = { gracePeriodSeconds: gracePeriodMs === undefined ? undefined : Math.ceil(gracePeriodMs / 1000) };
    for (const pod of evictionGroup) {
      cache.watchSession.signal?.throwIfAborted();
      try {
        await this.context.deps.permits.guardWrites(unit, () =>
          disableEviction ? cluster.delete(PODS, pod, options) : cluster.evict(pod, options),
        );
        this.evicted.add(pod.uid);
      } catch (error) {
        const refusal = apiStatusOf(error);
        // A denial by RBAC is final. Those of budgets, webhooks and namespaces on their way out may pass.
        if (!refusal || refusal.code === 401 || (refusal.code === 403 && refusal.message.includes(' cannot ')))
          throw error;
        const retryAt = Date.now() + (refusal.retryAfterMs ?? RETRY_UNEXPLAINED_MS);
        this.rejections.set(pod.uid, {
          retryKey: retryKey.get(pod.uid) ?? '',
          message: refusal.message,
          retryAt,
        });
      }
    }
  }

  private deferral({ obstacles, leaving }: Evaluation): Error {
    const stuck = obstacles.length > 0 ? obstacles : leaving.map((pod) => blocked(pod, 'is still terminating'));
    const within = formatDuration(this.context.unit.step.nodes.drain.timeoutMs);
    const message = `not drained within ${within} (drain.timeout): ${describeObstacles(stuck)}`;
    return unitEnds({ result: 'deferred', message });
  }
}
