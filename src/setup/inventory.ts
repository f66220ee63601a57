import { releasesIn, ReleaseStorage } from '../adapters/helm/storage.js';
import type { Cluster } from '../adapters/kubernetes/clusters.js';
import { NODES } from '../adapters/kubernetes/resources.js';
import type { ObjectRef } from '../plan/model.js';
import { messageOf } from '../protocol/errors.js';
import { releaseStatusOf } from '../rules/release/state.js';

const FLUX_LABEL = 'helm.toolkit.fluxcd.io/name';

export interface FoundNode {
  labels: Record<string, string>;
  kubeletVersion: string;
}

export interface FoundRelease extends ObjectRef {
  chart: string;
  version: string;
  isFluxOwned: boolean;
}

export interface Inventory {
  context?: string;
  serverVersion: string;
  nodes: FoundNode[];
  releases: FoundRelease[];
  /** What could not be read. */
  warnings: string[];
}

export async function takeInventory(cluster: Cluster): Promise<Inventory> {
  const warnings: string[] = [];
  const leaveOut = (what: string) => (error: unknown) => void warnings.push(`${what} left out. ${messageOf(error)}`);
  const serverVersion = await cluster.serverVersion();
  const nodes: FoundNode[] = [];
  for await (const { items } of cluster.pages(NODES, {})) {
    for (const { metadata, status } of items)
      nodes.push({ labels: metadata?.labels ?? {}, kubeletVersion: status?.nodeInfo?.kubeletVersion ?? '' });
  }

  const releases: FoundRelease[] = [];
  for (const { release, revisions } of (await releasesIn(cluster).catch(leaveOut('Releases are'))) ?? []) {
    const { current } = releaseStatusOf(revisions);
    const record =
      current && (await new ReleaseStorage(cluster, release).record(current).catch(leaveOut('A release is')));
    if (!record) continue;
    releases.push({
      ...release,
      chart: record.chart,
      version: record.version,
      isFluxOwned: record.manifest.includes(FLUX_LABEL),
    });
  }
  return { context: cluster.context, serverVersion, nodes, releases, warnings };
}
