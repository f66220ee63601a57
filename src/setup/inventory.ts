import { type FluxObject, listFlux } from '../adapters/flux/objects.js';
import { releasesIn, ReleaseStorage } from '../adapters/helm/storage.js';
import type { Cluster } from '../adapters/kubernetes/clusters.js';
import { CONFIG_MAPS, NODES } from '../adapters/kubernetes/resources.js';
import type { ObjectRef } from '../plan/model.js';
import { messageOf } from '../protocol/errors.js';
import { releaseStatusOf } from '../rules/release/state.js';
import { type FluxOrigin, fluxOriginOf, fluxRepositories, type Location } from './flux-origin.js';

const FLUX_LABEL = 'helm.toolkit.fluxcd.io/name';
const FLUX_KINDS = [
  'HelmRelease',
  'HelmRepository',
  'OCIRepository',
  'HelmChart',
  'Kustomization',
  'GitRepository',
  'ExternalArtifact',
  'ArtifactGenerator',
];

export interface FoundNode {
  name: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
  kubeletVersion: string;
  osImage?: string;
  providerId?: string;
}

export interface FoundRelease extends ObjectRef {
  chart: string;
  version: string;
  appVersion?: string;
  isFluxOwned: boolean;
  /** Absent when no HelmRelease for it could be read. */
  flux?: FluxOrigin;
}

export interface Inventory {
  context?: string;
  serverVersion: string;
  nodes: FoundNode[];
  releases: FoundRelease[];
  hasKubeadmConfig?: boolean;
  /** The chart repositories that Flux's objects name. */
  fluxRepositories?: Location[];
  /** What could not be read. */
  warnings: string[];
}

type LeaveOut = (what: string) => (error: unknown) => undefined;

export async function takeInventory(cluster: Cluster): Promise<Inventory> {
  const warnings: string[] = [];
  const leaveOut: LeaveOut = (what) => (error) => void warnings.push(`${what} left out. ${messageOf(error)}`);
  const serverVersion = await cluster.serverVersion();
  const [nodes, flux, kubeadmConfig] = await Promise.all([
    nodesIn(cluster),
    fluxObjectsIn(cluster, leaveOut),
    // Only one sign of kubeadm, so a user who may not read it needs no warning.
    cluster.get(CONFIG_MAPS, { namespace: 'kube-system', name: 'kubeadm-config' }).catch(() => undefined),
  ]);
  return {
    context: cluster.context,
    serverVersion,
    nodes,
    releases: await deployedIn(cluster, flux, leaveOut),
    hasKubeadmConfig: kubeadmConfig !== undefined,
    fluxRepositories: fluxRepositories(flux),
    warnings,
  };
}

async function nodesIn(cluster: Cluster): Promise<FoundNode[]> {
  const nodes: FoundNode[] = [];
  for await (const { items } of cluster.pages(NODES, {})) {
    for (const { metadata, spec, status } of items) {
      const { name = '', labels = {}, annotations } = metadata ?? {};
      const { kubeletVersion = '', osImage } = status?.nodeInfo ?? {};
      nodes.push({ name, labels, annotations, kubeletVersion, osImage, providerId: spec?.providerID });
    }
  }
  return nodes;
}

async function fluxObjectsIn(cluster: Cluster, leaveOut: LeaveOut): Promise<FluxObject[]> {
  const lists = FLUX_KINDS.map((kind) => listFlux(cluster, kind).catch(leaveOut(`Flux's ${kind} objects are`)));
  return (await Promise.all(lists)).flatMap((objects) => objects ?? []);
}

async function deployedIn(cluster: Cluster, objects: FluxObject[], leaveOut: LeaveOut): Promise<FoundRelease[]> {
  const releases: FoundRelease[] = [];
  for (const { release, revisions } of (await releasesIn(cluster).catch(leaveOut('Releases are'))) ?? []) {
    const { current } = releaseStatusOf(revisions);
    const record =
      current && (await new ReleaseStorage(cluster, release).record(current).catch(leaveOut('A release is')));
    if (!record) continue;
    const { chart, version, appVersion, manifest } = record;
    const flux = fluxOriginOf(release, objects);
    const isFluxOwned = flux !== undefined || manifest.includes(FLUX_LABEL);
    releases.push({ ...release, chart, version, appVersion, isFluxOwned, flux });
  }
  return releases;
}
