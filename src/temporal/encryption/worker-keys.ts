import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { MISSING_KEY } from '../../protocol/failure-converter.js';
import { shorten, visible } from '../../protocol/text.js';
import { newestFirst } from '../history.js';
import { keyIdsIn, recentPollers } from '../pollers.js';
import { codecOf, keyIdOf } from './codec.js';
import { KEYS_VARIABLE } from './keys.js';

// What a client can tell of the workers' keys, from their identities. Temporal lists a worker for a while after it has
// stopped, so one worker that fits is enough.

const EVENTS_SEARCHED = 10;

/** Why nothing should be sent to this task queue: no worker could read it, or it would be in the clear by mistake. */
export async function keyMismatch(client: Client, taskQueue: string): Promise<string | undefined> {
  const [own] = codecOf(client).keyIds;
  const workers = (await recentPollers(client, taskQueue)).map(keyIdsIn);
  const fits = (ids: string[]): boolean => (own === undefined ? ids.length === 0 : ids.includes(own));
  if (workers.length === 0 || workers.some(fits)) return undefined;
  const theirs = shorten(visible([...new Set(workers.flat())].join(', ')), 200);
  const who = `The workers of task queue ${taskQueue}`;
  if (own === undefined) return `${who} encrypt, with key ${theirs}, but ${KEYS_VARIABLE} is not set here. Set it.`;
  return theirs === ''
    ? `${who} have no keys, but this encrypts with key ${own}. Give it to them first, or unset ${KEYS_VARIABLE} here.`
    : `${who} have only key ${theirs}, but this encrypts with key ${own}. Give it to them first, or put theirs first in ${KEYS_VARIABLE} here.`;
}

/** Undefined unless the workers that poll cannot run the workflow for lack of a key. */
export async function whyWorkersCannotRead(
  client: Client,
  { workflowId, runId, taskQueue, raw }: WorkflowExecutionDescription,
  pollers: string[],
): Promise<string | undefined> {
  const needed = Object.values(raw.workflowExecutionInfo?.memo?.fields ?? {}).flatMap((one) => keyIdOf(one) ?? []);
  const lacking = needed.find((id) => !pollers.some((identity) => keyIdsIn(identity).includes(id)));
  const opening = `the workers of task queue ${taskQueue} cannot read the plan`;
  if (lacking !== undefined)
    return `${opening}: it is encrypted with key ${lacking}, which their ${KEYS_VARIABLE} lacks`;
  if ((raw.pendingWorkflowTask?.attempt ?? 0) < 2) return undefined;
  let searched = 0;
  for await (const event of newestFirst(client, { workflowId, runId }, EVENTS_SEARCHED)) {
    const message = event.workflowTaskFailedEventAttributes?.failure?.message ?? '';
    if (MISSING_KEY.test(message)) return `${opening} ("${shorten(visible(message), 1000)}")`;
    if (event.workflowTaskCompletedEventAttributes || ++searched === EVENTS_SEARCHED) break;
  }
  return undefined;
}
