import { Context } from '@temporalio/activity';
import { NODES } from '../adapters/kubernetes/resources.js';
import type { Action } from '../plan/model.js';
import { TidegateError, UnknownOutcome } from '../protocol/errors.js';
import type { Unit } from '../protocol/units.js';
import { MAY_HAVE_BEGUN, runCommand } from './commands.js';
import type { Dependencies } from './dependencies.js';
import { CachedClusterView } from './health/cluster-view.js';
import { nodeFacts } from './health/informers.js';
import { POLL_MS } from './health/verdicts.js';
import { mayStartHook } from './hook-lock.js';
import { type ActionEnd, endOfCommand, jobRequestOf, JobRun, withLog } from './jobs.js';

type Purpose = 'before' | 'prepare' | 'after';

interface HookCall {
  purpose: Purpose;
  isMarked?: boolean;
}

interface HookRequest {
  unit: Unit;
  hook: 'before' | 'after';
  /** Whether every attempt signals before it starts a command. Not so for a hook that release 0.1.0 scheduled. */
  isMarked?: boolean;
}

export interface HookActivities {
  /** Runs a step's hook, once for each attempt id. `before` asks for a permit; a hook that fails, fails its unit. */
  runHook: (request: HookRequest) => Promise<void>;
}

export function hookActivities(deps: Dependencies): HookActivities {
  return { runHook: ({ unit, hook, isMarked }) => runAction(deps, unit, { purpose: hook, isMarked }, unit.step[hook]) };
}

export async function runAction(deps: Dependencies, unit: Unit, call: HookCall, action?: Action): Promise<void> {
  if (!action) return;
  const { purpose } = call;
  deps.reports.report(unit, purpose);
  const end =
    action.kind === 'command' ? await byCommand(deps, unit, call, action) : await byJob(deps, unit, purpose, action);
  if (!end || end.outcome === 'succeeded') return;
  throw new (end.outcome === 'unknown' ? UnknownOutcome : TidegateError)(
    await withLog(`${purpose}: ${end.summary}`, end),
  );
}

async function permit(deps: Dependencies, unit: Unit, purpose: Purpose): Promise<void> {
  const { startsBeforeHook } = deps.backendOf(unit.step).contextOf(unit);
  if (purpose !== 'after') await deps.permits.require(unit, startsBeforeHook ? 'continue' : 'start');
}

async function byCommand(
  deps: Dependencies,
  unit: Unit,
  { purpose, isMarked }: HookCall,
  { argv, timeoutMs }: Extract<Action, { kind: 'command' }>,
): Promise<ActionEnd> {
  const { info, cancellationSignal } = Context.current();
  const { node, version } = deps.backendOf(unit.step).contextOf(unit);
  const result = await runCommand(deps, {
    node: node?.name,
    version,
    unit,
    purpose,
    argv,
    timeoutMs,
    mayHaveBegun: !isMarked && info.attempt > 1,
    secrets: () => deps.backendOf(unit.step).secrets(unit),
    async beforeStart() {
      if (!(await mayStartHook(deps.home, purpose)))
        throw new UnknownOutcome(`${purpose}: ${argv[0]} ${MAY_HAVE_BEGUN}`);
      await permit(deps, unit, purpose);
    },
    signal: cancellationSignal,
  });
  return endOfCommand(argv, result);
}

/** Undefined when the unit's node has been deleted, which the unit's next activity will find. */
async function byJob(
  deps: Dependencies,
  unit: Unit,
  purpose: Purpose,
  { job, timeoutMs }: Extract<Action, { kind: 'job' }>,
): Promise<ActionEnd | undefined> {
  const { info, cancellationSignal } = Context.current();
  const cluster = await deps.clusters.forRun(unit.ref);
  const { node: own } = deps.backendOf(unit.step).contextOf(unit);
  const raw = own && (await cluster.get(NODES, own));
  if (raw?.metadata?.uid !== own?.uid) return undefined;
  const node = raw && nodeFacts(raw);
  const run = new JobRun(cluster, jobRequestOf(deps, unit, { job, purpose, timeoutMs }, node), () =>
    deps.backendOf(unit.step).secrets(unit),
  );
  const createdAt = await run.find();
  if (createdAt === undefined) {
    if (info.attempt > 1 && run.mayHaveExpired(info.scheduledTimestampMs)) {
      throw new UnknownOutcome(
        `${purpose}: ${run.title} may have run and expired while no worker ran, and is not run twice`,
      );
    }
    await permit(deps, unit, purpose);
    await (purpose === 'after' ? run.create() : deps.permits.guardWrites(unit, () => run.create()));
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
