import { Context } from '@temporalio/activity';
import { formatDuration } from '../../protocol/duration.js';
import { TidegateError } from '../../protocol/errors.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { NodeOutcome } from '../../protocol/steps/nodes.js';
import { type ObservedDeadlock, observeDeadlock } from '../../rules/drain/deadlock.js';
import { drainKey, evicts, filterPods, type PodDeleteList, podTitle } from '../../rules/drain/filters.js';
import { planDrain } from '../../rules/drain/forecast.js';
import { Returns } from '../../rules/drain/returns.js';
import { blocked, nextRound, retryKeyOf, type Round } from '../../rules/drain/round.js';
import type { ClusterView, NodeFacts, PodFacts } from '../../rules/health/facts.js';
import { hostedOn } from '../../rules/health/hosted.js';
import { condensed, describeObstacles } from '../../rules/health/obstacles.js';
import { sharesOf } from '../../rules/health/workloads.js';
import { recording } from '../../rules/nodes/claim.js';
import { few } from '../../protocol/text.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { requeue, unitEnds } from '../unit-ending.js';
import type { NodeContext } from './context.js';
import { DetachWait } from './detach-wait.js';
import { Evictor } from './evictor.js';

const ASK_EVERY_MS = 1000;
/** The interval between permits, for each slot, so that a plan's drains together ask at most fifty times a second. */
const ASK_MS_PER_SLOT = 20;
/** The least time that a drain gets after its worker was away for longer than its timeout. */
const LAST_CHANCE_MS = 5000;
/** How long an empty node is watched for replacements that ignore its cordon. */
const RETURNS_WITHIN_MS = 3000;
/** How long a replacement is unschedulable before the drain gives up. The scheduler's longest backoff is 10 s. */
const DEADLOCK_AFTER_MS = 12_000;

interface Evaluation extends PodDeleteList, Round {
  hasNewcomers: boolean;
  retryKeys: Map<string, string>;
  /** The pods that have come back, and whether others still may. */
  returned: PodFacts[];
  expectsReturns: boolean;
  deadlock?: ObservedDeadlock;
}

/** Empties a cordoned node, pods that arrive meanwhile included. Returns remarks on what it had to leave there. */
export async function drain(context: NodeContext): Promise<string[]> {
  const { step, waived } = context.unit;
  const outset = await context.evaluate((view, node) => {
    if (!evicts(view, step.nodes.drain)) return undefined;
    const { leaving, unmovable } = planDrain(view, { node, step, waived }, Date.now());
    const hasVolumes = Boolean(node.volumes?.length) || leaving.some((pod) => pod.claims);
    return { unmovable, returns: new Returns(view.podsOn(node.name)), detach: new DetachWait(context, hasVolumes) };
  });
  return outset ? new NodeDrain(context, outset).run() : [];
}

class NodeDrain {
  private readonly evictor: Evictor;
  private readonly deadline: number;
  private readonly askEveryMs: number;
  private waived: string[];
  private askedAt = Date.now();
  private emptySince?: number;
  private deadlockedSince?: number;

  constructor(
    private readonly context: NodeContext,
    private readonly parts: { unmovable: Set<string>; returns: Returns; detach: DetachWait },
  ) {
    const { unit, rollout } = context;
    const { scheduledTimestampMs, attempt } = Context.current().info;
    this.evictor = new Evictor(context);
    this.deadline = Math.max(
      scheduledTimestampMs + unit.step.nodes.drain.timeoutMs,
      attempt > 1 ? Date.now() + LAST_CHANCE_MS : 0,
    );
    this.askEveryMs = Math.max(ASK_EVERY_MS, rollout.slots * ASK_MS_PER_SLOT);
    this.waived = unit.waived;
  }

  async run(): Promise<string[]> {
    for (;;) {
      const evaluation = await this.evaluateToAct();
      if (evaluation.refusal) throw new TidegateError(evaluation.refusal);
      if (evaluation.leaving.length > 0) {
        await this.removePods(evaluation);
        continue;
      }
      const attached = await this.parts.detach.obstacles(this.waived);
      const watchUntil = (this.emptySince ??= Date.now()) + (evaluation.expectsReturns ? RETURNS_WITHIN_MS : 0);
      if (attached.length === 0 && Date.now() >= watchUntil) return this.remarksOn(evaluation);
      await this.wait(attached, attached.length > 0 ? Infinity : watchUntil);
      if (this.isTimeToAsk) await this.askForPermit();
    }
  }

  private async removePods(evaluation: Evaluation): Promise<void> {
    const { hasNewcomers, evictionGroups, retryKeys, deadlock } = evaluation;
    if (hasNewcomers) {
      await this.recordNewcomers();
    } else {
      await this.context.cache.evaluate((view) => {
        for (const pod of evictionGroups.flat()) this.parts.returns.noteEviction(view, pod);
      });
      await Promise.all(evictionGroups.map((pods) => this.evictor.evictInOrder(pods, retryKeys)));
    }
    this.deadlockedSince = deadlock ? (this.deadlockedSince ?? Date.now()) : undefined;
    if (Date.now() >= Math.min(this.deadline, (this.deadlockedSince ?? Infinity) + DEADLOCK_AFTER_MS))
      throw this.ending(evaluation);
    if (evictionGroups.length === 0) await this.wait(evaluation.obstacles, this.deadline);
  }

  private async wait(obstacles: Obstacle[], until: number): Promise<void> {
    this.report(obstacles);
    await this.context.cache.watchSession.changed(Math.min(until, this.askedAt + this.askEveryMs) - Date.now());
  }

  private report(obstacles: Obstacle[]): void {
    this.context.deps.reports.report(this.context.unit, 'drain', condensed(obstacles));
  }

  /**
   * Evaluates the drain. A result that would evict or end it is checked on fresh caches, and evicts only with a permit.
   */
  private async evaluateToAct(): Promise<Evaluation> {
    let evaluation = await this.evaluate();
    // Now, since on a busy cluster the list, the permit and the evictions that come before a wait can take seconds.
    if (evaluation.obstacles.length > 0) this.report(evaluation.obstacles);
    if (evaluation.evictionGroups.length > 0 || evaluation.leaving.length === 0) {
      await this.context.cache.watchSession.ensureFresh(FRESH_MS);
      evaluation = await this.evaluate();
    }
    const needsPermit = evaluation.evictionGroups.length > 0 || this.isTimeToAsk;
    if (evaluation.leaving.length === 0 || !needsPermit) return evaluation;
    await this.askForPermit();
    return this.evaluate();
  }

  private get isTimeToAsk(): boolean {
    return Date.now() - this.askedAt >= this.askEveryMs;
  }

  private async askForPermit(): Promise<void> {
    ({ waived: this.waived } = await this.context.deps.permits.require(this.context.unit, 'continue'));
    this.askedAt = Date.now();
  }

  private async evaluate(): Promise<Evaluation> {
    const { context } = this;
    const node = await context.getCached();
    if (!context.holds(node)) requeue('someone removed our claim');
    if (!node.cordoned) requeue('someone uncordoned it');
    return context.cache.evaluate((view) => this.judge(view, node));
  }

  private judge(view: ClusterView, node: NodeFacts): Evaluation {
    const { waived, evictor } = this;
    const { returns, unmovable } = this.parts;
    const { step } = this.context.unit;
    const now = Date.now();
    const returned: PodFacts[] = [];
    const isLeft = (pod: PodFacts): boolean => returns.hasReturned(view, pod) && returned.push(pod) > 0;
    const { leaving, refusal } = filterPods(view, node.name, step.nodes.drain, { waived, now, isLeft });
    leaving.sort((a, b) => Number(unmovable.has(a.uid)) - Number(unmovable.has(b.uid)));
    const subject = { node, step, waived };
    const { rejections } = evictor;
    const round = nextRound(view, { ...subject, leaving, evicted: evictor.evicted(now), rejections, now });
    const deadlock = observeDeadlock(view, heldIn(round, leaving), subject);
    const going = round.evictionGroups.flat();
    const shares = step.health.strategy === 'none' ? [] : sharesOf(view, step.health, going);
    return {
      ...round,
      leaving,
      refusal,
      hasNewcomers: shares.some(({ workload }) => !node.claim?.hosted.some(({ key }) => key === workload.key)),
      retryKeys: new Map(going.map((pod) => [pod.uid, retryKeyOf(view, pod)])),
      returned,
      expectsReturns: returns.expectsMore(view, returned),
      // Each try evicts again, so a node gives way only once.
      deadlock: deadlock?.mustYield && this.context.unit.hasYielded ? undefined : deadlock,
    };
  }

  /** Recovery must also wait for the workloads of pods that came after the cordon. */
  private async recordNewcomers(): Promise<void> {
    const { context } = this;
    const hosted = await context.evaluate((view, node) =>
      hostedOn(view, context.unit.step.health, node.name, node.claim?.hosted),
    );
    await context.patch((node) => recording({ ...context.claimOn(node), hosted }));
  }

  private remarksOn({ returned }: Evaluation): string[] {
    const pods = few(returned.map(podTitle).sort(), ', ');
    const left = returned.length > 0 ? [`${pods} came back to the cordoned node, and stayed during the upgrade`] : [];
    return [...left, ...(this.parts.detach.remark ? [this.parts.detach.remark] : [])];
  }

  private ending({ obstacles, leaving, deadlock }: Evaluation): Error {
    if (deadlock?.mustYield)
      return unitEnds<NodeOutcome>({ result: 'gave-back', message: deadlock.message, goesAlone: true });
    if (deadlock) return unitEnds({ result: 'deferred', message: `not drained: ${deadlock.message}` });
    const stuck = obstacles.length > 0 ? obstacles : leaving.map((pod) => blocked(pod, 'is still terminating'));
    const within = formatDuration(this.context.unit.step.nodes.drain.timeoutMs);
    const message = `not drained within ${within} (drain.timeout): ${describeObstacles(stuck)}`;
    return unitEnds({ result: 'deferred', message });
  }
}

/** The pods that wait, unless one that is terminating may yet make room. */
function heldIn({ obstacles }: Round, leaving: PodFacts[]): PodFacts[] {
  if (leaving.some((pod) => pod.deletedAt !== undefined)) return [];
  return leaving.filter((pod) => obstacles.some(({ key }) => key === drainKey(pod)));
}
