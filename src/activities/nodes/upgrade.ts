import { apiStatusOf } from '../../adapters/kubernetes/api-errors.js';
import type { Action } from '../../plan/model.js';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import { evicts } from '../../rules/drain/filters.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { describeObstacles, unwaived } from '../../rules/health/obstacles.js';
import { Admission } from '../../rules/nodes/admission.js';
import type { Upgrade } from '../../rules/nodes/claim-schema.js';
import { beginning, retracting } from '../../rules/nodes/claim.js';
import { hasRebooted, isProven, isUnderWay, upgradeOf } from '../../rules/nodes/progress.js';
import { commandHasBegun, runCommand } from '../commands.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { clusterUnreachable, POLL_MS } from '../health/verdicts.js';
import { type ActionEnd, endOfCommand, jobRequestOf, JobRun, type JobState } from '../jobs.js';
import { variablesOf } from '../variables.js';
import { requeue } from '../unit-ending.js';
import { workerId } from '../worker-id.js';
import { NodeContext } from './context.js';

/** Runs the node's upgrade, or follows the attempt that is under way. Undefined when neither is needed. */
export async function runUpgrade(context: NodeContext, node: NodeFacts): Promise<ActionEnd | undefined> {
  const { rollout, unit } = context;
  const earlier = upgradeOf(rollout, node);
  const followed = earlier?.ticket === unit.ticket || isUnderWay(rollout, earlier, Date.now()) ? earlier : undefined;
  if (!followed && isProven(rollout, node)) return undefined;
  context.deps.reports.report(unit, 'upgrade');
  const action = unit.step.nodes.upgrade;
  if (action.kind === 'replace') throw new Error('A replaced node is not upgraded in place.');
  if (action.kind === 'job') return byJob(context, action, node, followed);
  return watchingForDeletion(context, byCommand(context, action, followed));
}

/** Runs `work` while watching the Node: a command may delete it and keep running, and the absence must be recorded. */
async function watchingForDeletion<T>({ deps, unit }: NodeContext, command: Promise<T>): Promise<T> {
  let isOver = false;
  let wake = (): void => undefined;
  const watch = NodeContext.make(deps, unit, async (context) => {
    ({ wake } = context.cache.watchSession);
    while (!isOver) {
      await context.getCached().catch((error: unknown) => {
        if (!(error instanceof TransientError)) throw error;
      });
      await context.cache.watchSession.changed(POLL_MS);
    }
  }).catch(() => undefined);
  return command.finally(() => {
    isOver = true;
    wake();
    return watch;
  });
}

async function byCommand(
  context: NodeContext,
  { argv, timeoutMs }: Extract<Action, { kind: 'command' }>,
  followed?: Upgrade,
): Promise<ActionEnd> {
  const { deps, unit, cache } = context;
  const launcher = workerId(deps.home);
  // The worker died, or the API server went away, between marking the node and starting the command.
  const neverStarted =
    followed?.ticket === unit.ticket &&
    launcher !== undefined &&
    followed.launcher === launcher &&
    Date.now() < followed.at + timeoutMs &&
    !commandHasBegun(deps, { unit, purpose: 'upgrade' });
  let markedAt = followed?.at;
  if (neverStarted) await retract(context, markedAt);
  const result = await runCommand(deps, {
    unit: followed ? { ...unit, ref: { ...unit.ref, run: followed.run }, ticket: followed.ticket } : unit,
    purpose: 'upgrade',
    variables: variablesOf(deps, unit),
    argv,
    timeoutMs,
    mayHaveBegun: followed !== undefined && !neverStarted,
    beforeStart: async () => (markedAt = await begin(context, launcher)),
    signal: cache.watchSession.signal,
    secrets: () => deps.backendOf(unit.step).secrets(unit),
  });
  if (result.neverRan) await retract(context, markedAt);
  // ssh ends with 255 when its connection drops, as it does when the node reboots.
  const isCutOff = result.outcome === 'failed' && !result.neverRan && (result.exitCode ?? 255) === 255;
  return { ...endOfCommand(argv, result), outcome: isCutOff ? 'unknown' : result.outcome };
}

async function byJob(
  context: NodeContext,
  { job, timeoutMs }: Extract<Action, { kind: 'job' }>,
  node: NodeFacts,
  followed?: Upgrade,
): Promise<ActionEnd> {
  const request = jobRequestOf(context.deps, context.unit, { job, purpose: 'upgrade', timeoutMs }, node);
  const secrets = (): Promise<string[]> => context.deps.backendOf(context.unit.step).secrets(context.unit);
  if (followed) {
    const run = new JobRun(context.cluster, { ...request, run: followed.run, ticket: followed.ticket }, secrets);
    if ((await run.find()) !== undefined) return follow(context, run, followed.at + timeoutMs);
    if (isProven(context.rollout, node) || run.mayHaveExpired(followed.at)) return run.endOf(undefined);
    // The worker died between marking the node and creating the Job.
    await retract(context, followed.at);
  }
  const run = new JobRun(context.cluster, request, secrets);
  const markedAt = await begin(context);
  await context.deps.permits
    .guardWrites(context.unit, () => run.create())
    .catch(async (error: unknown) => {
      // After any other outage the Job may exist.
      const isRefused =
        !(error instanceof TransientError) || apiStatusOf(error)?.message.includes('failed calling webhook');
      if (isRefused) await retract(context, markedAt);
      throw error;
    });
  return follow(context, run, Date.now() + timeoutMs);
}

/** The point of no return: from here on the node keeps its cordon until it is verified. Returns the mark's time. */
export async function begin(context: NodeContext, launcher?: string): Promise<number> {
  const { unit, rollout } = context;
  await requireStillFit(context);
  const at = Date.now();
  await context.patch((node) => {
    const { bootId, heartbeat } = node;
    const attempt = { target: rollout.target, run: unit.ref.run, ticket: unit.ticket, at, bootId, heartbeat };
    const change = beginning(context.claimOn(node), { ...attempt, launcher });
    if (!change) throw new TransientError(`Another worker has just begun to upgrade node ${node.name}.`);
    return change;
  });
  // Last, so that nothing but the start itself comes after the permit.
  await context.deps.permits.require(unit, 'continue').catch(async (refusal: unknown) => {
    await retract(context, at);
    throw refusal;
  });
  context.recordEvent('UpgradeStarted', unit.pin.version ? `upgrading to ${unit.pin.version}` : 'upgrading');
  return at;
}

/** Hours may have passed since the drain. Where there was none, it is the upgrade that disrupts the node's pods. */
export async function requireStillFit(context: NodeContext): Promise<void> {
  const { unit, rollout, cache } = context;
  const { drain, verify } = unit.step.nodes;
  const node = await context.getCached();
  if (drain.mode !== 'none' && !node.cordoned) requeue('someone uncordoned it');
  if (verify === 'reboot' && node.bootId === '') {
    throw new TidegateError(`Node ${node.name} reports no boot id, so no reboot could be proved. Use verify: ready.`);
  }
  if (unit.step.health.strategy === 'none' || (await cache.evaluate((view) => evicts(view, drain)))) return;
  const holds = await cache.evaluateFresh(
    (view) =>
      unwaived(new Admission(view, rollout, unit.waived).obstaclesFromPods(node, view.podsOn(node.name)), unit.waived),
    FRESH_MS,
  );
  if (holds.length > 0) requeue(describeObstacles(holds));
}

/** Takes back the mark of an attempt that provably never started. */
export async function retract(context: NodeContext, markedAt: number | undefined): Promise<void> {
  await context.patch((node) => retracting(context.claimOn(node), markedAt));
}

/** The API server may be away meanwhile, since the Job may be upgrading it. */
async function follow(context: NodeContext, run: JobRun, deadline: number): Promise<ActionEnd> {
  const { unit, cache } = context;
  for (;;) {
    try {
      const state = await run.state(cache);
      const node = await context.getCached();
      if (!state || state.outcome || Date.now() >= deadline) return await run.endOf(state);
      if (isRedundant(context, node, state)) {
        await run.remove();
        return await run.endOf(undefined);
      }
      context.deps.reports.report(unit, 'upgrade', state.obstacles);
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      if (Date.now() >= deadline) return run.endOf({ failedPods: 0, pods: [], obstacles: [] });
      context.deps.reports.report(unit, 'upgrade', [clusterUnreachable(error)]);
    }
    await cache.watchSession.changed(Math.max(100, Math.min(POLL_MS, deadline - Date.now())));
  }
}

/**
 * Whether a second pod of the Job is needless: its reboot has proved the upgrade, and another might reboot the node
 * again. A plan that sets `backoffLimit`, or comes from system-upgrade-controller, expects that pod and gets it.
 */
function isRedundant({ rollout }: NodeContext, node: NodeFacts, { pods, failedPods }: JobState): boolean {
  const { upgrade: action, replacesPlan } = rollout.step.nodes;
  const upgrade = upgradeOf(rollout, node);
  if (!upgrade || replacesPlan || action.kind !== 'job' || action.job.backoffLimit !== undefined) return false;
  const isReplaced = (failedPods > 0 || pods.length > 1) && pods.some((pod) => pod.phase === 'Running');
  return hasRebooted(node, upgrade) && isProven(rollout, node) && !isReplaced;
}
