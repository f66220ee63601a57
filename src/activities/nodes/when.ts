import { Context } from '@temporalio/activity';
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { PolicyRefusal } from '../../adapters/policy.js';
import type { Action } from '../../plan/model.js';
import { nodesUse } from '../../plan/policy/uses.js';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import { type NodeUnit, nodeUnitName } from '../../protocol/steps/nodes.js';
import { formatInstant } from '../../protocol/times.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { progressOf, type Rollout } from '../../rules/nodes/progress.js';
import { heldUntil, markingNotDue, whenKey } from '../../rules/nodes/when.js';
import { countAndName } from '../../protocol/text.js';
import { forgetCommand, runCommand } from '../commands.js';
import type { Dependencies } from '../dependencies.js';
import { variablesOf } from '../variables.js';
import { CachedClusterView } from '../health/cluster-view.js';
import { POLL_MS } from '../health/verdicts.js';
import { type ActionEnd, endOfCommand, jobRequestOf, JobRun, withLog } from '../jobs.js';
import { unitEnds } from '../unit-ending.js';
import type { NodeContext } from './context.js';
import { patchNode } from './node-writer.js';

// A step's `when`: the command or Job whose exit code says whether a node is due. It only reads, so it needs no permit.

const CONCURRENCY = 10;
const NOT_DUE = 1;

export interface Answers {
  /** With those that were not asked or gave no answer: their units ask again. */
  due: NodeFacts[];
  notDue: NodeFacts[];
  /** Of nodes that are held or gave no answer. */
  remarks: string[];
}

/** Asks every node that is Ready and not claimed. */
export async function askNodes(deps: Dependencies, rollout: Rollout, nodes: readonly NodeFacts[]): Promise<Answers> {
  const { when } = rollout.step.nodes;
  if (!when) return { due: [...nodes], notDue: [], remarks: [] };
  deps.policy.require(nodesUse(rollout.step.nodes));
  const cluster = await deps.clusters.forRun(rollout.ref);
  const notDue = new Set<NodeFacts>();
  /** By name, until when. */
  const held = new Map<string, number>();
  const unanswered: string[] = [];
  async function sort(node: NodeFacts, action: Action): Promise<void> {
    const answer = await isDue(deps, rollout, node, action).catch((error: unknown) => {
      if (!(error instanceof TidegateError) || error instanceof TransientError || error instanceof PolicyRefusal)
        throw error;
      unanswered.push(node.name);
    });
    const until = heldUntil(rollout, node, Date.now());
    if (answer === false || until) notDue.add(node);
    if (answer === true && until) held.set(node.name, until);
    if (answer === false && until)
      await patchNode(cluster, node, () => ({ annotations: { [whenKey(rollout)]: null } }));
  }
  const semaphore = pLimit(CONCURRENCY);
  const asked = nodes.filter(({ ready, claim }) => ready && !claim);
  await semaphore.map(asked, (node) => sort(node, when)).finally(() => semaphore.clearQueue());
  return {
    due: nodes.filter((node) => !notDue.has(node)),
    notDue: [...notDue].filter(({ name }) => !held.has(name)),
    remarks: remarksOn(held, unanswered),
  };
}

/** The same from one cycle to the next, so that following writes no history for them. */
function remarksOn(held: Map<string, number>, unanswered: string[]): string[] {
  const remarks: string[] = [];
  if (held.size > 0) {
    const until = formatInstant(new Date(Math.min(...held.values())).toISOString());
    remarks.push(
      `the upgrade has left ${countAndName([...held.keys()], 'node')} due, and is not repeated before ${until}; check nodes.when`,
    );
  }
  if (unanswered.length > 0) remarks.push(`nodes.when gave no answer on ${countAndName(unanswered, 'node')}`);
  return remarks;
}

/** Ends the unit of a node that is no longer due. One that an earlier attempt has claimed must be finished. */
export async function requireWhen(context: NodeContext): Promise<void> {
  const { deps, rollout } = context;
  const { when } = rollout.step.nodes;
  const node = await context.getLive();
  if (!when || node.claim?.plan === rollout.ref.plan || progressOf(rollout, node) !== 'pending') return;
  if (await isDue(deps, rollout, node, when)) return;
  await context.patch(() => markingNotDue(rollout));
  throw unitEnds({ result: 'done', message: 'it is not due (nodes.when)' });
}

async function isDue(deps: Dependencies, rollout: Rollout, node: NodeFacts, when: Action): Promise<boolean> {
  const { ref, step, version, doneHash } = rollout;
  const unit: NodeUnit = {
    ref,
    step,
    unit: nodeUnitName(node.name),
    // Each question is a new attempt, so that no earlier answer is found.
    ticket: randomUUID(),
    judgedAt: '',
    waived: [],
    reportsStages: false,
    node: { name: node.name, uid: node.uid, from: node.kubeletVersion },
    pin: { kind: 'nodes', version, doneHash, rosterKey: '', total: 0, notes: [] },
  };
  if (when.kind === 'command') return answerIn(await byCommand(deps, unit, when));
  const request = { job: { ...when.job, backoffLimit: 0 }, purpose: 'when', timeoutMs: when.timeoutMs } as const;
  const cluster = await deps.clusters.forRun(ref);
  const secrets = (): Promise<string[]> => deps.backendOf(step).secrets(unit);
  const run = new JobRun(cluster, jobRequestOf(deps, unit, request, node), secrets);
  try {
    await run.create();
    return await answerIn(await endOf(cluster, run, Date.now() + when.timeoutMs));
  } finally {
    // One that is left behind expires.
    await run.remove().catch(() => undefined);
  }
}

async function answerIn(end: ActionEnd): Promise<boolean> {
  if (end.outcome === 'succeeded' || end.exitCode === NOT_DUE) return end.outcome === 'succeeded';
  const rule = 'must exit 0 for a node that is due and 1 for one that is not';
  throw new TidegateError(await withLog(`nodes.when ${rule}, but ${end.summary}`, end));
}

async function byCommand(
  deps: Dependencies,
  unit: NodeUnit,
  { argv, timeoutMs }: Extract<Action, { kind: 'command' }>,
): Promise<ActionEnd> {
  const command = { unit, purpose: 'when' };
  const result = await runCommand(deps, {
    ...command,
    argv,
    timeoutMs,
    variables: variablesOf(deps, unit),
    secrets: () => deps.backendOf(unit.step).secrets(unit),
    signal: Context.current().cancellationSignal,
  });
  await forgetCommand(deps, command);
  return endOfCommand(argv, result);
}

function endOf(cluster: Cluster, run: JobRun, deadline: number): Promise<ActionEnd> {
  return cluster.watching(Context.current().cancellationSignal, async (watchSession) => {
    const cache = new CachedClusterView(watchSession);
    for (;;) {
      const state = await run.state(cache);
      if (!state || state.outcome || Date.now() >= deadline) return run.endOf(state);
      await watchSession.changed(Math.min(POLL_MS, deadline - Date.now()));
    }
  });
}
