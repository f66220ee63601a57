import { expect, test } from '@jest/globals';
import { defaultPayloadConverter } from '@temporalio/common';
import { readGlobalSuspension } from '../../src/temporal/global-suspension.js';
import { auditIn } from '../../src/temporal/history.js';

const FOREIGN = { metadata: { encoding: Buffer.from('binary/encrypted') }, data: Buffer.from('?') };

const memoUpdate = (audit) => ({
  eventId: 7,
  workflowPropertiesModifiedEventAttributes: { upsertedMemo: { fields: { audit } } },
});
const started = (input) => ({ workflowExecutionStartedEventAttributes: { input: input && { payloads: [input] } } });
const signal = (signalName, payload) => ({
  eventTime: { seconds: 1 },
  workflowExecutionSignaledEventAttributes: { signalName, input: { payloads: [payload] } },
});
const read = (...events) =>
  readGlobalSuspension(
    {
      options: { loadedDataConverter: { payloadCodecs: [] } },
      workflow: { getHandle: () => ({ fetchHistory: async () => ({ events }) }) },
    },
    0,
  );

test('an audit trail that cannot be decoded is an error, and not an empty trail', () => {
  expect(auditIn(memoUpdate(defaultPayloadConverter.toPayload([{ event: 'skip' }])))).toEqual([{ event: 'skip' }]);
  expect(() => auditIn(memoUpdate(FOREIGN))).toThrow(/event 7 cannot be decoded \(its encoding is binary\/encrypted/);
});

test('suspensions that cannot be decoded are an error until their workflow is terminated', async () => {
  await expect(read(started(FOREIGN))).rejects.toThrow(/input of workflow suspend\/all cannot be decoded.*Terminate/);
  const ended = await read(started(FOREIGN), { workflowExecutionTerminatedEventAttributes: {} });
  expect(ended.suspensions).toEqual([]);
});

test('a signal that cannot be decoded still suspends, and never resumes', async () => {
  const { suspensions, controls } = await read(started(), signal('suspend', FOREIGN), signal('resume', FOREIGN));
  expect(suspensions).toHaveLength(1);
  expect(controls.map(({ ack }) => ack.accepted)).toEqual([true, false]);
});
