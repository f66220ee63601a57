import type { Api } from './api.js';
import { Informer, type InformerSpec } from './informer.js';

/** How long an unused informer is kept, so that the next activity can reuse it. */
const LINGER_MS = 10_000;

/**
 * The timeout of a watch. A short one soon reveals a dead connection, but hundreds of short ones would load the API
 * server.
 */
function watchSeconds(informers: number): number {
  return Math.min(Math.max(20, Math.ceil(informers / 2)), 120);
}

/** One cluster's informers, shared by everything that the worker does there. */
export class SharedInformerFactory {
  /** The number of open watch sessions. With more of them, each debounces changes for longer. */
  sessions = 0;
  private readonly shared = new Map<string, { informer: Informer<unknown>; expiry?: NodeJS.Timeout }>();

  constructor(readonly api: Api) {}

  acquire<T>(source: InformerSpec<T>): { informer: Informer<T>; release: () => void } {
    const id = idOf(source);
    const entry = this.shared.get(id) ?? {
      informer: new Informer<unknown>(this.api, source, () => watchSeconds(this.shared.size)),
    };
    this.shared.set(id, entry);
    clearTimeout(entry.expiry);
    entry.informer.users++;
    const release = (): void => {
      if (--entry.informer.users > 0) return;
      entry.expiry = setTimeout(() => {
        entry.informer.close();
        this.shared.delete(id);
      }, LINGER_MS).unref();
    };
    return { informer: entry.informer as Informer<T>, release };
  }

  close(): void {
    for (const { informer, expiry } of this.shared.values()) {
      clearTimeout(expiry);
      informer.close();
    }
    this.shared.clear();
  }
}

export function idOf({ name, resource, namespace, labelSelector, fieldSelector }: InformerSpec<unknown>): string {
  return [name, resource.apiVersion, resource.plural, namespace, labelSelector, fieldSelector].join('|');
}
