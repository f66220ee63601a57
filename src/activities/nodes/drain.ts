import { Context } from '@temporalio/activity';
import { refusalOf } from '../../adapters/kubernetes/api-errors.js';
import { PODS } from '../../adapters/kubernetes/resources.js';
import { formatDuration } from '../../protocol/duration.js';
import { Problem } from '../../protocol/errors.js';
import { evicts, type Sorting, sortPods } from '../../rules/drain/filters.js';
import { blocked, circumstancesOf, nextRound, type Rebuff, type Round } from '../../rules/drain/round.js';
import type { PodFacts } from '../../rules/health/facts.js';
import { condensed, describeObstacles } from '../../rules/health/obstacles.js';
import { hostedOn, sharesOf } from '../../rules/health/workloads.js';
import { recording } from '../../rules/nodes/claim.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { report, requirePermit, underPermit } from '../plan-link.js';
import { unitEnds } from '../unit-ending.js';
import { giveBack, type Visit } from './context.js';

const ASK_EVERY_MS = 1000;
/** So that all of a plan's drains together ask it about fifty times a second at most. */
const ASK_MS_PER_SLOT = 20;
/** Only for refusals that no watch explains, such as a webhook's. */
const RETRY_UNEXPLAINED_MS = 5000;
/** After a worker was away for longer than the drain's time, the drain still gets this much. */
const LAST_CHANCE_MS = 5000;

type Look = Sorting & Round & { hasNewcomers: boolean; circumstances: Map<string, string> };

/** Empties a cordoned node, pods that arrive meanwhile included. */
export class NodeDrain {
  private readonly evicted = new Set<string>();
  private readonly rebuffs = new Map<string, Rebuff>();
  private waived: string[];
  private askedAt = Date.now();

  constructor(private readonly visit: Visit) {
    this.waived = visit.unit.waived;
  }

  async run(): Promise<void> {
    const { unit, sight, rollout } = this.visit;
    const { drain } = unit.step.nodes;
    if (!(await sight.look((view) => evicts(view, drain)))) return;
    const { scheduledTimestampMs, attempt } = Context.current().info;
    const deadline = Math.max(scheduledTimestampMs + drain.timeoutMs, attempt > 1 ? Date.now() + LAST_CHANCE_MS : 0);
    const askEveryMs = Math.max(ASK_EVERY_MS, rollout.slots * ASK_MS_PER_SLOT);
    for (;;) {
      const look = await this.lookToAct(Date.now() - this.askedAt >= askEveryMs);
      if (look.refusal) throw new Problem(look.refusal);
      if (look.leaving.length === 0) return;
      if (look.hasNewcomers) await this.recordNewcomers();
      else await Promise.all(look.lanes.map((lane) => this.evictInTurn(lane, look)));
      if (Date.now() >= deadline) throw this.deferral(look);
      if (look.hasNewcomers || look.lanes.length > 0) continue;
      report(unit, 'drain', condensed(look.obstacles));
      await sight.lookout.changed(Math.min(deadline, this.askedAt + askEveryMs) - Date.now());
    }
  }

  /** A look that would evict or end the drain is taken again on fresh mirrors, and evicts only with a permit. */
  private async lookToAct(isTimeToAsk: boolean): Promise<Look> {
    let look = await this.look();
    if (look.lanes.length > 0 || look.leaving.length === 0) {
      await this.visit.sight.lookout.confirm(FRESH_MS);
      look = await this.look();
    }
    if (look.leaving.length === 0 || (look.lanes.length === 0 && !isTimeToAsk)) return look;
    ({ waived: this.waived } = await requirePermit(this.visit.unit, 'continue'));
    this.askedAt = Date.now();
    return this.look();
  }

  private async look(): Promise<Look> {
    const { visit, evicted, rebuffs, waived } = this;
    const { step } = visit.unit;
    const node = await visit.glance();
    if (!visit.holds(node)) giveBack('someone removed our claim');
    if (!node.cordoned) giveBack('someone uncordoned it');
    return visit.sight.look((view) => {
      const now = Date.now();
      const sorting = sortPods(view, node.name, step.nodes.drain, { waived, now });
      const round = nextRound(view, { node, step, leaving: sorting.leaving, evicted, rebuffs, waived, now });
      const going = round.lanes.flat();
      const shares = step.health.strategy === 'none' ? [] : sharesOf(view, step.health, going);
      const hasNewcomers = shares.some(({ workload }) => !node.claim.hosted.some(({ key }) => key === workload.key));
      const circumstances = new Map(going.map((pod) => [pod.uid, circumstancesOf(view, pod)]));
      return { ...sorting, ...round, hasNewcomers, circumstances };
    });
  }

  /** Recovery must also wait for the workloads of pods that came after the cordon. */
  private async recordNewcomers(): Promise<void> {
    const { visit } = this;
    const hosted = await visit.look((view, node) =>
      hostedOn(view, visit.unit.step.health, node.name, node.claim?.hosted),
    );
    await visit.change((node) => recording({ ...visit.claimOn(node), hosted }));
  }

  private async evictInTurn(lane: PodFacts[], { circumstances }: Look): Promise<void> {
    const { cluster, unit, sight } = this.visit;
    const { gracePeriodMs, disableEviction } = unit.step.nodes.drain;
    const options = { gracePeriodSeconds: gracePeriodMs === undefined ? undefined : Math.ceil(gracePeriodMs / 1000) };
    for (const pod of lane) {
      sight.lookout.signal?.throwIfAborted();
      try {
        await underPermit(unit, () =>
          disableEviction ? cluster.delete(PODS, pod, options) : cluster.evict(pod, options),
        );
        this.evicted.add(pod.uid);
      } catch (error) {
        const refusal = refusalOf(error);
        // A denial by RBAC is final. Those of budgets, webhooks and namespaces on their way out may pass.
        if (!refusal || refusal.code === 401 || (refusal.code === 403 && refusal.message.includes(' cannot ')))
          throw error;
        const retryAt = Date.now() + (refusal.retryAfterMs ?? RETRY_UNEXPLAINED_MS);
        this.rebuffs.set(pod.uid, {
          circumstances: circumstances.get(pod.uid) ?? '',
          message: refusal.message,
          retryAt,
        });
      }
    }
  }

  private deferral({ obstacles, leaving }: Look): Error {
    const stuck = obstacles.length > 0 ? obstacles : leaving.map((pod) => blocked(pod, 'is still terminating'));
    const within = formatDuration(this.visit.unit.step.nodes.drain.timeoutMs);
    const message = `not drained within ${within} (drain.timeout): ${describeObstacles(stuck)}`;
    return unitEnds({ result: 'deferred', message });
  }
}
