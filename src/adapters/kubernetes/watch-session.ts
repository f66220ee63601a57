import { setTimeout as sleep } from 'node:timers/promises';
import type { Mirror, Source } from './informer.js';
import { idOf, type Mirrors } from './informer-factory.js';
import { EVERYTHING } from './indexer.js';

/** Reads a mirror, and has its lookout woken when what was read changes. */
export interface Reader<T> {
  get(key: string): T | undefined;
  group(name: string): readonly T[];
  all(): readonly T[];
  /** Wakes nobody. */
  size(): number;
  reach(key: string, resourceVersion: string): Promise<void>;
}

/** One activity's hold on the mirrors it needs: read, `confirm` before anything passes, else wait for `changed`. */
export class Lookout {
  private readonly opened = new Map<string, { mirror: Mirror<unknown>; reader: Reader<unknown> }>();
  private readonly releases: (() => void)[] = [];
  private isChanged = false;
  private isClosed = false;
  private breadth = 0;
  private onChange?: () => void;

  constructor(
    private readonly mirrors: Mirrors,
    readonly signal?: AbortSignal,
  ) {
    mirrors.lookouts++;
  }

  /** Call it for every look: it is free while the watch holds, and throws when the mirror cannot be trusted. */
  async open<T>(source: Source<T>): Promise<Reader<T>> {
    if (this.isClosed) throw new Error('This lookout is closed.');
    const id = idOf(source);
    const entry = this.opened.get(id) ?? this.hold(source);
    this.opened.set(id, entry);
    await entry.mirror.ready();
    return entry.reader as Reader<T>;
  }

  /** Makes sure that every mirror opened so far is at most this old. Look again afterwards. */
  async confirm(maxAgeMs: number): Promise<void> {
    await Promise.all([...this.opened.values()].map(({ mirror }) => mirror.fresh(maxAgeMs)));
  }

  /** Resolves when something that was read has changed since the last call, or after `atMostMs`. */
  async changed(atMostMs: number): Promise<void> {
    const { signal } = this;
    const until = performance.now() + atMostMs;
    if (!this.isChanged && !signal?.aborted) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(stop, Math.min(atMostMs, 2 ** 31 - 1));
        signal?.addEventListener('abort', stop);
        this.onChange = stop;
        function stop(): void {
          clearTimeout(timer);
          signal?.removeEventListener('abort', stop);
          resolve();
        }
      });
    }
    // Letting changes gather keeps the cost of looking flat, however many objects and lookers there are.
    const gatherMs = Math.min(2 * this.mirrors.lookouts + this.breadth / 10, 1000, until - performance.now());
    if (gatherMs > 0 && !signal?.aborted) await sleep(gatherMs);
    signal?.throwIfAborted();
    this.isChanged = false;
  }

  /** Ends the current or next `changed`, for news from elsewhere than the cluster. */
  readonly wake = (): void => {
    this.isChanged = true;
    this.onChange?.();
    this.onChange = undefined;
  };

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.mirrors.lookouts--;
    for (const release of this.releases) release();
  }

  private hold<T>(source: Source<T>): { mirror: Mirror<unknown>; reader: Reader<T> } {
    const { mirror, release } = this.mirrors.acquire(source);
    this.releases.push(release);
    const topics = new Set<string>();
    const follow = (topic: string): string => {
      if (!topics.has(topic)) this.releases.push(mirror.store.subscribe(topic, this.wake));
      if (topic === EVERYTHING) this.breadth = Math.max(this.breadth, mirror.store.size);
      topics.add(topic);
      return topic;
    };
    const reader: Reader<T> = {
      get: (key) => mirror.store.get(follow(key)),
      group: (name) => mirror.store.group(follow(name)),
      all: () => mirror.store.group(follow(EVERYTHING)),
      size: () => mirror.store.size,
      reach: (key, resourceVersion) => mirror.reach(key, resourceVersion),
    };
    return { mirror: mirror as Mirror<unknown>, reader };
  }
}
