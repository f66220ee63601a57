import { Context } from '@temporalio/activity';
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import type { Step } from '../../plan/model.js';
import { formatDuration } from '../../protocol/duration.js';
import { Outage, Problem, UnknownOutcome } from '../../protocol/errors.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { ReleaseSurveyRequest, RunRef, Survey, Unit } from '../../protocol/units.js';
import { clusterTroubles } from '../../rules/health/cluster.js';
import { condensed, describeObstacles, unhealthy, unwaived } from '../../rules/health/obstacles.js';
import { failingChecks } from './checks.js';
import type { Dependencies } from '../dependencies.js';
import { FRESH_MS, Sight } from './cluster-view.js';
import { report } from '../plan-link.js';
import { stepSecrets } from '../step-secrets.js';

/** What no watch tells of is looked at this often: checks, an API server that was away, Helm's locks. */
export const POLL_MS = 2000;
const SECRETS_TRUST_MS = 30_000;
const SETBACKS_KEPT = 3;

/** Finds obstacles. It is called again when something that it read through `sight` changes, and every two seconds. */
export type Finder = (sight: Sight, cluster: Cluster) => Promise<Obstacle[]>;

/** The gate's look at a hop: the `cluster` strategy without the release's own workloads, the checks, and `also`. */
export function surveyHop(deps: Dependencies, request: ReleaseSurveyRequest, also?: Finder): Promise<Survey> {
  const { ref, step } = request;
  const release = `${step.release.namespace}/${step.release.name}`;
  const checks = new Checks(deps, ref, step);
  return survey(deps, request, {
    blind: (obstacle) => ({ obstacles: [obstacle] }),
    async look(sight, cluster) {
      const others = await Promise.all([checks.failing(), also?.(sight, cluster) ?? []]);
      const troubles = await sight.lookAfresh(
        (view) => clusterTroubles(view, step.health, { release }),
        request.known === undefined ? FRESH_MS : Infinity,
      );
      return { obstacles: [...troubles, ...others.flat()] };
    },
  });
}

interface Surveyor<T> {
  look(sight: Sight, cluster: Cluster): Promise<T>;
  /** The answer when the cluster cannot be read. */
  blind(obstacle: Obstacle): T;
}

/** Answers at once or, given a digest that is `known`, as soon as the answer is another. */
export async function survey<T extends Omit<Survey, 'digest'>>(
  deps: Dependencies,
  { ref, known }: { ref: RunRef; known?: string },
  surveyor: Surveyor<T>,
): Promise<T & Survey> {
  const signal = Context.current().cancellationSignal;
  async function watch(cluster: Cluster, sight: Sight): Promise<T & Survey> {
    for (;;) {
      const answer = digested(await surveyor.look(sight, cluster));
      if (answer.digest !== known) return answer;
      await sight.lookout.changed(POLL_MS);
    }
  }
  for (;;) {
    try {
      const cluster = await deps.clusters.forRun(ref);
      return await cluster.watching(signal, (lookout) => watch(cluster, new Sight(lookout)));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const answer = digested(surveyor.blind(outOfSight(error)));
      if (answer.digest !== known) return answer;
      await sleep(POLL_MS, undefined, { signal });
    }
  }
}

function digested<T extends Omit<Survey, 'digest'>>(found: T): T & Survey {
  const answer = { ...found, obstacles: condensed(found.obstacles) };
  return { ...answer, digest: createHash('sha256').update(JSON.stringify(answer)).digest('hex').slice(0, 16) };
}

export function outOfSight(problem: Problem): Obstacle {
  return { ...unhealthy('unknown', problem.message), clear: 'mend the cause; Tidegate looks again by itself' };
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
  const setbacks = new Map<string, Obstacle>();
  await cluster.watching(cancellationSignal, async (lookout) => {
    const look = recoveryLook(deps, unit, () => find(sight, cluster));
    const sight = new Sight(lookout);
    let clearSince: number | undefined;
    for (;;) {
      let obstacles = await look(sight, false);
      const wasClear = clearSince !== undefined;
      clearSince ??= Date.now();
      if (obstacles.length === 0 && Date.now() - clearSince >= stableForMs) {
        obstacles = await look(sight, true);
        if (obstacles.length === 0) return;
      }
      for (const obstacle of obstacles.filter(({ key }) => wasClear || key.startsWith('health:check/'))) {
        if (setbacks.size < SETBACKS_KEPT) setbacks.set(obstacle.key, obstacle);
      }
      if (obstacles.length > 0) clearSince = undefined;
      if (obstacles.length > 0 && Date.now() >= deadline) throw notRecovered(unit, obstacles);
      report(unit, 'recover', condensed(obstacles));
      const next = clearSince === undefined ? deadline : clearSince + stableForMs;
      await lookout.changed(Math.min(POLL_MS, next - Date.now()));
    }
  });
  return setbacks.size > 0 ? `recovered after: ${describeObstacles([...setbacks.values()])}` : undefined;
}

function recoveryLook(
  deps: Dependencies,
  unit: Unit,
  find: () => Promise<Obstacle[]>,
): (sight: Sight, isFinal: boolean) => Promise<Obstacle[]> {
  const { health } = unit.step;
  const checks = new Checks(deps, unit.ref, unit.step);
  const recovering = 'node' in unit ? unit.node.name : undefined;
  return async (sight, isFinal) => {
    try {
      const failing = await checks.failing(isFinal ? FRESH_MS : POLL_MS);
      if (isFinal) await sight.lookout.confirm(FRESH_MS);
      const own = await find();
      const troubles = await sight.look((view) => clusterTroubles(view, health, { recovering }));
      // What an override let the unit past was there before it, and is not its doing.
      return [...own, ...unwaived([...troubles, ...failing], unit.waived)];
    } catch (error) {
      if (error instanceof Outage) return [outOfSight(error)];
      throw error;
    }
  };
}

function notRecovered({ step }: Unit, obstacles: Obstacle[]): Problem {
  const within = formatDuration(step.health.timeoutMs);
  const isBlind = obstacles.every(({ key }) => key === 'health:unknown');
  return new (isBlind ? UnknownOutcome : Problem)(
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
    this.hidden = { secrets: await stepSecrets(deps, { ref, step }), at: Date.now() };
    return this.hidden.secrets;
  }
}
