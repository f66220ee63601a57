import { expect, test } from '@jest/globals';
import { ApplicationFailure, defaultFailureConverter, defaultPayloadConverter } from '@temporalio/common';
import proto from '@temporalio/proto';
import fc from 'fast-check';
import { subtle } from 'node:crypto';
import { LIMITS } from '../../src/plan/limits.js';
import { failureConverter } from '../../src/protocol/failure-converter.js';
import { MissingKeyError } from '../../src/temporal/encryption/missing-key.js';
import { readGlobalSuspension } from '../../src/temporal/global-suspension.js';
import { codecWith, newKey, secretOf } from './keys.js';

const { Payload } = proto.temporal.api.common.v1;
const [A, B] = [newKey('a'), newKey('b')];
const payloadOf = (value) => defaultPayloadConverter.toPayload(value);
const valueOf = (payload) => defaultPayloadConverter.fromPayload(payload);
const wireOf = (payload) => Buffer.from(Payload.encode(payload).finish());

function errorOf(work) {
  try {
    return work();
  } catch (error) {
    return error;
  }
}

test("any payload comes back as it was, and is what WebCrypto makes of Temporal's own protobuf", async () => {
  const key = await subtle.importKey('raw', Buffer.from(secretOf(A), 'base64'), 'AES-GCM', false, ['decrypt']);
  const lengths = fc.constantFrom(1, 127, 128, 16_383, 16_384, 70_000).map((length) => Buffer.alloc(length, length));
  const payloads = fc.record(
    { metadata: fc.dictionary(fc.stringMatching(/^[a-zé-]{0,9}$/), fc.uint8Array()), data: lengths },
    { requiredKeys: ['metadata'] },
  );
  await fc.assert(
    fc.asyncProperty(payloads, async (payload) => {
      const encrypted = codecWith(A, B).encrypt(payload);
      const iv = encrypted.data.subarray(0, 12);
      const plain = await subtle.decrypt({ name: 'AES-GCM', iv }, key, encrypted.data.subarray(12));
      const expected = Payload.toObject(Payload.create(payload), { bytes: String, defaults: true });
      for (const read of [Payload.decode(Buffer.from(plain)), Payload.create(codecWith(B, A).decrypt(encrypted))])
        expect(Payload.toObject(read, { bytes: String, defaults: true })).toEqual(expected);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('the first key encrypts, never twice alike, and what is in the clear is read as it is', async () => {
  const clear = payloadOf('text');
  const [one, other] = await codecWith(B, A).encode([clear, clear]);
  expect(Object.values(one.metadata).map(String)).toEqual(['binary/encrypted', 'b']);
  expect(one.data).not.toEqual(other.data);
  expect((await codecWith(A, B).decode([one, clear])).map(valueOf)).toEqual(['text', 'text']);
  expect(await codecWith().encode([clear])).toEqual([clear]);
});

test('a payload grows by under 150 bytes, whatever its size', () => {
  for (const payload of [payloadOf(''), payloadOf('x'.repeat(7 * LIMITS.planBytes))])
    expect(wireOf(codecWith(newKey('k'.repeat(32))).encrypt(payload)).length - wireOf(payload).length).toBeLessThan(
      150,
    );
});

test('a missing key, another key of that id, and any damage are errors that name the id', async () => {
  const encrypted = codecWith(A).encrypt(payloadOf('text'));
  await expect(codecWith().decode([encrypted])).rejects.toThrow(/key a, but TIDEGATE_ENCRYPTION_KEYS is not set/);
  await expect(codecWith(B).decode([encrypted])).rejects.toThrow(/key a, but TIDEGATE_ENCRYPTION_KEYS has only b/);
  await expect(codecWith(newKey('a')).decode([encrypted])).rejects.toThrow(/another key a than/);
  const codec = codecWith(A);
  for (const at of encrypted.data.keys()) {
    const flipped = encrypted.data.map((byte, index) => (index === at ? byte ^ 1 : byte));
    for (const data of [flipped, encrypted.data.subarray(0, at)])
      expect(errorOf(() => codec.decrypt({ ...encrypted, data }))).toBeInstanceOf(MissingKeyError);
  }
});

const toFailure = (error, converter = failureConverter) => converter.errorToFailure(error, defaultPayloadConverter);
const toError = (failure) => defaultFailureConverter.failureToError(failure, defaultPayloadConverter);
const inTheClear = (failure) => (failure ? failure.message + failure.stackTrace + inTheClear(failure.cause) : '');

test('a failure keeps its words out of the clear, also when it began there, or is thrown again and again', () => {
  const cause = ApplicationFailure.nonRetryable('planted-cause', 'Problem');
  let error = toError(toFailure(ApplicationFailure.create({ message: 'planted', cause }), defaultFailureConverter));
  for (let round = 0; round < 3; round++) {
    const [first, second] = [toFailure(error), toFailure(error)];
    expect(inTheClear(first)).toBe('Encoded failureEncoded failure');
    error = toError(second);
    expect(error).toMatchObject({ message: 'planted', cause: { message: 'planted-cause', type: 'Problem' } });
    expect(error.stack).toContain('codec.unit.ts');
  }
});

test('a failure for a missing key stays readable', () => {
  const { message } = errorOf(() => codecWith(B).decrypt(codecWith(A).encrypt(payloadOf(1))));
  for (const text of [message, `Failed to parse activity args for activity drainNode: ${message}`])
    expect(toFailure(new Error(text)).message).toBe(text);
});

test('suspensions of all plans under a lost key are an error until their workflow is terminated', async () => {
  const read = (...more) => {
    const input = { payloads: [codecWith(A).encrypt(payloadOf('INC-42'))] };
    const suspend = { workflowExecutionSignaledEventAttributes: { signalName: 'suspend', input } };
    const events = [{ workflowExecutionStartedEventAttributes: {} }, suspend, ...more];
    const workflow = { getHandle: () => ({ fetchHistory: async () => ({ events }) }) };
    return readGlobalSuspension({ options: { loadedDataConverter: { payloadCodecs: [codecWith(B)] } }, workflow }, 0);
  };
  await expect(read()).rejects.toThrow(/suspend\/all cannot be read.*key a/);
  expect(await read({ workflowExecutionTerminatedEventAttributes: {} })).toMatchObject({
    suspensions: [],
    missingKey: expect.any(MissingKeyError),
  });
});
