/** The topic of every change. The other topics are objects' keys and index values. */
export const EVERYTHING = '*';

/** An informer's cache: objects by key and by index value, with listeners for each. */
export class Indexer<T> {
  private readonly items = new Map<string, T>();
  private readonly indices = new Map<string, Map<string, T>>();
  private readonly snapshots = new Map<string, readonly T[]>();
  private readonly listeners = new Map<string, Set<() => void>>();

  constructor(private readonly indexFunc: (item: T) => string[] = () => []) {}

  get size(): number {
    return this.items.size;
  }

  get(key: string): T | undefined {
    return this.items.get(key);
  }

  keys(): string[] {
    return [...this.items.keys()];
  }

  /** The same array until its members change, so that callers can cache what they derive from it. */
  byIndex(name: string): readonly T[] {
    const members = name === EVERYTHING ? this.items : this.indices.get(name);
    if (!members) return [];
    const snapshot = this.snapshots.get(name) ?? [...members.values()];
    this.snapshots.set(name, snapshot);
    return snapshot;
  }

  /** Stores an item, or with undefined removes it. */
  put(key: string, item: T | undefined): void {
    const previous = this.items.get(key);
    const left = previous === undefined ? [] : this.indexFunc(previous);
    const joined = item === undefined ? [] : this.indexFunc(item);
    for (const name of left) {
      const members = this.indices.get(name);
      members?.delete(key);
      if (members?.size === 0) this.indices.delete(name);
    }
    if (item === undefined) {
      this.items.delete(key);
    } else {
      this.items.set(key, item);
      for (const name of joined)
        this.indices.set(name, (this.indices.get(name) ?? new Map<string, T>()).set(key, item));
    }
    for (const topic of new Set([EVERYTHING, key, ...left, ...joined])) {
      this.snapshots.delete(topic);
      this.notify(topic);
    }
  }

  /** Returns the function that ends the subscription. */
  subscribe(topic: string, listener: () => void): () => void {
    const listeners = this.listeners.get(topic) ?? new Set();
    this.listeners.set(topic, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(topic);
    };
  }

  notifyAll(): void {
    for (const topic of this.listeners.keys()) this.notify(topic);
  }

  private notify(topic: string): void {
    for (const listener of this.listeners.get(topic) ?? []) listener();
  }
}
