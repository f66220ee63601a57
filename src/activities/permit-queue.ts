import { type Client, QueryRejectedError } from '@temporalio/client';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Permit } from '../protocol/gate.js';
import { planWorkflowId } from '../protocol/ids.js';
import { permitQuery } from '../protocol/messages.js';
import type { Suspension } from '../protocol/suspensions.js';
import type { Unit } from '../protocol/units.js';
import { openWorkflowsOf } from '../temporal/client.js';
import { type FleetGate, readFleetGate } from '../temporal/fleet-gate.js';
import { readGlobalSuspension } from '../temporal/global-suspension.js';

const ANSWER_WITHIN_MS = 15_000;
/** How long a unit of a wide rollout waits for others to join its query, which costs the same for one as for all. */
const GATHER_MS = 200;

interface Batch {
  attemptIds: string[];
  sentAt?: number;
  answer: Promise<{ permits: Permit[]; allPlans: Suspension[]; fleet: FleetGate }>;
}

type Asker = Pick<Unit, 'ticket' | 'unit'> & { ref: { plan: string }; reportsStages?: boolean };

/**
 * Batches permit queries. Temporal holds only one query for a busy workflow, and refuses the rest. So a plan's units
 * ask together: each joins the next query to be sent, never one on its way, which could miss a suspension.
 */
export class PermitQueue {
  /** The latest batch of each plan. */
  private readonly batches = new Map<string, Batch>();

  async ask(
    client: Client,
    { ref: { plan }, ticket: attemptId, unit, reportsStages }: Asker,
  ): Promise<{ permit: Permit; allPlans: Suspension[]; fleet: FleetGate; sentAt: number }> {
    const { batches } = this;
    const last = batches.get(plan);
    const batch = last && last.sentAt === undefined ? last : batchAfter(last, client, plan, reportsStages === false);
    batches.set(plan, batch);
    const place = batch.attemptIds.push(attemptId) - 1;
    const { permits, ...outer } = await batch.answer.finally(() => batches.get(plan) === batch && batches.delete(plan));
    const permit = permits[place] ?? { refused: 'the plan gave no answer for this unit' };
    // Reset rewinds the plan's counter, so the attempt id of a unit that it has cut off is issued again.
    const isAnothers = 'unit' in permit && permit.unit !== unit;
    const { sentAt = 0 } = batch;
    return { permit: isAnothers ? { refused: 'the plan no longer knows this unit' } : permit, sentAt, ...outer };
  }
}

function batchAfter(last: Batch | undefined, client: Client, plan: string, isWide: boolean): Batch {
  const answer = Promise.allSettled([last?.answer, isWide && sleep(GATHER_MS)]).then(() => {
    batch.sentAt = Date.now();
    // A signal of its own, or the query would be cancelled with the activity that happened to ask first.
    return client.withAbortSignal(new AbortController().signal, () =>
      client.withDeadline(Date.now() + ANSWER_WITHIN_MS, () => query(client, plan, batch.attemptIds)),
    );
  });
  const batch: Batch = { attemptIds: [], answer };
  return batch;
}

async function query(client: Client, plan: string, attemptIds: string[]): Batch['answer'] {
  // A plan that was terminated must not answer as if it still ran.
  const handle = openWorkflowsOf(client).getHandle(planWorkflowId(plan));
  // The global suspension is read second: the plan may be slow to answer, and this read should be the fresher one.
  const permits = await handle.query(permitQuery, attemptIds).catch((error: unknown) => {
    if (error instanceof QueryRejectedError) return attemptIds.map(() => ({ refused: 'the plan has ended' }));
    throw error;
  });
  const [labels] = (permits as Permit[]).flatMap((permit) => ('facts' in permit ? [permit.facts.labels] : []));
  const fleet = await readFleetGate(client, labels);
  return { permits, fleet, allPlans: (await readGlobalSuspension(client, Date.now())).suspensions };
}
