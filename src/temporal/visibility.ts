import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { keylessWorkflowsOf } from './client.js';
import { codecOf } from './encryption/codec.js';
import { namingWorkflow } from './encryption/missing-key.js';
import { decodePayload } from './history.js';

/** A workflow as Temporal lists it. Its memo is decoded only if it is wanted, so that other runs need no key. */
export type Listed = Omit<WorkflowExecutionInfo, 'memo'>;

export function listWorkflows(client: Client, query: string): AsyncIterable<Listed> {
  return keylessWorkflowsOf(client).list({ query });
}

export function withMemo(client: Client, listed: Listed): WorkflowExecutionInfo {
  const { workflowId, raw } = listed;
  try {
    const memo = Object.entries(raw.memo?.fields ?? {}).map(
      ([name, payload]) =>
        [name, decodePayload(codecOf(client).decrypt(payload), `The memo of ${workflowId}`)] as const,
    );
    return { ...listed, memo: Object.fromEntries(memo) };
  } catch (error) {
    return namingWorkflow(workflowId)(error);
  }
}
