import type { V1Container, V1Pod } from '@kubernetes/client-node';
import type { SimulatedNode } from './node.js';
import { isReady, type Life, type PodState, podStatus } from './pod-status.js';
import { millisecondsOf, podSetting } from './settings.js';
import type { Simulation } from './simulation.js';
import { LOST, taskOf, type TaskResult } from './tasks.js';

const STRATEGIC_MERGE = { 'content-type': 'application/strategic-merge-patch+json' };
const RUN_READ_EVERY_MS = 500;
const KILLED = 137;

export type KubeletSimulation = Simulation<SimulatedNode, SimulatedPod>;

/** One pod, as its kubelet runs it. No container is started. */
export class SimulatedPod {
  readonly key: string;
  readonly #path: string;
  readonly #log: string[] = [];
  #life: Life | undefined;
  #started = false;
  #exit: PodState | undefined;
  #termination: 'running' | 'stopping' | 'stopped' | 'deleted' = 'running';
  #reported = '';
  #queue = Promise.resolve();

  constructor(
    private pod: V1Pod,
    private readonly simulation: KubeletSimulation,
  ) {
    this.key = `${pod.metadata?.namespace}/${pod.metadata?.name}`;
    this.#path = `/api/v1/namespaces/${pod.metadata?.namespace}/pods/${pod.metadata?.name}`;
  }

  get log(): string {
    const lines = [podSetting(this.pod, 'log'), ...this.#log, podSetting(this.pod, 'fail')];
    return lines.flatMap((line) => (line ? [`${line}\n`] : [])).join('');
  }

  update(pod: V1Pod): void {
    this.pod = pod;
    this.sync();
  }

  forget(): void {
    this.#termination = 'deleted';
  }

  /** The node has booted again. */
  restart(): void {
    if (this.#life && this.#completes) this.#exit ??= { is: 'exited', exitCode: LOST };
    else if (this.#life) this.#begin(this.#life.restarts + 1);
    this.sync();
  }

  /** Brings the pod in the API up to date with the simulation. One request at a time, so that they land in order. */
  sync(): void {
    this.#queue = this.#queue.then(() => this.#reconcile());
  }

  get #node(): SimulatedNode | undefined {
    return this.simulation.nodes.get(this.pod.spec?.nodeName ?? '');
  }

  get #completes(): boolean {
    return this.pod.spec?.restartPolicy !== 'Always';
  }

  async #reconcile(): Promise<void> {
    if (!this.#node || this.#termination === 'deleted') return;
    if (!this.#node.up) return this.#reported.startsWith('ready') ? this.#report({ is: 'starting' }) : undefined;
    if (this.pod.metadata?.deletionTimestamp) return this.#terminate();
    if (['Succeeded', 'Failed'].includes(this.pod.status?.phase ?? '')) return;
    if (!this.#life) this.#begin(0);
    await this.#report(this.#state());
  }

  #state(): PodState {
    if (this.#exit) return this.#exit;
    if (!this.#completes && this.#crashes) return { is: 'crashing' };
    return { is: this.#started && podSetting(this.pod, 'ready') !== 'false' ? 'ready' : 'starting' };
  }

  get #crashes(): boolean {
    const failing = this.pod.spec?.containers.some((container) => taskOf(container)?.name === 'fail');
    return Boolean(failing || podSetting(this.pod, 'fail'));
  }

  #begin(restarts: number): void {
    const life = { startedAt: new Date(), restarts };
    const startMs = millisecondsOf(podSetting(this.pod, 'start'));
    this.#life = life;
    this.#started = startMs === 0;
    if (this.#started && !this.#completes) return;
    void this.simulation.sleep(startMs).then(async () => {
      if (this.#life !== life) return;
      this.#started = true;
      this.sync();
      if (!this.#completes) return;
      const exit = await this.#runToCompletion();
      // A node that is down reports nothing, and its pods are found lost when it returns.
      if (this.#node?.up) this.#exit ??= exit;
      this.sync();
    });
  }

  async #runToCompletion(): Promise<PodState> {
    const began = Date.now();
    const leftMs = (): number => began + millisecondsOf(podSetting(this.pod, 'run')) - Date.now();
    do await this.simulation.sleep(Math.min(Math.max(0, leftMs()), RUN_READ_EVERY_MS));
    while (leftMs() > 0 && !this.#exit);
    if (podSetting(this.pod, 'fail')) return { is: 'exited', exitCode: 1 };
    const { initContainers = [], containers = [] } = this.pod.spec ?? {};
    for (const container of [...initContainers, ...containers]) {
      if (this.#exit || !['running', 'stopping'].includes(this.#termination)) return { is: 'exited', exitCode: KILLED };
      const result = await this.#run(container);
      if (!result) continue;
      this.#log.push(result.log);
      const initContainer = initContainers.includes(container) ? container.name : undefined;
      if (result.exitCode !== 0) return { is: 'exited', exitCode: result.exitCode, initContainer };
    }
    return { is: 'exited', exitCode: 0 };
  }

  #run(container: V1Container): Promise<TaskResult> | undefined {
    const task = taskOf(container);
    return task ? this.#node?.perform(task) : this.simulation.imageRunners.get(container.image ?? '')?.(container);
  }

  async #terminate(): Promise<void> {
    const { uid, finalizers, deletionGracePeriodSeconds = 0 } = this.pod.metadata ?? {};
    if (this.#termination === 'running') {
      const stopMs = Math.min(millisecondsOf(podSetting(this.pod, 'stop')), deletionGracePeriodSeconds * 1000);
      this.#termination = 'stopping';
      void this.simulation.sleep(stopMs).then(() => {
        if (this.#termination === 'stopping') this.#termination = 'stopped';
        this.sync();
      });
    }
    if (this.#termination !== 'stopped') return;
    this.#termination = 'deleted';
    // Only a pod with a finalizer, as a Job's has, stays long enough for anyone to read how it ended.
    if (finalizers?.length) await this.#report(this.#exit ?? { is: 'exited', exitCode: KILLED });
    const options = { gracePeriodSeconds: 0, preconditions: { uid } };
    await this.simulation.persist(() => this.simulation.api.transport.text('DELETE', this.#path, options));
  }

  async #report(state: PodState): Promise<void> {
    const life = this.#life ?? { startedAt: new Date(), restarts: 0 };
    const summary = `${state.is} ${life.restarts}`;
    // The node controller also marks pods unready, and leaves it to the kubelet to undo that.
    if (summary === this.#reported && (state.is !== 'ready' || isReady(this.pod))) return;
    this.#reported = summary;
    const patch = { metadata: { uid: this.pod.metadata?.uid }, status: podStatus(this.pod, state, life) };
    const { transport } = this.simulation.api;
    const patched = await this.simulation.persist(() =>
      transport.json<V1Pod>('PATCH', `${this.#path}/status`, patch, STRATEGIC_MERGE),
    );
    if (patched) this.pod = { ...this.pod, status: patched.status };
  }
}
