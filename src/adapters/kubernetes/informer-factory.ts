import type { Api } from './api.js';
import { Mirror, type Source } from './informer.js';

/** Long enough to carry a mirror from one activity to the next. */
const LINGER_MS = 10_000;

/** Short watches soon show a silent connection. Hundreds of them would keep the API server busy with their renewals. */
function watchSeconds(mirrors: number): number {
  return Math.min(Math.max(20, Math.ceil(mirrors / 2)), 120);
}

/** One cluster's mirrors, shared by everything that the worker does there. */
export class Mirrors {
  /** How many lookouts are open: the busier the worker, the longer each lets changes gather. */
  lookouts = 0;
  private readonly shared = new Map<string, { mirror: Mirror<unknown>; expiry?: NodeJS.Timeout }>();

  constructor(private readonly api: Api) {}

  acquire<T>(source: Source<T>): { mirror: Mirror<T>; release: () => void } {
    const id = idOf(source);
    const entry = this.shared.get(id) ?? {
      mirror: new Mirror<unknown>(this.api, source, () => watchSeconds(this.shared.size)),
    };
    this.shared.set(id, entry);
    clearTimeout(entry.expiry);
    entry.mirror.users++;
    const release = (): void => {
      if (--entry.mirror.users > 0) return;
      entry.expiry = setTimeout(() => {
        entry.mirror.close();
        this.shared.delete(id);
      }, LINGER_MS).unref();
    };
    return { mirror: entry.mirror as Mirror<T>, release };
  }

  close(): void {
    for (const { mirror, expiry } of this.shared.values()) {
      clearTimeout(expiry);
      mirror.close();
    }
    this.shared.clear();
  }
}

export function idOf({ name, resource, namespace, labelSelector, fieldSelector }: Source<unknown>): string {
  return [name, resource.apiVersion, resource.plural, namespace, labelSelector, fieldSelector].join('|');
}
