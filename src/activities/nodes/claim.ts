import { TidegateError } from '../../protocol/errors.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { evicts } from '../../rules/drain/filters.js';
import { planDrain } from '../../rules/drain/forecast.js';
import { clusterTroubles } from '../../rules/health/cluster.js';
import type { ClusterView, NodeFacts } from '../../rules/health/facts.js';
import { describeObstacles, unwaived } from '../../rules/health/obstacles.js';
import { type Hosted, hostedOn } from '../../rules/health/hosted.js';
import { Admission, lockOn } from '../../rules/nodes/admission.js';
import { claiming, cordoning } from '../../rules/nodes/claim.js';
import { needsNoDisruption, progressOf } from '../../rules/nodes/progress.js';
import { SkewPolicy } from '../../rules/nodes/skew.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { Checks } from '../health/verdicts.js';
import { requeue, unitEnds } from '../unit-ending.js';
import { executionId, type NodeContext } from './context.js';

const VERDICT_LASTS_MS = 30_000;
const MAX_JITTER_MS = 600;

/** `begun`: an earlier attempt has started the upgrade, so hooks, cordon and drain are not repeated. */
export type Progress = 'claimed' | 'begun';

interface Judgement {
  obstacles: Obstacle[];
  hosted: Hosted[];
  refusal?: string;
}

/** Writes the unit's claim on its node, unless it is there already. */
export async function claim(context: NodeContext): Promise<Progress> {
  const { unit, rollout } = context;
  const node = await context.getLive();
  const hasBegun = needsNoDisruption(rollout, node, Date.now());
  if (context.holds(node)) return hasBegun ? 'begun' : 'claimed';
  requireDue(context, node);
  const { hosted } = hasBegun ? { hosted: node.claim?.hosted ?? [] } : passed(await judgeFresh(context, unit.waived));
  const { plan, run } = unit.ref;
  const execution = executionId();
  await context.patch((latest) => {
    requireDue(context, latest);
    return claiming(latest, {
      plan,
      run,
      step: unit.step.name,
      ticket: unit.ticket,
      execution,
      hosted,
      replaces: unit.node.replaces,
    });
  });
  return hasBegun ? 'begun' : 'claimed';
}

function requireDue({ rollout }: NodeContext, node: NodeFacts): void {
  const progress = progressOf(rollout, node);
  if (progress === 'done') throw unitEnds({ result: 'done', message: 'it needed no upgrade' });
  if (progress === 'ignored') requeue('it is ignored');
  if (node.claim && node.claim.plan !== rollout.ref.plan) requeue(lockOn(node).message);
}

/**
 * Checks the budget again, now that our claim is visible to every plan and earlier claims to us, and asks for a permit.
 * Two plans that claimed at once may both see a full budget, so each waits a random jitter and one backs off.
 */
export async function confirmClaim(context: NodeContext, moment: 'start' | 'continue'): Promise<Hosted[]> {
  const { unit, cache } = context;
  const isStale = Date.now() - Date.parse(unit.judgedAt) > VERDICT_LASTS_MS;
  const failing = isStale ? await judgedByTheGateAlone(context) : [];
  const standoffEnds = Date.now() + Math.random() * MAX_JITTER_MS;
  await judgeFresh(context, unit.waived);
  for (;;) {
    const { waived } = await context.deps.permits.require(unit, moment);
    const judgement = await context.evaluate((view, node) => judge(context, view, node, waived));
    judgement.obstacles.push(...unwaived(failing, waived));
    if (judgement.obstacles.length === 0 || Date.now() >= standoffEnds) return passed(judgement).hosted;
    await cache.watchSession.changed(standoffEnds - Date.now());
  }
}

/** The checks that are too costly to repeat for every claim. */
async function judgedByTheGateAlone(context: NodeContext): Promise<Obstacle[]> {
  const { deps, unit, rollout, cluster } = context;
  const failing = await new Checks(deps, unit.ref, unit.step).failing();
  if (!SkewPolicy.appliesTo(rollout)) return failing;
  const apiServer = await cluster.recentServerVersion();
  return [
    ...failing,
    ...(await context.evaluate((view, node) => new SkewPolicy(view, rollout, apiServer).obstaclesOn(node))),
  ];
}

export async function cordon(context: NodeContext, moment: 'start' | 'continue'): Promise<void> {
  const before = await context.getCached();
  if (context.claimOn(before).turn !== undefined) return;
  context.deps.reports.report(context.unit, 'cordon');
  const hosted = await confirmClaim(context, moment);
  const isWanted = context.unit.step.nodes.drain.mode !== 'none';
  const after = await context.deps.permits.guardWrites(context.unit, () =>
    context.patch((node) => cordoning(node, { ...context.claimOn(node), hosted }, isWanted)),
  );
  if (after.cordoned && !before.cordoned) context.recordEvent('Cordoned', 'cordoned for its upgrade');
}

async function judgeFresh(context: NodeContext, waived: string[]): Promise<Judgement> {
  const rule = (view: ClusterView, node: NodeFacts): Judgement => judge(context, view, node, waived);
  await context.evaluate(rule);
  await context.cache.watchSession.ensureFresh(FRESH_MS);
  return context.evaluate(rule);
}

function judge({ rollout }: NodeContext, view: ClusterView, node: NodeFacts, waived: string[]): Judgement {
  const { step } = rollout;
  const { health, nodes } = step;
  const obstacles = [...clusterTroubles(view, health), ...new Admission(view, rollout, waived).obstaclesOn(node)];
  const now = Date.now();
  return {
    obstacles: unwaived(obstacles, waived),
    hosted: hostedOn(view, health, node.name, node.claim?.hosted),
    refusal: evicts(view, nodes.drain) ? planDrain(view, { node, step, waived }, now).refusal : undefined,
  };
}

function passed(judgement: Judgement): Judgement {
  if (judgement.obstacles.length > 0) requeue(describeObstacles(judgement.obstacles));
  if (judgement.refusal) throw new TidegateError(judgement.refusal);
  return judgement;
}
