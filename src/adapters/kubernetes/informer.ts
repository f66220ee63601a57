import { setTimeout as sleep } from 'node:timers/promises';
import { TransientError, TidegateError } from '../../protocol/errors.js';
import { apiStatusOf, refused } from './api-errors.js';
import { type Api, PAGE_SIZE, type Scope } from './api.js';
import { withoutFieldSets } from './field-sets.js';
import { actionOn, type KubeObject, pathOf, type Resource } from './resources.js';
import { Indexer } from './indexer.js';

/** How long a watch may outlast its `timeoutSeconds` before its connection counts as dead. */
const OVERDUE_SECONDS = 5;
const PAUSE_AFTER_FAILURE_MS = 500;
const OWN_WRITE_MS = 2000;
const MAX_CACHE_AGE_MS = 10_000;

/** What an informer lists and watches, and what it keeps of each object. */
export interface InformerSpec<T, Raw extends KubeObject = KubeObject> extends Scope {
  /** Names the transform. Specs with the same name, resource and scope share one informer. */
  name: string;
  resource: Resource<Raw>;
  /** List from the API server's cache: for a selector that etcd could only answer by reading everything. */
  cached?: boolean;
  /** As for a list. Only for built-in kinds. */
  fieldSetKeys?: readonly string[];
  transform(raw: Raw, previous?: T): T;
  /** The index values under which `Indexer.byIndex` finds an item. */
  indexFunc?(item: T): string[];
}

interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  object: KubeObject & { code?: number; message?: string };
}

/**
 * A cache of objects, keyed `namespace/name` or `name`, kept by a list and a watch. A broken watch is not restarted in
 * the background: it wakes the listeners, whose next `waitForSync()` lists again or throws. The informer of
 * @kubernetes/client-node is not used, because it has no paging, transform or freshness check.
 */
export class Informer<T> {
  readonly indexer: Indexer<T>;
  users = 0;
  private readonly versions = new Map<string, number>();
  private version = 0;
  private heardAt = -Infinity;
  private watching?: AbortController;
  private listing?: Promise<void>;
  private probing?: Promise<void>;
  private failure?: { error: unknown; at: number };
  private readonly closing = new AbortController();

  constructor(
    private readonly api: Api,
    private readonly source: InformerSpec<T>,
    private readonly watchSeconds: () => number,
  ) {
    this.indexer = new Indexer((item) => source.indexFunc?.(item) ?? []);
  }

  get isSynced(): boolean {
    return this.watching !== undefined;
  }

  /** Resolves once the cache is complete and its watch is not known to be broken. */
  async waitForSync(): Promise<void> {
    if (!this.watching) await this.relist();
  }

  /**
   * Lists again, unless the server was heard from this recently. A large cache gets a millisecond an object, up to 10
   * s.
   */
  async ensureFresh(maxAgeMs: number): Promise<void> {
    const since = performance.now() - Math.max(maxAgeMs, Math.min(this.indexer.size, MAX_CACHE_AGE_MS));
    await this.waitForSync();
    if (this.heardAt < since && this.indexer.size > PAGE_SIZE) {
      await (this.probing ??= this.probe().finally(() => (this.probing = undefined)));
    }
    while (this.heardAt < since) await this.relist();
  }

  /** Resolves once the cache holds this version of an object, and so every earlier change to the others. */
  async waitForResourceVersion(key: string, resourceVersion: string): Promise<void> {
    const hasReached = (): boolean => this.version >= Number(resourceVersion);
    await this.waitForSync();
    if (hasReached()) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(stop, OWN_WRITE_MS + Math.min(this.indexer.size, MAX_CACHE_AGE_MS));
      const unsubscribe = this.indexer.subscribe(key, () => (hasReached() || !this.watching) && stop());
      function stop(): void {
        clearTimeout(timer);
        unsubscribe();
        resolve();
      }
    });
    while (!hasReached()) await this.relist();
  }

  close(): void {
    this.closing.abort(new TransientError('The connection to the cluster was closed.'));
    this.watching?.abort();
    this.watching = undefined;
  }

  /**
   * Proves a large, quiet cache fresh without a list. A consistent read of one object shows that the server reaches
   * etcd; a new watch that times out with no events shows that ours has missed none.
   */
  private async probe(): Promise<void> {
    const { signal } = this.closing;
    try {
      await this.api.pages(this.source.resource, { ...this.source, pageSize: 1, signal }).next();
      const openedAt = performance.now();
      let isQuiet = true;
      await this.events(1, signal, ({ type }) => (isQuiet &&= type === 'BOOKMARK'));
      if (isQuiet && performance.now() - openedAt >= 1000) this.heardAt = performance.now();
    } catch {
      // The list that follows says what is wrong.
    }
  }

  private relist(): Promise<void> {
    this.listing ??= this.list().finally(() => (this.listing = undefined));
    return this.listing;
  }

  private async list(): Promise<void> {
    const pause = this.failure ? this.failure.at + PAUSE_AFTER_FAILURE_MS - performance.now() : 0;
    if (pause > 0 && isFinal(this.failure?.error)) throw this.failure?.error;
    if (pause > 0) await sleep(pause);
    const askedAt = performance.now();
    const listed = new Map<string, { item: T; version: number }>();
    let version = 0;
    try {
      const cachedSince = this.source.cached ? String(this.version) : undefined;
      const options = { ...this.source, cachedSince, signal: this.closing.signal };
      for await (const page of this.api.pages(this.source.resource, options)) {
        version = Number(page.metadata.resourceVersion);
        for (const raw of page.items) listed.set(keyOf(raw), this.entryFor(raw));
      }
    } catch (error) {
      this.fail(error);
      throw apiStatusOf(error)?.code === 410
        ? new TransientError(`A list of ${this.source.resource.plural} expired.`)
        : error;
    }
    // While the list was on its way, the watch may have overtaken it.
    if (!this.watching || version > this.version) this.replace(listed, version);
    this.heardAt = Math.max(this.heardAt, askedAt);
  }

  private replace(listed: Map<string, { item: T; version: number }>, version: number): void {
    const gone = this.indexer.keys().filter((key) => !listed.has(key));
    const changed = [...listed].filter(([key, entry]) => this.versions.get(key) !== entry.version);
    this.version = version;
    if (!this.watching || gone.length + changed.length > 0) {
      this.watching?.abort();
      this.watching = new AbortController();
      void this.watch(this.watching.signal);
    }
    for (const key of gone) this.put(key);
    for (const [key, entry] of changed) this.put(key, entry);
  }

  private async watch(signal: AbortSignal): Promise<void> {
    try {
      while (this.users > 0) {
        const openedAt = performance.now();
        await this.events(this.watchSeconds(), signal, (event) => this.handleEvent(event));
        if (performance.now() - openedAt < 1000) throw new TransientError('The API server ended a watch at once.');
      }
      if (!signal.aborted) this.watching = undefined;
    } catch (error) {
      if (!signal.aborted) this.fail(error);
    }
  }

  /** The watch events since our resourceVersion, for so many seconds. */
  private events(timeoutSeconds: number, signal: AbortSignal, onEvent: (event: WatchEvent) => void): Promise<void> {
    const { resource, namespace, labelSelector, fieldSelector, fieldSetKeys } = this.source;
    const action = actionOn('watch', resource, { namespace });
    const watch = { watch: true, allowWatchBookmarks: true, timeoutSeconds };
    const query = { ...watch, resourceVersion: this.version, labelSelector, fieldSelector };
    const deadlineMs = (timeoutSeconds + OVERDUE_SECONDS) * 1000;
    const request = { action, path: pathOf(resource, { namespace }), query, signal, deadlineMs };
    return this.api.transport.lines(request, (line) => {
      signal.throwIfAborted();
      onEvent(JSON.parse(fieldSetKeys ? withoutFieldSets(line, fieldSetKeys) : line) as WatchEvent);
    });
  }

  private handleEvent({ type, object }: WatchEvent): void {
    if (type === 'ERROR') {
      const action = actionOn('watch', this.source.resource, { namespace: this.source.namespace });
      throw refused(action, { code: object.code ?? 500, message: object.message ?? '', causes: [] });
    }
    const version = versionOf(object);
    this.heardAt = performance.now();
    if (version < this.version) return;
    this.version = version;
    if (type === 'DELETED') this.put(keyOf(object));
    else if (type !== 'BOOKMARK') this.put(keyOf(object), this.entryFor(object));
  }

  /** Most of what a list brings is known already, and is not transformed again. */
  private entryFor(raw: KubeObject): { item: T; version: number } {
    const [key, version] = [keyOf(raw), versionOf(raw)];
    const known = this.indexer.get(key);
    const isSame = known !== undefined && this.versions.get(key) === version;
    return { item: isSame ? known : this.source.transform(raw, known), version };
  }

  private put(key: string, entry?: { item: T; version: number }): void {
    if (entry) this.versions.set(key, entry.version);
    else this.versions.delete(key);
    this.indexer.put(key, entry?.item);
  }

  private fail(error: unknown): void {
    this.failure = { error, at: performance.now() };
    if (!this.watching) return;
    this.watching.abort();
    this.watching = undefined;
    this.indexer.notifyAll();
  }
}

function isFinal(error: unknown): boolean {
  return error instanceof TidegateError && !(error instanceof TransientError) && apiStatusOf(error)?.code !== 410;
}

function keyOf({ metadata }: KubeObject): string {
  return metadata?.namespace ? `${metadata.namespace}/${metadata.name}` : (metadata?.name ?? '');
}

function versionOf({ metadata }: KubeObject): number {
  return Number(metadata?.resourceVersion);
}
