import type { KubeObject, ObjectOf, PODS } from '../../adapters/kubernetes/resources.js';
import type { LiveObject } from './readiness.js';

/** What a DaemonSet's controller counts of a pod. */
export interface DaemonPod {
  ownerUid?: string;
  templateGeneration?: string;
  isReady: boolean;
}

export function daemonPodOf({ metadata, status }: ObjectOf<typeof PODS>): DaemonPod {
  return {
    ownerUid: metadata?.ownerReferences?.find(({ controller }) => controller)?.uid,
    templateGeneration: metadata?.labels?.['pod-template-generation'],
    isReady: status?.conditions?.some((it) => it.type === 'Ready' && it.status === 'True') ?? false,
  };
}

/** A DaemonSet with the status that it would have without those of these pods that are its own. */
export function withoutPods(daemonSet: KubeObject & LiveObject, pods: readonly DaemonPod[]): LiveObject {
  const { metadata, status = {} } = daemonSet;
  const own = pods.filter(({ ownerUid }) => ownerUid === metadata?.uid);
  const generation = metadata?.annotations?.['deprecated.daemonset.template.generation'];
  const updated = own.filter(({ templateGeneration }) => templateGeneration === generation);
  return {
    ...daemonSet,
    status: {
      ...status,
      desiredNumberScheduled: (status.desiredNumberScheduled ?? 0) - own.length,
      updatedNumberScheduled: (status.updatedNumberScheduled ?? 0) - updated.length,
      numberAvailable: (status.numberAvailable ?? 0) - own.filter(({ isReady }) => isReady).length,
    },
  };
}
