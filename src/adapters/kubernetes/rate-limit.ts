import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../../protocol/errors.js';

const DEFAULT_PER_SECOND = 300;
const BURST_MS = 2000;

/** A token bucket that holds two seconds' worth of requests. */
export class RateLimit {
  private readonly intervalMs: number;
  private nextAt = 0;

  constructor(env: NodeJS.ProcessEnv) {
    const perSecond = Number(env.TIDEGATE_KUBE_QPS || DEFAULT_PER_SECOND);
    if (!(perSecond > 0)) {
      throw new UsageError(`TIDEGATE_KUBE_QPS is "${env.TIDEGATE_KUBE_QPS}". Set it to a number of requests a second.`);
    }
    this.intervalMs = 1000 / perSecond;
  }

  async acquire(signal?: AbortSignal): Promise<void> {
    const now = performance.now();
    const at = Math.max(this.nextAt, now - BURST_MS);
    this.nextAt = at + this.intervalMs;
    if (at > now) await sleep(at - now, undefined, { signal });
  }

  /** Delays every request, not only the refused one, as the server has asked by Retry-After. */
  backOff(ms: number): void {
    this.nextAt = Math.max(this.nextAt, performance.now() + ms);
  }
}
