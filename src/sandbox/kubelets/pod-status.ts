import type { V1Container, V1ContainerState, V1ContainerStatus, V1Pod, V1PodStatus } from '@kubernetes/client-node';
import { LOST } from './tasks.js';

export type PodState =
  | { is: 'starting' | 'ready' | 'crashing' }
  | { is: 'exited'; exitCode: number; /** Where it stopped, if before the main containers. */ initContainer?: string };

export interface Life {
  startedAt: Date;
  restarts: number;
}

const PHASES = { starting: 'Running', ready: 'Running', crashing: 'Running' };

/** The status that a kubelet would report, as a strategic merge patch. */
export function podStatus(pod: V1Pod, state: PodState, life: Life): V1PodStatus {
  const ready = state.is === 'ready';
  const phase = state.is === 'exited' ? (state.exitCode === 0 ? 'Succeeded' : 'Failed') : PHASES[state.is];
  const reason = ready ? '' : state.is === 'exited' ? 'PodCompleted' : 'ContainersNotReady';
  const stoppedIn = state.is === 'exited' ? state.initContainer : undefined;

  function statusOf({ name, image = '' }: V1Container, containerState: V1ContainerState): V1ContainerStatus {
    const started = containerState.running !== undefined;
    return { name, image, imageID: image, ready, started, restartCount: life.restarts, state: containerState };
  }

  return {
    phase,
    startTime: pod.status?.startTime ?? life.startedAt,
    conditions: [
      condition(pod, 'Initialized', !stoppedIn, ''),
      condition(pod, 'ContainersReady', ready, reason),
      condition(pod, 'Ready', ready, reason),
    ],
    initContainerStatuses: pod.spec?.initContainers?.map((container) =>
      statusOf(container, stateOf(container.name === stoppedIn ? state : { is: 'exited', exitCode: 0 }, life)),
    ),
    containerStatuses: pod.spec?.containers.map((container) =>
      statusOf(container, stoppedIn ? { waiting: { reason: 'PodInitializing' } } : stateOf(state, life)),
    ),
  };
}

export function isReady(pod: V1Pod): boolean {
  return pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

function condition(pod: V1Pod, type: string, holds: boolean, reason: string): { type: string; status: string } {
  const status = holds ? 'True' : 'False';
  const same = pod.status?.conditions?.find((it) => it.type === type && it.status === status);
  const details = { reason, lastTransitionTime: same?.lastTransitionTime ?? new Date() };
  return { type, status, ...details };
}

function stateOf(state: PodState, { startedAt }: Life): V1ContainerState {
  if (state.is === 'crashing') {
    return { waiting: { reason: 'CrashLoopBackOff', message: 'back-off restarting failed container' } };
  }
  if (state.is !== 'exited') return { running: { startedAt } };
  const { exitCode } = state;
  const reason = exitCode === 0 ? 'Completed' : exitCode === LOST ? 'Unknown' : 'Error';
  return { terminated: { exitCode, reason, startedAt, finishedAt: new Date() } };
}
