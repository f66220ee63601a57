import type { V1Pod } from '@kubernetes/client-node';
import type { Api } from './api.js';
import { isReady } from './kubelets/pod-status.js';

export interface ReadyPodTracker {
  /** The fewest that there have been since tracking began. */
  lowest: number;
  stop(): void;
}

export function serves(pod: V1Pod): boolean {
  return isReady(pod) && !pod.metadata?.deletionTimestamp;
}

/** Watches how many pods are Ready and not terminating. */
export async function trackReadyPods(api: Api, namespace: string, labels?: string): Promise<ReadyPodTracker> {
  const ready = new Set<string | undefined>();
  const tracker: ReadyPodTracker = { lowest: Infinity, stop: () => undefined };
  tracker.stop = await api.watch<V1Pod>('Pod', { namespace, labels }, (pod, change) => {
    if (change !== 'DELETED' && serves(pod)) ready.add(pod.metadata?.uid);
    else ready.delete(pod.metadata?.uid);
    tracker.lowest = Math.min(tracker.lowest, ready.size);
  });
  tracker.lowest = ready.size;
  return tracker;
}
