import { Context } from '@temporalio/activity';
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import type { Step } from '../../plan/model.js';
import { formatDuration } from '../../protocol/duration.js';
import { TidegateError, TransientError, UnknownOutcome } from '../../protocol/errors.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { ReleasePrecheckRequest } from '../../protocol/steps/release.js';
import type { Precheck, PrecheckRequest, RunRef, Unit } from '../../protocol/units.js';
import { clusterTroubles, releasesOf } from '../../rules/health/cluster.js';
import { condensed, describeObstacles, unhealthy, unwaived } from '../../rules/health/obstacles.js';
import type { Dependencies } from '../dependencies.js';
import { requeue } from '../unit-ending.js';
import { failingChecks } from './checks.js';
import { CachedClusterView, FRESH_MS } from './cluster-view.js';

/** The polling interval for what has no watch: checks, an unreachable API server, Helm's pending revisions. */
export const POLL_MS = 2000;
const SECRETS_TRUST_MS = 30_000;
const MAX_RELAPSES = 3;
const VERDICT_HOLDS_MS = 30_000;

/** Finds obstacles. It is called again when something that it read from the cache changes, and every two seconds. */
export type Finder = (cache: CachedClusterView, cluster: Cluster) => Promise<Obstacle[]>;

/** A hop's precheck: the `cluster` strategy without the release's own workloads, the checks, and `also`. */
export function precheckHop(deps: Dependencies, request: ReleasePrecheckRequest, also?: Finder): Promise<Precheck> {
  return precheck(deps, request, healthPrechecker(deps, request, { releases: releasesOf(request.step.release), also }));
}

/** Judges the `cluster` strategy, the checks, and `also`. */
export function healthPrechecker(
  deps: Dependencies,
  { ref, step, known }: PrecheckRequest,
  { releases, also }: { releases?: string[]; also?: Finder } = {},
): Prechecker<Pick<Precheck, 'obstacles'>> {
  const checks = new Checks(deps, ref, step);
  return {
    blind: (obstacle) => ({ obstacles: [obstacle] }),
    async look(cache, cluster) {
      const others = await Promise.all([checks.failing(), also?.(cache, cluster) ?? []]);
      const troubles = await cache.evaluateFresh(
        (view) => clusterTroubles(view, step.health, { releases }),
        known === undefined ? FRESH_MS : Infinity,
      );
      return { obstacles: [...troubles, ...others.flat()] };
    },
  };
}

/** Requeues a unit whose verdict has gone stale, as during a long hook or a worker's outage, and no longer holds. */
export async function requireStillClear(unit: Unit, precheckAgain: () => Promise<Precheck>): Promise<void> {
  if (Date.now() - Date.parse(unit.judgedAt) <= VERDICT_HOLDS_MS) return;
  const obstacles = unwaived((await precheckAgain()).obstacles, unit.waived);
  if (obstacles.length > 0) requeue(describeObstacles(obstacles));
}

interface Prechecker<T> {
  look(cache: CachedClusterView, cluster: Cluster): Promise<T>;
  /** The result when the cluster cannot be read. */
  blind(obstacle: Obstacle): T;
}

/** Returns at once or, given a `known` digest, as soon as the result has another. */
export async function precheck<T extends Omit<Precheck, 'digest'>>(
  deps: Dependencies,
  { ref, known }: { ref: RunRef; known?: string },
  prechecker: Prechecker<T>,
): Promise<T & Precheck> {
  const signal = Context.current().cancellationSignal;
  async function watch(cluster: Cluster, cache: CachedClusterView): Promise<T & Precheck> {
    for (;;) {
      const answer = digested(await prechecker.look(cache, cluster));
      if (answer.digest !== known) return answer;
      await cache.watchSession.changed(POLL_MS);
    }
  }
  for (;;) {
    try {
      const cluster = await deps.clusters.forRun(ref);
      return await cluster.watching(signal, (watchSession) => watch(cluster, new CachedClusterView(watchSession)));
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      const answer = digested(prechecker.blind(clusterUnreachable(error)));
      if (answer.digest !== known) return answer;
      await sleep(POLL_MS, undefined, { signal });
    }
  }
}

function digested<T extends Omit<Precheck, 'digest'>>(found: T): T & Precheck {
  const answer = { ...found, obstacles: condensed(found.obstacles) };
  return { ...answer, digest: createHash('sha256').update(JSON.stringify(answer)).digest('hex').slice(0, 16) };
}

export function clusterUnreachable(problem: TidegateError): Obstacle {
  return { ...unhealthy('unknown', problem.message), clear: 'fix the cause; Tidegate checks again by itself' };
}

/**
 * Waits until what `find` finds, the `cluster` strategy and the checks have all been clear for `stableFor`, reporting
 * them meanwhile. Past `health.timeout` any obstacle fails the unit; health that holds is given its time even then.
 * Returns, for the audit trail, the checks that failed and whatever broke after all had been clear.
 */
export async function awaitRecovery(deps: Dependencies, unit: Unit, find: Finder): Promise<string | undefined> {
  const { info, cancellationSignal } = Context.current();
  const { health } = unit.step;
  const deadline = info.scheduledTimestampMs + health.timeoutMs;
  const stableForMs = health.strategy === 'none' && health.checks.length === 0 ? 0 : health.stableForMs;
  const cluster = await deps.clusters.forRun(unit.ref);
  const relapses = new Map<string, Obstacle>();
  await cluster.watching(cancellationSignal, async (watchSession) => {
    const look = recoveryLook(deps, unit, () => find(cache, cluster));
    const cache = new CachedClusterView(watchSession);
    let clearSince: number | undefined;
    for (;;) {
      let obstacles = await look(cache, false);
      const wasClear = clearSince !== undefined;
      clearSince ??= Date.now();
      if (obstacles.length === 0 && Date.now() - clearSince >= stableForMs) {
        obstacles = await look(cache, true);
        if (obstacles.length === 0) return;
      }
      for (const obstacle of obstacles.filter(({ key }) => wasClear || key.startsWith('health:check/'))) {
        if (relapses.size < MAX_RELAPSES) relapses.set(obstacle.key, obstacle);
      }
      if (obstacles.length > 0) clearSince = undefined;
      if (obstacles.length > 0 && Date.now() >= deadline) throw notRecovered(unit, obstacles);
      deps.reports.report(unit, 'recover', condensed(obstacles));
      const next = clearSince === undefined ? deadline : clearSince + stableForMs;
      await watchSession.changed(Math.min(POLL_MS, next - Date.now()));
    }
  });
  return relapses.size > 0 ? `recovered after: ${describeObstacles([...relapses.values()])}` : undefined;
}

function recoveryLook(
  deps: Dependencies,
  unit: Unit,
  find: () => Promise<Obstacle[]>,
): (cache: CachedClusterView, isFinal: boolean) => Promise<Obstacle[]> {
  const { health } = unit.step;
  const checks = new Checks(deps, unit.ref, unit.step);
  const recovering = deps.backendOf(unit.step).contextOf(unit).node?.name;
  return async (cache, isFinal) => {
    try {
      const failing = await checks.failing(isFinal ? FRESH_MS : POLL_MS);
      if (isFinal) await cache.watchSession.ensureFresh(FRESH_MS);
      const own = await find();
      const troubles = await cache.evaluate((view) => clusterTroubles(view, health, { recovering }));
      // Obstacles that an override waived were there before the unit, and do not count against it.
      return [...own, ...unwaived([...troubles, ...failing], unit.waived)];
    } catch (error) {
      if (error instanceof TransientError) return [clusterUnreachable(error)];
      throw error;
    }
  };
}

function notRecovered({ step }: Unit, obstacles: Obstacle[]): TidegateError {
  const within = formatDuration(step.health.timeoutMs);
  const isBlind = obstacles.every(({ key }) => key === 'health:unknown');
  return new (isBlind ? UnknownOutcome : TidegateError)(
    `did not recover within ${within} (health.timeout): ${describeObstacles(obstacles)}`,
  );
}

/** A step's checks, tried no more often than is asked, however often the cluster changes. */
export class Checks {
  private last?: { failing: Obstacle[]; at: number };
  private hidden?: { secrets: string[]; at: number };

  constructor(
    private readonly deps: Dependencies,
    private readonly ref: RunRef,
    private readonly step: Step,
  ) {}

  async failing(maxAgeMs = POLL_MS): Promise<Obstacle[]> {
    const { checks } = this.step.health;
    if (checks.length === 0) return [];
    // Timers may fire a little early, and a poll that is skipped for that would come a whole period late.
    if (this.last && Date.now() - this.last.at < maxAgeMs * 0.9) return this.last.failing;
    const owner = { ...this.ref, secrets: () => this.secrets() };
    const failing = await failingChecks(this.deps, owner, checks, Context.current().cancellationSignal);
    this.last = { failing, at: Date.now() };
    return failing;
  }

  private async secrets(): Promise<string[]> {
    const { deps, ref, step } = this;
    if (this.hidden && Date.now() - this.hidden.at < SECRETS_TRUST_MS) return this.hidden.secrets;
    this.hidden = { secrets: await deps.backendOf(step).secrets({ ref, step }), at: Date.now() };
    return this.hidden.secrets;
  }
}
