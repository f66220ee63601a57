import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Calls `check` until it neither throws nor returns `false`, and returns what it returned. Past the time limit, its
 * last error is thrown. `undefined` passes, so that a body of bare `expect`s works.
 *
 *     await eventually(async () => expect(await sandbox.readyPods('db')).toHaveLength(3));
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs = 100 } = {},
): Promise<Exclude<T, false>> {
  const deadline = Date.now() + timeoutMs;
  const neverTrue = new Error(`Still false after ${timeoutMs} ms: ${check}`);
  for (;;) {
    let failure: unknown = neverTrue;
    try {
      const result = await check();
      if (result !== false) return result as Exclude<T, false>;
    } catch (error) {
      failure = error;
    }
    if (Date.now() > deadline) throw failure;
    await sleep(intervalMs);
  }
}
