import { LRUCache } from 'lru-cache';

interface Fetched<Value> {
  value: Value;
  askedAt: number;
}

/** A cache of fetches by key, in which concurrent callers share one fetch. Failures are not cached. */
export class FetchCache<Value> {
  readonly #latest: LRUCache<string, Fetched<Value>>;
  readonly #inFlight = new Map<string, Fetched<Promise<Value>>>();

  /** The least recently used answers are evicted once all together weigh more than `capacity`. */
  constructor(capacity: number, weigh: (value: Value) => number = () => 1) {
    this.#latest = new LRUCache({ maxSize: capacity, sizeCalculation: ({ value }) => Math.max(1, weigh(value)) });
  }

  /**
   * An answer's age counts from the start of its fetch, which may miss a version published since, so a running fetch is
   * joined only if it began within `maxAgeMs`. `fetch` gets the previous answer, to revalidate it.
   */
  async get(key: string, maxAgeMs: number, fetch: (previous?: Value) => Promise<Value>): Promise<Value> {
    const since = performance.now() - maxAgeMs;
    for (;;) {
      const latest = this.#latest.get(key);
      if (latest && latest.askedAt >= since) return latest.value;
      const running = this.#inFlight.get(key) ?? this.#start(key, () => fetch(latest?.value));
      if (running.askedAt >= since) return running.value;
      await Promise.allSettled([running.value]);
    }
  }

  #start(key: string, fetch: () => Promise<Value>): Fetched<Promise<Value>> {
    const askedAt = performance.now();
    const keep = (value: Value): Value => (this.#latest.set(key, { value, askedAt }), value);
    const value = Promise.resolve()
      .then(fetch)
      .then(keep)
      .finally(() => this.#inFlight.delete(key));
    this.#inFlight.set(key, { value, askedAt });
    return { value, askedAt };
  }
}
