import type { Transport } from './transport.js';

// Kubernetes 1.29 serves only v2beta1, which has the same fields.
const AGGREGATED = {
  accept: ['v2', 'v2beta1'].map((v) => `application/json;g=apidiscovery.k8s.io;v=${v};as=APIGroupDiscoveryList`).join(),
};

interface Group {
  metadata: { name?: string };
  versions: { version: string; resources?: { resource: string; scope: string; responseKind?: { kind: string } }[] }[];
}

interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

export interface Address {
  kind: string;
  apiVersion?: string;
  namespace?: string;
  name?: string;
}

/** Knows the path of every kind, custom ones included. */
export class Discovery {
  #resources: Resource[] = [];

  constructor(private readonly transport: Transport) {}

  /** Without a name: the collection, across namespaces unless one is given. */
  async pathOf({ kind, apiVersion, namespace, name }: Address): Promise<string> {
    const resource = await this.#find(kind, apiVersion);
    const root = resource.apiVersion === 'v1' ? '/api/v1' : `/apis/${resource.apiVersion}`;
    const scope = resource.namespaced && (namespace || name) ? `/namespaces/${namespace ?? 'default'}` : '';
    return `${root}${scope}/${resource.plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
  }

  /** A definition that has just been applied takes a moment to be served. */
  async #find(kind: string, apiVersion?: string): Promise<Resource> {
    for (let attempt = 0; attempt < 50; attempt++) {
      const found = this.#resources.find((it) => it.kind === kind && (apiVersion ?? it.apiVersion) === it.apiVersion);
      if (found) return found;
      await new Promise((resolve) => setTimeout(resolve, attempt && 100));
      this.#resources = [...(await this.#discover('/api')), ...(await this.#discover('/apis'))];
    }
    throw new Error(`The API server does not serve the kind ${kind}`);
  }

  async #discover(path: string): Promise<Resource[]> {
    const { items } = await this.transport.json<{ items: Group[] }>('GET', path, undefined, AGGREGATED);
    return items.flatMap(({ metadata, versions }) =>
      versions.flatMap(({ version, resources = [] }) =>
        resources.map(({ resource, scope, responseKind }) => ({
          apiVersion: metadata.name ? `${metadata.name}/${version}` : version,
          kind: responseKind?.kind ?? '',
          plural: resource,
          namespaced: scope === 'Namespaced',
        })),
      ),
    );
  }
}
