import { Context } from '@temporalio/activity';
import { NODES } from '../adapters/kubernetes/resources.js';
import type { Action } from '../plan/model.js';
import { Problem } from '../protocol/errors.js';
import type { Unit } from '../protocol/units.js';
import { runCommand } from './commands.js';
import type { Dependencies } from './dependencies.js';
import { Sight } from './health-sight.js';
import { nodeFacts } from './health-sources.js';
import { POLL_MS } from './health.js';
import { type ActionEnd, JobRun, orderOf, withLog } from './jobs.js';
import { report, requirePermit, underPermit } from './plan-link.js';

type Purpose = 'before' | 'prepare' | 'after';

export interface HookActivities {
  /** Runs a step's hook, once for each ticket. `before` asks for a permit; a hook that fails, fails its unit. */
  runHook: (request: { unit: Unit; hook: 'before' | 'after' }) => Promise<void>;
}

export function hookActivities(deps: Dependencies): HookActivities {
  return { runHook: ({ unit, hook }) => runAction(deps, unit, hook, unit.step[hook]) };
}

export async function runAction(deps: Dependencies, unit: Unit, purpose: Purpose, action?: Action): Promise<void> {
  if (!action) return;
  report(unit, purpose);
  const end =
    action.kind === 'command' ? await byCommand(deps, unit, purpose, action) : await byJob(deps, unit, purpose, action);
  if (end && end.outcome !== 'succeeded') throw new Problem(await withLog(`${purpose}: ${end.summary}`, end));
}

async function permit(unit: Unit, purpose: Purpose): Promise<void> {
  // A node's unit has started with its claim; a hop's starts here.
  if (purpose !== 'after') await requirePermit(unit, 'node' in unit ? 'continue' : 'start');
}

async function byCommand(
  deps: Dependencies,
  unit: Unit,
  purpose: Purpose,
  { argv, timeoutMs }: Extract<Action, { kind: 'command' }>,
): Promise<ActionEnd> {
  const { info, cancellationSignal } = Context.current();
  const subject = 'node' in unit ? { node: unit.node.name, version: unit.pin.version } : { version: unit.hop.version };
  const result = await runCommand(deps, {
    ...subject,
    unit,
    purpose,
    argv,
    timeoutMs,
    mayHaveBegun: info.attempt > 1,
    beforeStart: () => permit(unit, purpose),
    signal: cancellationSignal,
  });
  return { ...result, summary: `${argv[0]} ${result.summary}`, log: () => Promise.resolve(result.log) };
}

/** Undefined when the unit's node has vanished, and with it the need for the Job. */
async function byJob(
  deps: Dependencies,
  unit: Unit,
  purpose: Purpose,
  { job, timeoutMs }: Extract<Action, { kind: 'job' }>,
): Promise<ActionEnd | undefined> {
  const { info, cancellationSignal } = Context.current();
  const cluster = await deps.clusters.forRun(unit.ref);
  const raw = 'node' in unit ? await cluster.get(NODES, unit.node) : undefined;
  if ('node' in unit && raw?.metadata?.uid !== unit.node.uid) return undefined;
  const node = raw && nodeFacts(raw);
  const run = new JobRun(cluster, orderOf(unit, { job, purpose, timeoutMs }, node));
  const createdAt = await run.find();
  if (createdAt === undefined) {
    if (info.attempt > 1 && run.mayHaveExpired(info.scheduledTimestampMs)) {
      throw new Problem(`${purpose}: ${run.title} may have run and expired while no worker ran, and is not run twice`);
    }
    await permit(unit, purpose);
    await (purpose === 'after' ? run.create() : underPermit(unit, () => run.create()));
  }
  const deadline = (createdAt ?? Date.now()) + timeoutMs;
  return cluster.watching(cancellationSignal, async (lookout) => {
    const sight = new Sight(lookout);
    for (;;) {
      const state = await run.state(sight);
      if (node && (await sight.look((view) => view.node(node.name)?.uid)) !== node.uid) return undefined;
      if (!state || state.outcome || Date.now() >= deadline) return run.endOf(state);
      report(unit, purpose, state.obstacles);
      await lookout.changed(Math.min(POLL_MS, deadline - Date.now()));
    }
  });
}
