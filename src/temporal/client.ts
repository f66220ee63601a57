import { Client, Connection, WorkflowClient } from '@temporalio/client';
import { defaultPayloadConverter, type Payload } from '@temporalio/common';
import { EncryptionCodec } from './encryption/codec.js';
import { retries } from './grpc-retry.js';
import type { TemporalTarget } from './target.js';

// Every Temporal client is built here, and every worker in worker.ts.

/** Temporal pages a history by events and not by bytes, so one page may hold most of its 50 MB. */
const MAX_ANSWER_BYTES = 64 * 2 ** 20;

/** It connects on first use. */
export function createClient({ connection, namespace, encryptionKeys }: TemporalTarget): Client {
  const channelArgs = { 'grpc.max_receive_message_length': MAX_ANSWER_BYTES };
  return new Client({
    connection: Connection.lazy({ ...connection, channelArgs, interceptors: [retries()] }),
    namespace,
    dataConverter: { payloadCodecs: [new EncryptionCodec(encryptionKeys)] },
  });
}

/** A client whose queries of a closed workflow are rejected. By default, Temporal replays one and lets it answer. */
export function openWorkflowsOf({
  connection,
  options: { namespace, loadedDataConverter: dataConverter },
}: Client): WorkflowClient {
  return new WorkflowClient({ connection, namespace, dataConverter, queryRejectCondition: 'NOT_OPEN' });
}

/** A client that needs no key: it sends in the clear, and leaves what it receives as payloads. */
export function keylessWorkflowsOf({
  connection,
  options: { namespace, loadedDataConverter },
}: Client): WorkflowClient {
  const payloadConverter = {
    toPayload: (value: unknown) => defaultPayloadConverter.toPayload(value),
    fromPayload: <T>(payload: Payload) => payload as T,
  };
  const dataConverter = { ...loadedDataConverter, payloadConverter, payloadCodecs: [] };
  return new WorkflowClient({ connection, namespace, dataConverter });
}
