import type { Api } from './api.js';
import { Informer, type InformerSpec } from './informer.js';

/** Long enough to carry a mirror from one activity to the next. */
const LINGER_MS = 10_000;

/** Short watches soon show a silent connection. Hundreds of them would keep the API server busy with their renewals. */
function watchSeconds(informers: number): number {
  return Math.min(Math.max(20, Math.ceil(informers / 2)), 120);
}

/** One cluster's mirrors, shared by everything that the worker does there. */
export class SharedInformerFactory {
  /** How many lookouts are open: the busier the worker, the longer each lets changes gather. */
  sessions = 0;
  private readonly shared = new Map<string, { informer: Informer<unknown>; expiry?: NodeJS.Timeout }>();

  constructor(private readonly api: Api) {}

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
