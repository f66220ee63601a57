interface Slot<Value> {
  latest?: { value: Value; askedAt: number };
  inFlight?: { value: Promise<Value>; askedAt: number };
}

/** A cache of fetches by key, in which concurrent callers share one fetch. Failures are not cached. */
export class FetchCache<Value> {
  readonly #slots = new Map<string, Slot<Value>>();

  /** The answers least lately used are dropped once all together weigh more than `capacity`. */
  constructor(
    private readonly capacity: number,
    private readonly weigh: (value: Value) => number = () => 1,
  ) {}

  /**
   * An answer's age counts from the start of its fetch, which may miss a version published since, so a running fetch is
   * joined only if it began within `maxAgeMs`. `fetch` gets the previous answer, to revalidate it.
   */
  async get(key: string, maxAgeMs: number, fetch: (previous?: Value) => Promise<Value>): Promise<Value> {
    const since = performance.now() - maxAgeMs;
    for (;;) {
      const slot = this.#slots.get(key) ?? {};
      this.#slots.delete(key);
      this.#slots.set(key, slot);
      if (slot.latest && slot.latest.askedAt >= since) return slot.latest.value;
      slot.inFlight ??= { askedAt: performance.now(), value: this.#refresh(key, slot, fetch) };
      if (slot.inFlight.askedAt >= since) return slot.inFlight.value;
      await Promise.allSettled([slot.inFlight.value]);
    }
  }

  async #refresh(key: string, slot: Slot<Value>, fetch: (previous?: Value) => Promise<Value>): Promise<Value> {
    const askedAt = performance.now();
    try {
      const value = await Promise.resolve(slot.latest?.value).then(fetch);
      slot.latest = { value, askedAt };
      return value;
    } finally {
      slot.inFlight = undefined;
      if (!slot.latest) this.#slots.delete(key);
      this.#trim();
    }
  }

  #trim(): void {
    let weight = 0;
    for (const [key, { latest, inFlight }] of [...this.#slots].reverse()) {
      weight += latest ? this.weigh(latest.value) : 0;
      if (weight > this.capacity && !inFlight) this.#slots.delete(key);
    }
  }
}
