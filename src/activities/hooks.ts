import { Context } from '@temporalio/activity';
import { NODES } from '../adapters/kubernetes/resources.js';
import { lastLines } from '../adapters/redaction.js';
import type { Action, Hook } from '../plan/model.js';
import { appliesTo } from '../plan/version-range.js';
import { TidegateError, TransientError, UnknownOutcome } from '../protocol/errors.js';
import { type HookPoint, hooksOf } from '../protocol/hooks.js';
import type { Output, Unit } from '../protocol/units.js';
import { awaitCommand, MAY_HAVE_BEGUN, runCommand } from './commands.js';
import type { Dependencies } from './dependencies.js';
import { CachedClusterView } from './health/cluster-view.js';
import { nodeFacts } from './health/informers.js';
import { POLL_MS } from './health/verdicts.js';
import { mayStartHook } from './hook-lock.js';
import { type ActionEnd, endOfCommand, jobRequestOf, JobRun, withLog } from './jobs.js';
import { variablesOf } from './variables.js';

/** What is kept of an output. Every unit's goes into the plan's history. */
const KEPT = { lines: 10, characters: 1000 };

interface HookCall {
  purpose: HookPoint | 'prepare' | 'run' | 'request' | 'add' | 'remove';
  /** Awaited just before a real start, ahead of the permit. If it throws, nothing starts. */
  beforeStart?: () => Promise<unknown>;
  /** Its place in the step's list. */
  index?: number;
  /** Whether every attempt signals before it starts a command. Not so for a hook that release 0.1.0 scheduled. */
  isMarked?: boolean;
}

interface HookRequest extends Pick<HookCall, 'index' | 'isMarked'> {
  unit: Unit;
  hook: HookPoint;
}

export type HookResult = 'other-versions' | Output | undefined;

export interface HookActivities {
  /**
   * Runs one of a step's hooks, once for each attempt id, unless it is for other versions. `before` asks for a permit;
   * a hook that fails, fails its unit.
   */
  runHook: (request: HookRequest) => Promise<HookResult>;
}

export function hookActivities(deps: Dependencies): HookActivities {
  return {
    async runHook({ unit, hook: purpose, index = 0, isMarked }) {
      const hook = hooksOf(unit.step, purpose)[index];
      if (!hook || !isDue(deps, unit, hook)) return 'other-versions';
      if (purpose === 'finally') await awaitEarlierHooks(deps, unit);
      return runAction(deps, unit, { purpose, index, isMarked }, hook);
    },
  };
}

/** Runs a command or Job that must succeed. */
export async function runAction(
  deps: Dependencies,
  unit: Unit,
  call: HookCall,
  action: Action,
): Promise<Output | undefined> {
  const end = await attemptAction(deps, unit, call, action);
  if (end && end.outcome !== 'succeeded') throw await failureOf(call, end);
  return outputOf(call, end);
}

/** Runs a command or Job at most once for the unit's attempt id, and returns how it ended. */
function attemptAction(deps: Dependencies, unit: Unit, call: HookCall, action: Action): Promise<ActionEnd | undefined> {
  deps.reports.report(unit, call.purpose);
  return action.kind === 'command' ? byCommand(deps, unit, call, action) : byJob(deps, unit, call, action);
}

async function failureOf({ purpose }: HookCall, end: ActionEnd): Promise<TidegateError> {
  return new (end.outcome === 'unknown' ? UnknownOutcome : TidegateError)(
    await withLog(`${purpose}: ${end.summary}`, end),
  );
}

async function outputOf(call: HookCall, end: ActionEnd | undefined): Promise<Output | undefined> {
  const text = lastLines((await end?.log()) ?? '', KEPT);
  return text === '' ? undefined : { of: nameOf(call), text };
}

/**
 * For an action whose result the cluster will show. One whose end was not seen, as when its worker died,
 * may well have worked, and is left to that proof.
 */
export async function requestBy(
  deps: Dependencies,
  unit: Unit,
  call: HookCall,
  action: Action,
): Promise<{ output?: Output; failure?: TidegateError; exitCode?: number }> {
  const end = await attemptAction(deps, unit, { ...call, isMarked: true }, action).catch((error: unknown) => {
    if (!(error instanceof UnknownOutcome)) throw error;
  });
  if (!end) return {};
  if (end.outcome === 'succeeded' || end.outcome === 'unknown') return { output: await outputOf(call, end) };
  return { failure: await failureOf(call, end), exitCode: end.exitCode };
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
  return purpose !== 'after' && purpose !== 'finally';
}

/** A machine is added and removed from elsewhere, so those Jobs are ordinary ones. */
function runsOnNode({ purpose }: HookCall): boolean {
  return purpose !== 'add' && purpose !== 'remove';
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
      await call.beforeStart?.();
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
  const own = runsOnNode(call) ? deps.backendOf(unit.step).contextOf(unit).node : undefined;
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
    await call.beforeStart?.();
    if (needsPermit(call)) await requirePermit(deps, unit, index);
    await (needsPermit(call) ? deps.permits.guardWrites(unit, () => run.create()) : run.create());
  }
  const deadline = (createdAt ?? Date.now()) + timeoutMs;
  return cluster
    .watching(cancellationSignal, async (watchSession) => {
      const cache = new CachedClusterView(watchSession);
      for (;;) {
        const state = await run.state(cache);
        if (node && (await cache.evaluate((view) => view.node(node.name)?.uid)) !== node.uid) return undefined;
        if (!state || state.outcome || Date.now() >= deadline) return run.endOf(state);
        deps.reports.report(unit, purpose, state.obstacles);
        await watchSession.changed(Math.min(POLL_MS, deadline - Date.now()));
      }
    })
    .catch((error: unknown) => {
      // The Job exists, and may well be running.
      const isFinal = error instanceof TidegateError && !(error instanceof TransientError);
      throw isFinal ? new UnknownOutcome(`${purpose}: ${run.title} cannot be watched: ${error.message}`) : error;
    });
}
