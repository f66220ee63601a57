import { type Capabilities, capabilitiesOf } from '../../../adapters/helm/capabilities.js';
import type { ManifestObject } from '../../../adapters/helm/manifest.js';
import { tolerate } from '../../../adapters/kubernetes/api-errors.js';
import type { Cluster } from '../../../adapters/kubernetes/clusters.js';
import { CRDS, type Kind } from '../../../adapters/kubernetes/resources.js';
import { Redactor } from '../../../adapters/redaction.js';
import { groupOf, idOf } from '../../../rules/manifest/changes.js';
import { apiVersionsOf, type Crd, crdOf } from '../../../rules/manifest/crds.js';
import { apiVersionsOn } from '../../../rules/release/removed-apis.js';

/** A CRD that a hop will change: as it is now, and as it will be. Either may be absent. */
interface CrdChange {
  live?: Crd;
  planned?: Crd;
}

/** The cluster as the hops and steps that have been checked so far will leave it. */
export class Forecast {
  /** The version that the API server will have, if an earlier step changes it. */
  kubernetes?: string;
  /** Hides what has been read from Secrets: a release keeps it after its step. */
  readonly fromSecrets = new Redactor();
  /** The types that have been reported as not served, for each release, so that later hops do not repeat it. */
  readonly reported = new Set<string>();
  /** The namespaces that installs will create. */
  readonly namespaces = new Set<string>();
  /** The objects that will be created, with the `namespace/name` of their release, or deleted, with null. */
  private readonly owners = new Map<string, string | null>();
  private readonly crds = new Map<string, CrdChange>();
  private readonly liveCrds = new Map<string, Promise<Crd | undefined | 'unreadable'>>();
  private discovery?: Promise<Capabilities>;

  constructor(private readonly cluster: Cluster) {}

  /** What the cluster serves before any of them. */
  served(): Promise<Capabilities> {
    return (this.discovery ??= capabilitiesOf(this.cluster));
  }

  async capabilities(): Promise<Capabilities> {
    const { kubeVersion, apiVersions } = await this.served();
    const { dropped, added } = this.apiChanges();
    const surviving = this.kubernetes ? apiVersionsOn(this.kubernetes, apiVersions) : apiVersions;
    const kept = surviving.filter((apiVersion) => !dropped.includes(apiVersion));
    return { kubeVersion: this.kubernetes ?? kubeVersion, apiVersions: [...new Set([...kept, ...added])] };
  }

  /** The API groups in which CRDs will be served otherwise than now. */
  changedGroups(): string[] {
    const { dropped, added } = this.apiChanges();
    return [...dropped, ...added].map((apiVersion) => groupOf({ apiVersion }));
  }

  /** Undefined if that type will not be served. */
  async scopeOf({ apiVersion, kind }: Kind): Promise<'namespaced' | 'cluster' | undefined> {
    const change = this.changeOf({ apiVersion, kind });
    if (change) {
      const isServed = change.planned && apiVersionsOf(change.planned).includes(apiVersion);
      return isServed ? (change.planned?.isNamespaced ? 'namespaced' : 'cluster') : undefined;
    }
    // Discovery is cached for the worker's life, so the capabilities have the last word where they name kinds.
    const { apiVersions } = await this.capabilities();
    const isListed = apiVersions.includes(apiVersions.includes('v1/Pod') ? `${apiVersion}/${kind}` : apiVersion);
    const resource = (isListed || apiVersion === 'v1') && (await this.cluster.discover({ apiVersion, kind }));
    return resource ? (resource.namespaced ? 'namespaced' : 'cluster') : undefined;
  }

  /** Whether the API server of now would judge an object of that type by another schema. */
  changesSchemaOf(type: Kind): boolean {
    const change = this.changeOf(type);
    return change !== undefined && change.live?.digest !== change.planned?.digest;
  }

  async crd(name: string): Promise<Crd | undefined | 'unreadable'> {
    return this.crds.has(name) ? this.crds.get(name)?.planned : this.liveCrd(name);
  }

  /** Without `crd`, it is deleted. */
  async planCrd(name: string, crd: Crd | undefined): Promise<void> {
    const [before, live] = (await Promise.all([this.crd(name), this.liveCrd(name)])).map((it) =>
      it === 'unreadable' ? undefined : it,
    );
    const stored = before?.storedVersions.filter((version) => crd?.versions.includes(version)) ?? [];
    const planned = crd && { ...crd, storedVersions: [...new Set([...stored, crd.storage])] };
    this.crds.set(name, { live, planned });
  }

  /** For an object with its namespace, if it has one. Undefined if it stays as it is, and null if it is deleted. */
  ownerOf(object: ManifestObject): string | null | undefined {
    return this.owners.get(idOf(object, ''));
  }

  plan(object: ManifestObject, owner: string | null): void {
    this.owners.set(idOf(object, ''), owner);
  }

  private liveCrd(name: string): Promise<Crd | undefined | 'unreadable'> {
    const read = async (): Promise<Crd | undefined | 'unreadable'> => {
      const answer = await this.cluster.get(CRDS, { name }).then((found) => ({ found }), tolerate(403));
      return answer ? answer.found && crdOf(answer.found) : 'unreadable';
    };
    const known = this.liveCrds.get(name) ?? read();
    this.liveCrds.set(name, known);
    return known;
  }

  private changeOf(type: Kind): CrdChange | undefined {
    const isOfType = (crd: Crd | undefined): boolean => crd?.kind === type.kind && crd.group === groupOf(type);
    return [...this.crds.values()].find(({ live, planned }) => isOfType(planned ?? live));
  }

  private apiChanges(): { dropped: string[]; added: string[] } {
    const [now = [], then = []] = (['live', 'planned'] as const).map((side) =>
      [...this.crds.values()].flatMap((change) => (change[side] ? apiVersionsOf(change[side]) : [])),
    );
    return { dropped: now.filter((it) => !then.includes(it)), added: then.filter((it) => !now.includes(it)) };
  }
}
