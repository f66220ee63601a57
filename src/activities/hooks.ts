import { Context } from '@temporalio/activity';
import { NODES } from '../adapters/kubernetes/resources.js';
import type { Action, Hook } from '../plan/model.js';
import { appliesTo } from '../plan/version-range.js';
import { TidegateError, UnknownOutcome } from '../protocol/errors.js';
import { type HookPoint, hooksOf } from '../protocol/hooks.js';
import type { Unit } from '../protocol/units.js';
import { awaitCommand, MAY_HAVE_BEGUN, runCommand } from './commands.js';
import type { Dependencies } from './dependencies.js';
import { CachedClusterView } from './health/cluster-view.js';
import { nodeFacts } from './health/informers.js';
import { POLL_MS } from './health/verdicts.js';
import { mayStartHook } from './hook-lock.js';
import { type ActionEnd, endOfCommand, jobRequestOf, JobRun, withLog } from './jobs.js';
import { variablesOf } from './variables.js';

interface HookCall {
  purpose: HookPoint | 'prepare';
  /** Its place in the step's list. */
  index?: number;
  /** Whether every attempt signals before it starts a command. Not so for a hook that release 0.1.0 scheduled. */
  isMarked?: boolean;
}

interface HookRequest extends Omit<HookCall, 'purpose'> {
  unit: Unit;
  hook: HookPoint;
}

export interface HookActivities {
  /**
   * Runs one of a step's hooks, once for each attempt id, unless it is for other versions. `before` asks for a permit;
   * a hook that fails, fails its unit.
   */
  runHook: (request: HookRequest) => Promise<'other-versions' | undefined>;
}

export function hookActivities(deps: Dependencies): HookActivities {
  return {
    async runHook({ unit, hook: purpose, index = 0, isMarked }) {
      const hook = hooksOf(unit.step, purpose)[index];
      if (!hook || !isDue(deps, unit, hook)) return 'other-versions';
      if (purpose === 'finally') await awaitEarlierHooks(deps, unit);
      await runAction(deps, unit, { purpose, index, isMarked }, hook);
      return undefined;
    },
  };
}

export async function runAction(deps: Dependencies, unit: Unit, call: HookCall, action: Action): Promise<void> {
  deps.reports.report(unit, call.purpose);
  const end =
    action.kind === 'command' ? await byCommand(deps, unit, call, action) : await byJob(deps, unit, call, action);
  if (!end || end.outcome === 'succeeded') return;
  throw new (end.outcome === 'unknown' ? UnknownOutcome : TidegateError)(
    await withLog(`${call.purpose}: ${end.summary}`, end),
  );
}

/**
 * Asks for the permit for a unit's next act, which follows its first `hooksDone` `before` hooks. `minRemaining` applies
 * only to the start of a unit, and the first hook that ran was that start.
 */
export async function requirePermit(deps: Dependencies, unit: Unit, hooksDone = Infinity): Promise<void> {
  const earlier = hooksOf(unit.step, 'before').slice(0, hooksDone);
  const { startsBeforeHook } = deps.backendOf(unit.step).contextOf(unit);
  const hasStarted = startsBeforeHook || earlier.some((hook) => isDue(deps, unit, hook));
  await deps.permits.require(unit, hasStarted ? 'continue' : 'start');
}

function isDue(deps: Dependencies, unit: Unit, { versions }: Hook): boolean {
  return versions === undefined || appliesTo(versions, deps.backendOf(unit.step).contextOf(unit).version ?? '');
}

/** An abort ends the wait for a hook's command, but not the command, which `finally` must not overtake. */
async function awaitEarlierHooks(deps: Dependencies, unit: Unit): Promise<void> {
  for (const purpose of ['before', 'after'] as const) {
    for (const index of hooksOf(unit.step, purpose).keys())
      await awaitCommand(deps, { unit, purpose: nameOf({ purpose, index }) });
  }
}

function nameOf({ purpose, index }: HookCall): string {
  return index ? `${purpose}-${index + 1}` : purpose;
}

function needsPermit({ purpose }: HookCall): boolean {
  return purpose === 'before' || purpose === 'prepare';
}

async function byCommand(
  deps: Dependencies,
  unit: Unit,
  call: HookCall,
  { argv, timeoutMs }: Extract<Action, { kind: 'command' }>,
): Promise<ActionEnd> {
  const { info, cancellationSignal } = Context.current();
  const purpose = nameOf(call);
  const result = await runCommand(deps, {
    variables: variablesOf(deps, unit),
    unit,
    purpose,
    argv,
    timeoutMs,
    mayHaveBegun: !call.isMarked && info.attempt > 1,
    secrets: () => deps.backendOf(unit.step).secrets(unit),
    async beforeStart() {
      if (!(await mayStartHook(deps.home, purpose)))
        throw new UnknownOutcome(`${call.purpose}: ${argv[0]} ${MAY_HAVE_BEGUN}`);
      if (needsPermit(call)) await requirePermit(deps, unit, call.index);
    },
    signal: cancellationSignal,
  });
  return endOfCommand(argv, result);
}

/** Undefined when the unit's node has been deleted, which the unit's next activity will find. */
async function byJob(
  deps: Dependencies,
  unit: Unit,
  call: HookCall,
  { job, timeoutMs }: Extract<Action, { kind: 'job' }>,
): Promise<ActionEnd | undefined> {
  const { info, cancellationSignal } = Context.current();
  const { purpose, index } = call;
  const cluster = await deps.clusters.forRun(unit.ref);
  const { node: own } = deps.backendOf(unit.step).contextOf(unit);
  const raw = own && (await cluster.get(NODES, own));
  if (raw?.metadata?.uid !== own?.uid) return undefined;
  const node = raw && nodeFacts(raw);
  const run = new JobRun(cluster, jobRequestOf(deps, unit, { job, purpose, index, timeoutMs }, node), () =>
    deps.backendOf(unit.step).secrets(unit),
  );
  const createdAt = await run.find();
  if (createdAt === undefined) {
    if (info.attempt > 1 && run.mayHaveExpired(info.scheduledTimestampMs)) {
      throw new UnknownOutcome(
        `${purpose}: ${run.title} may have run and expired while no worker ran, and is not run twice`,
      );
    }
    if (needsPermit(call)) await requirePermit(deps, unit, index);
    await (needsPermit(call) ? deps.permits.guardWrites(unit, () => run.create()) : run.create());
  }
  const deadline = (createdAt ?? Date.now()) + timeoutMs;
  return cluster.watching(cancellationSignal, async (watchSession) => {
    const cache = new CachedClusterView(watchSession);
    for (;;) {
      const state = await run.state(cache);
      if (node && (await cache.evaluate((view) => view.node(node.name)?.uid)) !== node.uid) return undefined;
      if (!state || state.outcome || Date.now() >= deadline) return run.endOf(state);
      deps.reports.report(unit, purpose, state.obstacles);
      await watchSession.changed(Math.min(POLL_MS, deadline - Date.now()));
    }
  });
}
