export const FRESH_FOR_MS = 300_000;

const MAX_CACHED = 100_000;
const BURST = 60;
const REFILL_MS = 500;

/** A cache that keeps each value for as long as a request's timestamp, early or late, could still be accepted. */
export class TtlCache<T> {
  private readonly entries = new Map<string, { value: T; until: number }>();

  get(key: string): T | undefined {
    const entry = this.entries.get(key);
    return entry && entry.until > Date.now() ? entry.value : undefined;
  }

  set(key: string, value: T): void {
    this.entries.delete(key);
    for (const [oldest, { until }] of this.entries) {
      if (until > Date.now() && this.entries.size < MAX_CACHED) break;
      this.entries.delete(oldest);
    }
    this.entries.set(key, { value, until: Date.now() + 2 * FRESH_FOR_MS });
  }

  delete(key: string): void {
    this.entries.delete(key);
  }
}

/** A token bucket for each key: a burst, and then a steady rate. */
export class RateLimiter {
  /** When each bucket is full again. */
  private readonly wholeAt = new TtlCache<number>();

  take(key: string): boolean {
    const now = Date.now();
    const wholeAt = Math.max(now, this.wholeAt.get(key) ?? 0) + REFILL_MS;
    if (wholeAt - now > BURST * REFILL_MS) return false;
    this.wholeAt.set(key, wholeAt);
    return true;
  }
}
