import type { Api } from '../kubernetes/api.js';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';

/** What a chart's `.Capabilities` holds. */
export interface Capabilities {
  kubeVersion: string;
  /** As in `apps/v1` and `apps/v1/Deployment`. */
  apiVersions: string[];
  /** Those of them whose own server does not answer, as behind an APIService. Helm leaves them out. */
  stale?: string[];
}

interface Discovery {
  items?: {
    metadata?: { name?: string };
    versions?: { version: string; freshness?: string; resources?: { responseKind?: { kind?: string } }[] }[];
  }[];
  /** Before Kubernetes 1.30 the answer has this shape, which names no kinds. */
  groups?: { versions: { groupVersion: string }[] }[];
}

export async function capabilitiesOf(api: Api): Promise<Capabilities> {
  const discover = (path: string): Promise<Discovery> =>
    api.transport.json<Discovery>({ action: 'discover its APIs', path, accept: AGGREGATED });
  const [kubeVersion, ...answers] = await Promise.all([api.serverVersion(), discover('/api'), discover('/apis')]);
  return { kubeVersion, apiVersions: answers.flatMap(apiVersionsIn), stale: answers.flatMap(staleIn) };
}

function staleIn({ items = [] }: Discovery): string[] {
  return items.flatMap(({ metadata, versions = [] }) =>
    versions.filter(({ freshness }) => freshness === 'Stale').map(({ version }) => `${metadata?.name}/${version}`),
  );
}

function apiVersionsIn({ items = [], groups = [] }: Discovery): string[] {
  const withKinds = items.flatMap(({ metadata, versions = [] }) =>
    versions.flatMap(({ version, resources = [] }) => {
      const apiVersion = metadata?.name ? `${metadata.name}/${version}` : version;
      const kinds = resources.flatMap(({ responseKind }) => responseKind?.kind || []);
      return [apiVersion, ...kinds.map((kind) => `${apiVersion}/${kind}`)];
    }),
  );
  return [...withKinds, ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
}
