import { Context } from '@temporalio/activity';
import type { Replacement } from '../../../plan/model.js';
import { formatDuration } from '../../../protocol/duration.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { Succession } from '../../../protocol/steps/nodes.js';
import type { Output } from '../../../protocol/units.js';
import type { NodeFacts } from '../../../rules/health/facts.js';
import { unhealthy } from '../../../rules/health/obstacles.js';
import {
  isOwnRequest,
  lackOfSuccessor,
  needsSurge,
  recordingSurge,
  type Surge,
} from '../../../rules/nodes/succession.js';
import { POLL_MS } from '../../health/verdicts.js';
import { requestBy } from '../../hooks.js';
import { neverStarted } from '../../unit-ending.js';
import { executionId, type NodeContext } from '../context.js';
import { takeSuccessor } from './successor.js';

/** Asks for the surge machine, unless one has been asked for on this node's behalf, by any attempt of any run. */
export async function addMachine(context: NodeContext, { add }: Replacement): Promise<Output | undefined> {
  const { deps, unit } = context;
  const node = await context.getLive();
  const isOwn = isOwnRequest(node, executionId());
  const isNeeded =
    isOwn ||
    (await context.evaluate((view, latest) =>
      needsSurge(view.nodes(), latest, unit.ref.run, successionOn(context, latest)),
    ));
  if (!add || !isNeeded) return undefined;
  const call = { purpose: 'add', beforeStart: () => recordSurge(context, 'requested') } as const;
  const { output, failure } = await requestBy(deps, unit, call, add).catch(async (error: unknown) => {
    if (neverStarted(error))
      await context.patch((latest) => (isOwnRequest(latest, executionId()) ? recordingSurge(undefined) : undefined));
    throw error;
  });
  if (!failure) return output;
  await recordSurge(context, 'failed');
  throw failure;
}

export async function awaitSurge(context: NodeContext, { timeoutMs }: Replacement): Promise<string> {
  const { deps, unit, cache } = context;
  const deadline = Context.current().info.scheduledTimestampMs + timeoutMs;
  const succession = successionOn(context, await context.getLive());
  for (;;) {
    await context.getCached();
    const successor = await takeSuccessor(context, succession);
    if (successor) return recordSurge(context, 'joined').then(() => successor.name);
    const lack = await cache.evaluate((view) => lackOfSuccessor(view.nodes(), unit.node.uid, succession));
    if (Date.now() >= deadline) {
      await recordSurge(context, 'failed');
      const remedy = 'A retry adds another machine only if no new node is at the version.';
      throw new TidegateError(`add: ${lack} after ${formatDuration(timeoutMs)} (timeout). ${remedy}`);
    }
    deps.reports.report(unit, 'add', [unhealthy(`Node/${unit.node.name}`, lack)]);
    await cache.watchSession.changed(Math.min(POLL_MS, deadline - Date.now()));
  }
}

async function recordSurge(context: NodeContext, state: Surge['state']): Promise<void> {
  await context.patch((node) =>
    recordingSurge({
      ticket: context.unit.ticket,
      execution: executionId(),
      state,
      succession: successionOn(context, node),
    }),
  );
}

function successionOn(context: NodeContext, node: NodeFacts): Succession {
  const { succession } = context.claimOn(node);
  if (!succession) throw new TidegateError(`Our claim on node ${node.name} was changed while we worked on it. Retry.`);
  return succession;
}
