import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from './api.js';
import type { Informer, InformerSpec } from './informer.js';
import { idOf, type SharedInformerFactory } from './informer-factory.js';
import { EVERYTHING } from './indexer.js';

/** Reads an informer's cache, and wakes its watch session when what was read changes. */
export interface Lister<T> {
  get(key: string): T | undefined;
  byIndex(name: string): readonly T[];
  all(): readonly T[];
  /** The number of objects. It subscribes to nothing. */
  size(): number;
  /** Whether it may still be read without being opened again. */
  isSynced(): boolean;
  waitForResourceVersion(key: string, resourceVersion: string): Promise<void>;
}

/**
 * The informers that one activity uses. Read them, call `ensureFresh` before a passing verdict, or wait for `changed`.
 */
export class WatchSession {
  private readonly opened = new Map<string, { informer: Informer<unknown>; reader: Lister<unknown> }>();
  private readonly releases: (() => void)[] = [];
  private isChanged = false;
  private isClosed = false;
  private breadth = 0;
  private onChange?: () => void;

  constructor(
    private readonly informers: SharedInformerFactory,
    readonly signal?: AbortSignal,
  ) {
    informers.sessions++;
  }

  get api(): Api {
    return this.informers.api;
  }

  /**
   * A lister on a synced informer. Call it for every evaluation: it is free while the watch holds, and throws if it
   * cannot sync.
   */
  async open<T>(source: InformerSpec<T>): Promise<Lister<T>> {
    if (this.isClosed) throw new Error('This watch session is closed.');
    const id = idOf(source);
    const entry = this.opened.get(id) ?? this.hold(source);
    this.opened.set(id, entry);
    await entry.informer.waitForSync();
    return entry.reader as Lister<T>;
  }

  /** Makes sure that every cache opened so far is at most this old. Evaluate again afterwards. */
  async ensureFresh(maxAgeMs: number): Promise<void> {
    await Promise.all([...this.opened.values()].map(({ informer }) => informer.ensureFresh(maxAgeMs)));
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
    // Debouncing keeps the cost of evaluation flat, however many objects and sessions there are.
    const gatherMs = Math.min(2 * this.informers.sessions + this.breadth / 10, 1000, until - performance.now());
    if (gatherMs > 0 && !signal?.aborted) await sleep(gatherMs);
    signal?.throwIfAborted();
    this.isChanged = false;
  }

  /** Ends the current or next `changed`, for an event from outside the cluster. */
  readonly wake = (): void => {
    this.isChanged = true;
    this.onChange?.();
    this.onChange = undefined;
  };

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.informers.sessions--;
    for (const release of this.releases) release();
  }

  private hold<T>(source: InformerSpec<T>): { informer: Informer<unknown>; reader: Lister<T> } {
    const { informer, release } = this.informers.acquire(source);
    this.releases.push(release);
    const topics = new Set<string>();
    const follow = (topic: string): string => {
      if (topic === EVERYTHING) this.breadth = Math.max(this.breadth, informer.indexer.size);
      if (topics.has(topic)) return topic;
      this.releases.push(informer.indexer.subscribe(topic, this.wake));
      topics.add(topic);
      return topic;
    };
    const reader: Lister<T> = {
      get: (key) => informer.indexer.get(follow(key)),
      byIndex: (name) => informer.indexer.byIndex(follow(name)),
      all: () => informer.indexer.byIndex(follow(EVERYTHING)),
      size: () => informer.indexer.size,
      isSynced: () => informer.isSynced && !this.isClosed,
      waitForResourceVersion: (key, resourceVersion) => informer.waitForResourceVersion(key, resourceVersion),
    };
    return { informer: informer as Informer<unknown>, reader };
  }
}
