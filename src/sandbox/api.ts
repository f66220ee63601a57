import type { KubernetesObject } from '@kubernetes/client-node';
import { Discovery } from './discovery.js';
import { hasStatus, type Transport } from './transport.js';
import { type Listener, watchCollection } from './watch.js';

export type Manifest = KubernetesObject & Record<string, unknown>;

/** `labels` and `fields` are selectors, as kubectl takes them. No namespace means all. */
export interface Query {
  namespace?: string;
  labels?: string;
  fields?: string;
}

/**
 * The sandbox's own Kubernetes client, which shares no code, and so no bugs, with the product that it checks. A kind is
 * spelled as in a manifest (`'StatefulSet'`), and a key is `NAME` or `NAMESPACE/NAME`. Objects are plain JSON, so their
 * times are strings.
 */
export class Api {
  readonly #discovery: Discovery;

  constructor(readonly transport: Transport) {
    this.#discovery = new Discovery(transport);
  }

  /** Creates or updates objects in order, by server-side apply. A Namespace takes pods at once. */
  async apply(...manifests: (Manifest | Manifest[])[]): Promise<void> {
    for (const manifest of manifests.flat()) {
      const { apiVersion, kind = '', metadata: { name, namespace } = {} } = manifest;
      const path = await this.#discovery.pathOf({ apiVersion, kind, namespace, name });
      await this.transport.text('PATCH', `${path}?fieldManager=sandbox&force=true`, manifest, {
        'content-type': 'application/apply-patch+yaml',
      });
      if (kind === 'Namespace') {
        await this.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace: name } });
      }
    }
  }

  /** `undefined` when there is no such object. */
  async get<T = Manifest>(kind: string, key: string): Promise<T | undefined> {
    return this.transport.json<T>('GET', await this.#objectPath(kind, key)).catch(ignoreNotFound);
  }

  async list<T = Manifest>(kind: string, query: Query = {}): Promise<T[]> {
    return (await this.transport.json<{ items: T[] }>('GET', await this.#collectionPath(kind, query))).items;
  }

  /** A JSON merge patch, in which `null` removes a field: `patch('Node', 'n1', { spec: { unschedulable: true } })`. */
  async patch<T = Manifest>(kind: string, key: string, patch: object, subresource?: 'status' | 'scale'): Promise<T> {
    const path = (await this.#objectPath(kind, key)) + (subresource ? `/${subresource}` : '');
    return this.transport.json<T>('PATCH', path, patch, { 'content-type': 'application/merge-patch+json' });
  }

  /** Does not wait for the object to go, and does not mind if it has gone. */
  async delete(kind: string, key: string, options: { gracePeriodSeconds?: number } = {}): Promise<void> {
    const body = { propagationPolicy: 'Background', ...options };
    await this.transport.text('DELETE', await this.#objectPath(kind, key), body).catch(ignoreNotFound);
  }

  /**
   * Calls `listener(object, 'ADDED' | 'MODIFIED' | 'DELETED')` for what exists, then resolves, then calls it for every
   * change, across outages too. It ends with the sandbox, or by the function that it resolves to.
   */
  async watch<T extends KubernetesObject = Manifest>(
    kind: string,
    query: Query,
    listener: Listener<T>,
  ): Promise<() => void> {
    return watchCollection(this.transport, await this.#collectionPath(kind, query), listener);
  }

  #objectPath(kind: string, key: string): Promise<string> {
    const [name, namespace] = key.split('/').reverse();
    return this.#discovery.pathOf({ kind, namespace, name });
  }

  async #collectionPath(kind: string, { namespace, labels = '', fields = '' }: Query): Promise<string> {
    const selectors = new URLSearchParams({ labelSelector: labels, fieldSelector: fields });
    return `${await this.#discovery.pathOf({ kind, namespace })}?${selectors.toString()}`;
  }
}

function ignoreNotFound(error: unknown): undefined {
  if (hasStatus(error, 404)) return undefined;
  throw error;
}
