import { type Application, listApplications, type ResourceRef } from '../../../adapters/argocd/objects.js';
import { objectsIn } from '../../../adapters/helm/manifest.js';
import type { RevisionRecord } from '../../../adapters/helm/revision.js';
import { ReleaseStorage } from '../../../adapters/helm/storage.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import { DAEMON_SETS, DEPLOYMENTS, type Kind, STATEFUL_SETS } from '../../../adapters/kubernetes/resources.js';
import { destinationOf, LOCAL_CLUSTER, sourcesOf } from '../../../plan/import/argocd-sources.js';
import type { ObjectRef } from '../../../plan/model.js';
import { TidegateError } from '../../../protocol/errors.js';
import { namespaceOf, releaseNameOf } from '../../../rules/argocd/charts.js';
import { describeResource, entryFor, isWorkload, samplesAmong, titleOf } from '../../../rules/argocd/tracking.js';
import { type Tracker, trackerOf } from '../../../rules/argocd/tracking.js';
import { releaseStatusOf } from '../../../rules/release/state.js';
import { unlessTransient } from './committed-files.js';

const MAX_SAMPLES = 2;
const REMEDY = 'hop through Git with `via.git` and `via.argocd`, which `tidegate import --git URL` writes';

interface Marked {
  object: ResourceRef;
  tracker?: Tracker;
}

const samplesByRecord = new WeakMap<RevisionRecord, (Kind & ResourceRef)[]>();

/**
 * Throws if Argo CD deploys the release, since it would undo our upgrade. It may run in another cluster, so the marks
 * on the objects come first. What the worker may not read is passed over.
 */
export async function assertNotArgoManaged(cluster: Api, release: ObjectRef): Promise<void> {
  const title = `release ${release.namespace}/${release.name}`;
  const storage = new ReleaseStorage(cluster, release);
  const { current } = releaseStatusOf((await storage.revisions().catch(unlessTransient)) ?? []);
  const record = current && (await storage.record(current).catch(unlessTransient));
  const marked = await (record ? marksOnStored(cluster, release, record) : marksOnWorkloads(cluster, release));
  const certain = marked.find(({ tracker }) => tracker?.isCertain);
  if (certain?.tracker) {
    throw new TidegateError(
      `${title} belongs to Argo CD's Application ${certain.tracker.name}, which would undo the upgrade; ${REMEDY}. ` +
        `If Argo CD has let go of it, remove ${certain.tracker.by} from ${describeResource(certain.object)} and its other objects`,
    );
  }
  // All Applications are listed only for a release that Helm does not know, which is no ordinary hop.
  const names = new Set([release.name, ...marked.flatMap(({ tracker }) => tracker?.name ?? [])]);
  const scopes = record ? [...names].map((name) => ({ fieldSelector: `metadata.name=${name}` })) : [{}];
  const applications = await Promise.all(scopes.map((scope) => listApplications(cluster, scope)));
  const owner = applications.flat().find((it) => it && deploys(it, release, marked));
  if (owner)
    throw new TidegateError(`${title} belongs to Argo CD's ${titleOf(owner)}, which would undo the upgrade; ${REMEDY}`);
}

function deploys(application: Application, { name, namespace }: ObjectRef, marked: Marked[]): boolean {
  if (destinationOf(application.spec) !== LOCAL_CLUSTER) return false;
  if (marked.some(({ object }) => entryFor(application, object))) return true;
  return sourcesOf(application.spec).some(
    (source) =>
      (source.chart ?? source.helm) !== undefined &&
      releaseNameOf(application, source) === name &&
      namespaceOf(application, source) === namespace,
  );
}

function marksOnStored(cluster: Api, release: ObjectRef, record: RevisionRecord): Promise<Marked[]> {
  const samples = samplesByRecord.get(record) ?? samplesIn(record, release);
  samplesByRecord.set(record, samples);
  return Promise.all(
    samples.map(async (object) => {
      const { apiVersion, kind } = object;
      const live = await cluster.get({ apiVersion, kind }, object).catch(unlessTransient);
      return { object, tracker: live && trackerOf(kind, live) };
    }),
  );
}

function samplesIn({ manifest }: RevisionRecord, release: ObjectRef): (Kind & ResourceRef)[] {
  // A manifest can be megabytes, so the rest is parsed only if it has no workload.
  const workloads = objectsIn(manifest, isWorkload);
  const objects = workloads.length > 0 ? workloads : objectsIn(manifest, (kind) => kind !== 'CustomResourceDefinition');
  return samplesAmong(objects, MAX_SAMPLES).map(({ apiVersion, kind, metadata: { name, namespace } }) => ({
    apiVersion,
    kind,
    name,
    namespace: namespace || release.namespace,
  }));
}

/** The workloads of the namespace that bear the release's name, as their own or in a chart's label. */
async function marksOnWorkloads(cluster: Api, { name, namespace }: ObjectRef): Promise<Marked[]> {
  const lists = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS].map(async ({ apiVersion, kind, plural, namespaced }) => {
    const resource = { apiVersion, kind, plural, namespaced };
    const workloads = await cluster.list(resource, { namespace, metadataOnly: true }).catch(unlessTransient);
    return (workloads ?? []).flatMap((it): Marked[] => {
      const [tracker, { labels = {}, name: own = '' } = {}] = [trackerOf(kind, it), it.metadata];
      const names = [labels['app.kubernetes.io/instance'], labels.release, own];
      return names.includes(name) ? [{ object: { kind, namespace, name: own }, tracker }] : [];
    });
  });
  return (await Promise.all(lists)).flat();
}
