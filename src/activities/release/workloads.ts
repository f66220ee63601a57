import { objectsIn } from '../../adapters/helm/manifest.js';
import type { RevisionRecord } from '../../adapters/helm/revision.js';
import type { WatchSession } from '../../adapters/kubernetes/watch-session.js';
import type { InformerSpec } from '../../adapters/kubernetes/informer.js';
import {
  DAEMON_SETS,
  type KubeObject,
  type ObjectOf,
  PODS,
  type Resource,
} from '../../adapters/kubernetes/resources.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { type DaemonPod, daemonPodOf, withoutPods } from '../../rules/health/daemon-set.js';
import { unhealthy } from '../../rules/health/obstacles.js';
import { hasReadiness, type ObjectType, unreadiness } from '../../rules/health/readiness.js';
import type { LiveRelease } from './live-release.js';

const NEVER_UNREADY = /^(ConfigMap|Secret|ServiceAccount|(Cluster)?Role(Binding)?)$/;

/** An object of a release that can be unready. */
interface Member extends ObjectType {
  name: string;
  namespace?: string;
}

const membersByRecord = new WeakMap<RevisionRecord, Member[]>();

/** The objects of a revision that are not ready. The watch session is woken when one of them changes. */
export async function unreadyObjects(
  release: LiveRelease,
  record: RevisionRecord,
  { watchSession, ignore = [] }: { watchSession: WatchSession; ignore?: readonly string[] },
): Promise<Obstacle[]> {
  const members = membersOf(record);
  const resources = new Map<string, Resource | undefined>();
  const typeOf = ({ apiVersion, kind }: ObjectType): string => `${apiVersion}/${kind}`;
  for (const member of members) {
    if (!resources.has(typeOf(member))) resources.set(typeOf(member), await release.cluster.discover(member));
  }
  const found = await Promise.all(
    members.map(async (member): Promise<Obstacle[]> => {
      const resource = resources.get(typeOf(member));
      const namespace = resource?.namespaced ? member.namespace || release.spec.namespace : undefined;
      const key = namespace ? `${namespace}/${member.name}` : member.name;
      if (ignore.includes(`${member.kind.toLowerCase()}/${key}`)) return [];
      const name = release.templating && member.name;
      const seen = resource && (await watchSession.open(sourceOf(resource, namespace, name))).get(key);
      const lack = seen?.daemonSet
        ? await lackOffIgnoredNodes(watchSession, seen.daemonSet, ignore)
        : seen
          ? seen.lack
          : unreadiness(member, undefined);
      return lack === undefined ? [] : [unhealthy(`${member.kind}/${key}`, `${member.kind} ${key} ${lack}`)];
    }),
  );
  return found.flat();
}

/** The same, once, from caches that are no older than the call. */
export function unreadyNow(
  release: LiveRelease,
  record: RevisionRecord,
  ignore?: readonly string[],
): Promise<Obstacle[]> {
  const askedAt = performance.now();
  return release.cluster.watching(undefined, async (watchSession) => {
    await unreadyObjects(release, record, { watchSession, ignore });
    await watchSession.ensureFresh(performance.now() - askedAt);
    return unreadyObjects(release, record, { watchSession, ignore });
  });
}

/** A DaemonSet's counts include its pods on ignored nodes. */
async function lackOffIgnoredNodes(
  watchSession: WatchSession,
  daemonSet: KubeObject,
  ignore: readonly string[],
): Promise<string | undefined> {
  const nodes = ignore.flatMap((entry) => (entry.startsWith('node/') ? [entry.slice('node/'.length)] : []));
  const sources = nodes.map((node): InformerSpec<DaemonPod, ObjectOf<typeof PODS>> => ({
    name: 'daemons',
    resource: PODS,
    namespace: daemonSet.metadata?.namespace,
    fieldSelector: `spec.nodeName=${node}`,
    transform: daemonPodOf,
  }));
  const pods = await Promise.all(sources.map(async (source) => (await watchSession.open(source)).all()));
  return unreadiness(DAEMON_SETS, withoutPods(daemonSet, pods.flat()));
}

function membersOf(record: RevisionRecord): Member[] {
  const members =
    membersByRecord.get(record) ??
    objectsIn(record.manifest, (kind) => !NEVER_UNREADY.test(kind))
      .filter(hasReadiness)
      .map(({ apiVersion, kind, metadata }) => ({
        apiVersion,
        kind,
        name: metadata.name,
        namespace: metadata.namespace,
      }));
  membersByRecord.set(record, members);
  return members;
}

/** `name` is given for an object that Helm has not applied. */
function sourceOf(
  resource: Resource,
  namespace: string | undefined,
  name: string | undefined,
): InformerSpec<{ lack?: string; daemonSet?: KubeObject }> {
  // Helm puts this label on all that it applies. It is relied on only for the kinds that come in thousands.
  const isNumerous = resource.kind === 'Pod' || !resource.namespaced;
  return {
    name: 'readiness',
    resource,
    namespace,
    labelSelector: isNumerous && !name ? 'app.kubernetes.io/managed-by=Helm' : undefined,
    fieldSelector: isNumerous && name ? `metadata.name=${name}` : undefined,
    transform(raw: KubeObject) {
      const lack = unreadiness(resource, raw);
      return { lack, daemonSet: lack !== undefined && resource.kind === 'DaemonSet' ? raw : undefined };
    },
  };
}
