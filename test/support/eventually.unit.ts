import { expect, test } from '@jest/globals';
import { eventually, eventuallyPasses } from './eventually.js';

const BRIEFLY = { timeoutMs: 5, intervalMs: 1 };

test.each([false, undefined, null])('eventually does not pass on %s', async (value) => {
  await expect(eventually(() => value, BRIEFLY)).rejects.toThrow(/Still false or undefined/);
});

test('eventually returns the first value, after errors', async () => {
  const answers = [() => undefined, () => JSON.parse('{'), () => 0];
  expect(await eventually(() => answers.shift()(), { intervalMs: 1 })).toBe(0);
});

test('eventuallyPasses throws the last failure, and refuses a condition', async () => {
  await expect(eventuallyPasses(() => expect(1).toBe(2), BRIEFLY)).rejects.toThrow(/toBe/);
  await expect(eventuallyPasses(() => false)).rejects.toThrow(/use eventually/);
});
