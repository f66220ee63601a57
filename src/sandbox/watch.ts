import type { KubernetesListObject, KubernetesObject } from '@kubernetes/client-node';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Transport } from './transport.js';

export type Change = 'ADDED' | 'MODIFIED' | 'DELETED';
export type Listener<T> = (object: T, change: Change) => void;

const RECONNECT_MS = 250;

/** Lists, then watches. After a break it resumes where it was, or lists again and reports the differences. */
export async function watchCollection<T extends KubernetesObject>(
  transport: Transport,
  path: string,
  listener: Listener<T>,
): Promise<() => void> {
  const stopped = new AbortController();
  const known = new Map<string | undefined, T>();
  let version: string | undefined;

  function tell(object: T, change: Change): void {
    if (change === 'DELETED') known.delete(object.metadata?.uid);
    else known.set(object.metadata?.uid, object);
    // Outside the reconnecting loop, which would swallow what the listener throws.
    queueMicrotask(() => stopped.signal.aborted || listener(object, change));
  }

  async function list(): Promise<void> {
    const { items, metadata } = await transport.json<KubernetesListObject<T>>('GET', path);
    const present = new Set(items.map((object) => object.metadata?.uid));
    for (const [uid, object] of known) if (!present.has(uid)) tell(object, 'DELETED');
    for (const object of items) {
      const before = known.get(object.metadata?.uid);
      if (!before) tell(object, 'ADDED');
      else if (before.metadata?.resourceVersion !== object.metadata?.resourceVersion) tell(object, 'MODIFIED');
    }
    version = metadata?.resourceVersion;
  }

  async function follow(): Promise<void> {
    if (!version) await list();
    const response = await transport.stream(`${path}&watch=true&resourceVersion=${version}`, stopped.signal);
    for await (const line of linesOf(response.setEncoding('utf8'))) {
      const { type, object } = JSON.parse(line) as { type: Change | 'ERROR'; object: T };
      version = type === 'ERROR' ? undefined : object.metadata?.resourceVersion;
      if (type === 'ERROR') return;
      tell(object, type);
    }
  }

  async function keepFollowing(): Promise<void> {
    while (!stopped.signal.aborted && !transport.closed) {
      await follow().catch(() => undefined);
      await sleep(RECONNECT_MS, undefined, { ref: false });
    }
  }

  await list();
  void keepFollowing();
  return () => stopped.abort();
}

async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of chunks) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop() ?? '';
    yield* lines;
  }
}
