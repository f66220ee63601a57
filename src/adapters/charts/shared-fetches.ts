interface Slot<Value> {
  latest?: { value: Value; at: number };
  inFlight?: Promise<Value>;
}

/** Remembers answers by key, and lets all who ask at the same time share one fetch. Failures are not remembered. */
export class SharedFetches<Value> {
  readonly #slots = new Map<string, Slot<Value>>();

  /** The answers least lately used are dropped once all together weigh more than `capacity`. */
  constructor(
    private readonly capacity: number,
    private readonly weigh: (value: Value) => number = () => 1,
  ) {}

  /** `fetch` is handed the previous answer, to ask whether it still holds. */
  async get(key: string, maxAgeMs: number, fetch: (previous?: Value) => Promise<Value>): Promise<Value> {
    const slot = this.#slots.get(key) ?? {};
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    if (slot.latest && performance.now() - slot.latest.at < maxAgeMs) return slot.latest.value;
    return (slot.inFlight ??= this.#refresh(key, slot, fetch));
  }

  async #refresh(key: string, slot: Slot<Value>, fetch: (previous?: Value) => Promise<Value>): Promise<Value> {
    try {
      const value = await fetch(slot.latest?.value);
      slot.latest = { value, at: performance.now() };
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
