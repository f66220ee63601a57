// What anyone with access to Temporal can do, past the plan's workflow.
import { randomUUID } from 'node:crypto';
import type { Stack } from '../support/tidegate.js';

export function startByHand({ tidegate }: Stack, type: string, input: unknown, taskQueue = 'tidegate') {
  return tidegate.temporal.workflow.execute(type, { workflowId: randomUUID(), taskQueue, args: [input] });
}

/** The input of a plan's first unit, from its history. */
export async function firstUnitOf({ tidegate }: Stack, plan: string) {
  const { events } = await tidegate.temporal.workflow.getHandle(`plan/${plan}`).fetchHistory();
  const { input } = events.map((it) => it.startChildWorkflowExecutionInitiatedEventAttributes).find(Boolean);
  return JSON.parse(Buffer.from(input.payloads[0].data).toString());
}
