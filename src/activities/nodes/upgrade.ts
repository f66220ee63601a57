import { refusalOf } from '../../adapters/kubernetes/api-errors.js';
import type { Action } from '../../plan/model.js';
import { Outage, Problem } from '../../protocol/errors.js';
import { evicts } from '../../rules/drain/filters.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { describeObstacles, unwaived } from '../../rules/health/obstacles.js';
import { Admission } from '../../rules/nodes/admission.js';
import { beginning, retracting, type Upgrade } from '../../rules/nodes/claim.js';
import { hasRebooted, isProven, isUnderWay, upgradeOf } from '../../rules/nodes/progress.js';
import { commandHasBegun, runCommand } from '../commands.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { outOfSight, POLL_MS } from '../health/verdicts.js';
import { type ActionEnd, JobRun, type JobState, orderOf } from '../jobs.js';
import { report, requirePermit, underPermit } from '../plan-link.js';
import { stepSecrets } from '../step-secrets.js';
import { launcherId } from '../worker-id.js';
import { giveBack, Visit } from './context.js';

/** Runs the node's upgrade, or follows the attempt that is under way. Undefined when neither is needed. */
export async function runUpgrade(visit: Visit, node: NodeFacts): Promise<ActionEnd | undefined> {
  const { rollout, unit } = visit;
  const earlier = upgradeOf(rollout, node);
  const followed = earlier?.ticket === unit.ticket || isUnderWay(rollout, earlier, Date.now()) ? earlier : undefined;
  if (!followed && isProven(rollout, node)) return undefined;
  report(unit, 'upgrade');
  const action = unit.step.nodes.upgrade;
  if (action.kind === 'job') return byJob(visit, action, node, followed);
  return watchingForDeletion(visit, byCommand(visit, action, followed));
}

/** A command may delete its Node and run on. Seeing that puts the absence on record meanwhile. */
async function watchingForDeletion<T>({ deps, unit }: Visit, command: Promise<T>): Promise<T> {
  let isOver = false;
  let wake = (): void => undefined;
  const watch = Visit.make(deps, unit, async (visit) => {
    ({ wake } = visit.sight.lookout);
    while (!isOver) {
      await visit.glance().catch((error: unknown) => {
        if (!(error instanceof Outage)) throw error;
      });
      await visit.sight.lookout.changed(POLL_MS);
    }
  }).catch(() => undefined);
  return command.finally(() => {
    isOver = true;
    wake();
    return watch;
  });
}

async function byCommand(
  visit: Visit,
  { argv, timeoutMs }: Extract<Action, { kind: 'command' }>,
  followed?: Upgrade,
): Promise<ActionEnd> {
  const { deps, unit, sight } = visit;
  const launcher = launcherId(deps.home);
  // The worker died, or the API server went away, between marking the node and starting the command.
  const neverStarted =
    followed?.ticket === unit.ticket &&
    launcher !== undefined &&
    followed.launcher === launcher &&
    Date.now() < followed.at + timeoutMs &&
    !commandHasBegun(deps, { unit, purpose: 'upgrade' });
  let markedAt = followed?.at;
  if (neverStarted) await retract(visit, markedAt);
  const result = await runCommand(deps, {
    unit: followed ? { ...unit, ref: { ...unit.ref, run: followed.run }, ticket: followed.ticket } : unit,
    purpose: 'upgrade',
    node: unit.node.name,
    version: unit.pin.version,
    argv,
    timeoutMs,
    mayHaveBegun: followed !== undefined && !neverStarted,
    beforeStart: async () => (markedAt = await begin(visit, launcher)),
    signal: sight.lookout.signal,
    secrets: () => stepSecrets(deps, unit),
  });
  if (result.neverRan) await retract(visit, markedAt);
  // ssh ends with 255 when its connection drops, as it does when the node reboots.
  const isCutOff = result.outcome === 'failed' && !result.neverRan && (result.exitCode ?? 255) === 255;
  const summary = `${argv[0]} ${result.summary}`;
  return { outcome: isCutOff ? 'unknown' : result.outcome, summary, log: () => Promise.resolve(result.log) };
}

async function byJob(
  visit: Visit,
  { job, timeoutMs }: Extract<Action, { kind: 'job' }>,
  node: NodeFacts,
  followed?: Upgrade,
): Promise<ActionEnd> {
  const order = orderOf(visit.unit, { job, purpose: 'upgrade', timeoutMs }, node);
  const secrets = (): Promise<string[]> => stepSecrets(visit.deps, visit.unit);
  if (followed) {
    const run = new JobRun(visit.cluster, { ...order, run: followed.run, ticket: followed.ticket }, secrets);
    if ((await run.find()) !== undefined) return follow(visit, run, followed.at + timeoutMs);
    if (isProven(visit.rollout, node) || run.mayHaveExpired(followed.at)) return run.endOf(undefined);
    // The worker died between marking the node and creating the Job.
    await retract(visit, followed.at);
  }
  const run = new JobRun(visit.cluster, order, secrets);
  const markedAt = await begin(visit);
  await underPermit(visit.unit, () => run.create()).catch(async (error: unknown) => {
    // After any other outage the Job may exist.
    const isRefused = !(error instanceof Outage) || refusalOf(error)?.message.includes('failed calling webhook');
    if (isRefused) await retract(visit, markedAt);
    throw error;
  });
  return follow(visit, run, Date.now() + timeoutMs);
}

/** The point of no return: from here on the node keeps its cordon until it is verified. Returns the mark's time. */
async function begin(visit: Visit, launcher?: string): Promise<number> {
  const { unit, rollout } = visit;
  await requireStillFit(visit);
  const at = Date.now();
  await visit.change((node) => {
    const { bootId, heartbeat } = node;
    const attempt = { target: rollout.target, run: unit.ref.run, ticket: unit.ticket, at, bootId, heartbeat };
    const change = beginning(visit.claimOn(node), { ...attempt, launcher });
    if (!change) throw new Outage(`Another worker has just begun to upgrade node ${node.name}.`);
    return change;
  });
  // Last, so that nothing but the start itself comes after the permit.
  await requirePermit(unit, 'continue').catch(async (refusal: unknown) => {
    await retract(visit, at);
    throw refusal;
  });
  visit.announce('UpgradeStarted', unit.pin.version ? `upgrading to ${unit.pin.version}` : 'upgrading');
  return at;
}

/** Hours may have passed since the drain. Where there was none, it is the upgrade that disrupts the node's pods. */
async function requireStillFit(visit: Visit): Promise<void> {
  const { unit, rollout, sight } = visit;
  const { drain, verify } = unit.step.nodes;
  const node = await visit.glance();
  if (drain.mode !== 'none' && !node.cordoned) giveBack('someone uncordoned it');
  if (verify === 'reboot' && node.bootId === '') {
    throw new Problem(`Node ${node.name} reports no boot id, so no reboot could be proved. Use verify: ready.`);
  }
  if (unit.step.health.strategy === 'none' || (await sight.look((view) => evicts(view, drain)))) return;
  const holds = await sight.lookAfresh(
    (view) => unwaived(new Admission(view, rollout, unit.waived).podHolds(node, view.podsOn(node.name)), unit.waived),
    FRESH_MS,
  );
  if (holds.length > 0) giveBack(describeObstacles(holds));
}

/** Takes back the mark of an attempt that provably never started. */
async function retract(visit: Visit, markedAt: number | undefined): Promise<void> {
  await visit.change((node) => retracting(visit.claimOn(node), markedAt));
}

/** The API server may be away meanwhile, since the Job may be upgrading it. */
async function follow(visit: Visit, run: JobRun, deadline: number): Promise<ActionEnd> {
  const { unit, sight } = visit;
  for (;;) {
    try {
      const state = await run.state(sight);
      const node = await visit.glance();
      if (!state || state.outcome || Date.now() >= deadline) return await run.endOf(state);
      if (isSpent(visit, node, state)) {
        await run.remove();
        return await run.endOf(undefined);
      }
      report(unit, 'upgrade', state.obstacles);
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
      if (Date.now() >= deadline) return run.endOf({ failedPods: 0, pods: [], obstacles: [] });
      report(unit, 'upgrade', [outOfSight(error)]);
    }
    await sight.lookout.changed(Math.max(100, Math.min(POLL_MS, deadline - Date.now())));
  }
}

/**
 * The Job's reboot has proved the upgrade and killed its pod; a second pod might reboot the node again. A plan that
 * sets `backoffLimit`, or comes from system-upgrade-controller, expects that second pod and gets it.
 */
function isSpent({ rollout }: Visit, node: NodeFacts, { pods, failedPods }: JobState): boolean {
  const { upgrade: action, replacesPlan } = rollout.step.nodes;
  const upgrade = upgradeOf(rollout, node);
  if (!upgrade || replacesPlan || action.kind !== 'job' || action.job.backoffLimit !== undefined) return false;
  const isReplaced = (failedPods > 0 || pods.length > 1) && pods.some((pod) => pod.phase === 'Running');
  return hasRebooted(node, upgrade) && isProven(rollout, node) && !isReplaced;
}
