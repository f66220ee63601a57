import { LRUCache } from 'lru-cache';
import type { Application } from '../../../adapters/argocd/objects.js';
import type { Cluster } from '../../../adapters/kubernetes/clusters.js';
import { destinationOf, LOCAL_CLUSTER } from '../../../plan/import/argocd-sources.js';
import { TidegateError } from '../../../protocol/errors.js';
import { few } from '../../../protocol/text.js';
import { apiVersionOf, describeResource, isTrackerOf, resourcesOf } from '../../../rules/argocd/tracking.js';
import { samplesAmong, titleOf, trackerOf } from '../../../rules/argocd/tracking.js';

const MAX_SAMPLES = 10;
const proven = new LRUCache<string, true>({ max: 1000, ttl: 300_000 });

/**
 * Throws unless the Application deploys to the plan's cluster. Argo CD may know a cluster by any name or address, so
 * for any but its own the proof is its mark on the objects there.
 */
export async function requireDestination(cluster: Cluster, argo: Cluster, application: Application): Promise<void> {
  const destination = destinationOf(application.spec);
  const refuse = (cause: string): TidegateError =>
    new TidegateError(
      `${titleOf(application)} deploys to ${destination}, which is not this plan's cluster at ${cluster.server}: ${cause}; correct the plan's \`context\`, or via.argocd`,
    );
  const uid = await cluster.uid();
  if (destination === LOCAL_CLUSTER) {
    if (uid === (await argo.uid())) return;
    throw refuse(`it is Argo CD's own, at ${argo.server}`);
  }
  const key = JSON.stringify([uid, application.metadata.uid, destination]);
  // Those that are in sync exist for certain.
  const resources = resourcesOf(application);
  const synced = resources.filter(({ status }) => status === 'Synced');
  const samples = [...new Set([synced, resources].flatMap((it) => samplesAmong(it, MAX_SAMPLES)))];
  if (proven.has(key)) return;
  if (samples.length === 0) throw refuse('it lists no object by which to tell, so sync it once');
  for (const sample of samples) {
    const resource = await cluster.discover({ apiVersion: apiVersionOf(sample), kind: sample.kind });
    const live = resource && (await cluster.get(resource, sample));
    const tracker = live && trackerOf(sample.kind, live);
    if (tracker?.isCertain && isTrackerOf(tracker, application)) return void proven.set(key, true);
  }
  throw refuse(`nothing there has its tracking id or label (${few(samples.map(describeResource), ', ')})`);
}
