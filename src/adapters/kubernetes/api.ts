import { TidegateError } from '../../protocol/errors.js';
import { tolerate } from './api-errors.js';
import { withoutFieldSets } from './field-sets.js';
import { actionOn, CONFIG_MAPS, groupPath, pathOf, PODS, SECRETS } from './resources.js';
import type { Address, AnyObject, Kind, KubeObject, Resource } from './resources.js';
import type { Transport } from './transport.js';

export const PAGE_SIZE = 500;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
const FIELD_MANAGER = 'tidegate';
const CONTENT_TYPES = {
  create: 'application/json',
  apply: 'application/apply-patch+yaml',
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
};

export type Write = keyof typeof CONTENT_TYPES;

/** One of the constants of resources.ts, or any `{apiVersion, kind}`, which is looked up by discovery. */
export type Target<T extends KubeObject> = Resource<T> | Kind;

export interface Scope {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ListOptions extends Scope {
  /** The keys that are read in the field sets of `managedFields`. With it, sets that hold none of them come empty. */
  fieldSetKeys?: readonly string[];
  metadataOnly?: boolean;
  /** Answer from the API server's cache, at this resourceVersion or later (`0` for any), sparing etcd a scan. */
  cachedSince?: string;
  pageSize?: number;
  signal?: AbortSignal;
}

export interface Page<T> {
  items: T[];
  metadata: { resourceVersion: string; continue?: string };
}

/**
 * The Kubernetes API of one cluster. Every error is a TidegateError or a TransientError; see `apiStatusOf` for its HTTP
 * status.
 */
export class Api {
  private readonly discovered = new Map<string, Resource[]>();

  constructor(readonly transport: Transport) {}

  /** Undefined when the cluster does not serve the kind. A miss is asked again, since a CRD may have arrived. */
  async discover({ apiVersion, kind }: Kind): Promise<Resource | undefined> {
    const isWanted = (each: Resource): boolean => each.kind.toLowerCase() === kind.toLowerCase();
    const known = this.discovered.get(apiVersion)?.find(isWanted);
    if (known) return known;
    const group = await this.transport
      .json<{ resources?: { name: string; kind: string; namespaced: boolean }[] }>({
        action: `discover ${apiVersion}`,
        path: groupPath(apiVersion),
      })
      .catch(tolerate(404));
    const resources = (group?.resources ?? [])
      .filter(({ name }) => !name.includes('/'))
      .map((each) => ({ apiVersion, kind: each.kind, plural: each.name, namespaced: each.namespaced }));
    this.discovered.set(apiVersion, resources);
    return resources.find(isWanted);
  }

  /** Undefined when there is no such object. */
  async get<T extends KubeObject = AnyObject>(
    target: Target<T>,
    address: Address,
    options: { signal?: AbortSignal; deadlineMs?: number } = {},
  ): Promise<T | undefined> {
    return this.transport.json<T>({ ...(await this.locate('get', target, address)), ...options }).catch(tolerate(404));
  }

  async list<T extends KubeObject = AnyObject>(target: Target<T>, options: ListOptions = {}): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(target, options)) items.push(...page.items);
    return items;
  }

  async *pages<T extends KubeObject = AnyObject>(target: Target<T>, options: ListOptions): AsyncGenerator<Page<T>> {
    const { namespace, labelSelector, fieldSelector, cachedSince, signal, fieldSetKeys } = options;
    const abridge = fieldSetKeys && ((json: string): string => withoutFieldSets(json, fieldSetKeys));
    const request = await this.locate('list', target, { namespace });
    const accept = options.metadataOnly ? METADATA_ONLY : undefined;
    const paging = cachedSince
      ? { resourceVersion: cachedSince, resourceVersionMatch: 'NotOlderThan' }
      : { limit: options.pageSize ?? PAGE_SIZE };
    let next: string | undefined;
    do {
      const query = { labelSelector, fieldSelector, ...paging, continue: next };
      const page = await this.transport.json<Page<T>>({ ...request, query, accept, signal }, abridge);
      yield { ...page, items: page.items ?? [] };
      next = page.metadata.continue;
    } while (next);
  }

  async create<T extends KubeObject>(target: Target<T>, object: KubeObject & Record<string, unknown>): Promise<T> {
    const request = await this.locate('create', target, { namespace: object.metadata?.namespace });
    const body = { apiVersion: target.apiVersion, kind: target.kind, ...object };
    return this.transport.json<T>({ ...request, method: 'POST', query: { fieldManager: FIELD_MANAGER }, body });
  }

  /** A JSON merge patch. With `metadata.resourceVersion` in it, it is a compare-and-swap that fails with 409. */
  async patch<T extends KubeObject = AnyObject>(target: Target<T>, address: Address, patch: object): Promise<T> {
    return this.transport.json<T>({
      ...(await this.locate('patch', target, address)),
      method: 'PATCH',
      contentType: CONTENT_TYPES.merge,
      query: { fieldManager: FIELD_MANAGER },
      body: patch,
    });
  }

  /** Server-side apply. Returns the object as it is, or in a dry run would be, afterwards. */
  async apply(
    object: AnyObject & Kind,
    options: { fieldManager?: string; force?: boolean; dryRun?: boolean } = {},
  ): Promise<AnyObject> {
    const { fieldManager = FIELD_MANAGER, force, dryRun } = options;
    const { apiVersion, kind, metadata } = object;
    return this.transport.json<AnyObject>({
      ...(await this.locate('patch', { apiVersion, kind }, metadata ?? {})),
      method: 'PATCH',
      contentType: CONTENT_TYPES.apply,
      query: { fieldManager, force, dryRun: dryRun ? 'All' : undefined },
      body: object,
    });
  }

  /** Asks whether a write would be accepted, and changes nothing. It throws the refusal. */
  async dryRun(write: Write, object: AnyObject & Kind, query: Record<string, string | boolean>): Promise<void> {
    const { apiVersion, kind, metadata = {} } = object;
    const isCreate = write === 'create';
    const address = isCreate ? { namespace: metadata.namespace } : metadata;
    await this.transport.text({
      ...(await this.locate(isCreate ? 'create' : 'patch', { apiVersion, kind }, address)),
      method: isCreate ? 'POST' : 'PATCH',
      contentType: CONTENT_TYPES[write],
      query: { ...query, dryRun: 'All' },
      body: object,
    });
  }

  /** Deletes an object, by default with its dependants. One that is gone, or that has another `uid` than the given one, is left. */
  async delete(
    target: Target<KubeObject>,
    address: Address & { uid?: string },
    options: { gracePeriodSeconds?: number; propagationPolicy?: 'Background' | 'Orphan' } = {},
  ): Promise<void> {
    const body = { propagationPolicy: 'Background', ...options, preconditions: { uid: address.uid } };
    const request = await this.locate('delete', target, address);
    await this.transport.text({ ...request, method: 'DELETE', body }).catch(tolerate(404, 409));
  }

  /** Evicts this very pod, and never a later one of the same name. */
  async evict(pod: Required<Address> & { uid: string }, options: { gracePeriodSeconds?: number }): Promise<void> {
    const { namespace, name, uid } = pod;
    const deleteOptions = { ...options, preconditions: { uid } };
    await this.transport
      .text({
        action: `create pods/eviction ${namespace}/${name}`,
        method: 'POST',
        path: `${pathOf(PODS, pod)}/eviction`,
        body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions },
        mayBeDeclined: true,
      })
      .catch(tolerate(404, 409));
  }

  /** A Secret's values, decoded as text; undefined when there is no such Secret. */
  async readSecret(address: Required<Address>): Promise<Record<string, string> | undefined> {
    const secret = await this.get(SECRETS, address);
    return secret && decode(secret.data);
  }

  async readConfigMap(address: Required<Address>): Promise<Record<string, string> | undefined> {
    const configMap = await this.get(CONFIG_MAPS, address);
    return configMap && { ...decode(configMap.binaryData), ...configMap.data };
  }

  podLog(pod: Required<Address>, options: { container?: string; tailLines: number }): Promise<string> {
    return this.transport.text({
      action: `get pods/log ${pod.namespace}/${pod.name}`,
      path: `${pathOf(PODS, pod)}/log`,
      query: { ...options, limitBytes: 65_536 },
      accept: '*/*',
      deadlineMs: 5000,
    });
  }

  /** As in `v1.34.3+k3s1`. */
  async serverVersion(): Promise<string> {
    const request = { action: "get the API server's version", path: '/version' };
    return (await this.transport.json<{ gitVersion: string }>(request)).gitVersion;
  }

  private async locate(
    verb: string,
    target: Target<KubeObject>,
    address: Partial<Address>,
  ): Promise<{ action: string; path: string }> {
    const resource = 'plural' in target ? target : await this.discover(target);
    if (!resource) {
      throw new TidegateError(
        `The cluster serves no ${target.kind} in ${target.apiVersion}. See \`kubectl api-resources\`.`,
      );
    }
    return { action: actionOn(verb, resource, address), path: pathOf(resource, address) };
  }
}

function decode(data: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}
