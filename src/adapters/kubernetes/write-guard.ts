import { AsyncLocalStorage } from 'node:async_hooks';

const checks = new AsyncLocalStorage<() => Promise<unknown>>();

/**
 * Runs `work`, and awaits `check` just before each of its writes is sent: after any wait for the rate limit, a
 * Retry-After, a conflict or a reset. If `check` throws, the write is not sent.
 */
export function withWriteGuard<T>(check: () => Promise<unknown>, work: () => Promise<T>): Promise<T> {
  return checks.run(check, work);
}

export async function beforeWrite(): Promise<void> {
  await checks.getStore()?.();
}
