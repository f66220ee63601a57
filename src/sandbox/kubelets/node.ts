import type { V1Node, V1NodeStatus, V1Taint } from '@kubernetes/client-node';
import { randomUUID } from 'node:crypto';
import { LOOPBACK } from '../../adapters/servers/ports.js';
import { hasStatus } from '../transport.js';
import type { Simulation } from './simulation.js';
import { millisecondsOf, nodeSetting } from './settings.js';
import { kubeletVersion, LOST, type Task, type TaskResult } from './tasks.js';

const CAPACITY = { cpu: '64', memory: '256Gi', 'ephemeral-storage': '1Ti', pods: '250' };
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const REBOOT_DELAY_MS = 1000;

export interface NodeTemplate {
  labels?: Record<string, string>;
  /** See NodeSetting for those that steer the simulation. */
  annotations?: Record<string, string>;
  taints?: V1Taint[];
}

/** One machine and its kubelet. */
export class SimulatedNode {
  up = true;
  #uid: string | undefined;
  #bootId = randomUUID();
  #changedAt = new Date();
  #reporting = Promise.resolve();

  constructor(
    readonly name: string,
    private version: string,
    readonly template: NodeTemplate,
    private readonly simulation: Simulation<unknown, { key: string; sync(): void; restart(): void }>,
  ) {}

  async register(): Promise<void> {
    const { labels, annotations, taints } = this.template;
    const { name } = this;
    const standard = { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
    const metadata = { name, labels: { ...standard, ...labels }, annotations };
    const node = { metadata, spec: { taints }, status: this.#status() };
    const created = await this.simulation.api.transport.json<V1Node>('POST', '/api/v1/nodes', node);
    this.#uid = created.metadata?.uid;
  }

  /** Takes over the Node of its name, as a kubelet does when it finds one. */
  async adopt(): Promise<void> {
    this.#uid = (await this.#read())?.metadata?.uid;
  }

  async heartbeat(): Promise<void> {
    if (this.up && this.#uid) await Promise.all([this.#renewLease(), this.#report()]);
  }

  async upgrade(version: string): Promise<void> {
    this.#install(version);
    await this.#report();
  }

  /** The node stops answering. Its condition is what the node controller would write after its grace period. */
  async powerOff(): Promise<void> {
    if (!this.up) return;
    this.up = false;
    this.#changedAt = new Date();
    this.simulation.record({ node: this.name, event: 'down' });
    await this.#report();
    for (const pod of this.simulation.podsOn(this.name)) pod.sync();
  }

  /** Boots a node that is down. Its long-running pods start afresh; those that ran to completion are lost. */
  async powerOn(): Promise<void> {
    if (this.up) return;
    this.up = true;
    this.#changedAt = new Date();
    this.#bootId = randomUUID();
    this.simulation.record({ node: this.name, event: 'reboot' });
    for (const pod of this.simulation.podsOn(this.name)) pod.restart();
    await this.heartbeat();
  }

  async reboot(downMs = 1000): Promise<void> {
    await this.powerOff();
    await this.simulation.sleep(downMs);
    await this.powerOn();
  }

  /** Does what an upgrade Job or command would do to this node. */
  async perform(task: Task): Promise<TaskResult> {
    if (!this.up) return { exitCode: LOST, log: `${this.name} is down` };
    if (task.name === 'reboot-required')
      return { exitCode: nodeSetting(await this.#read(), task.name) ? 0 : 1, log: '' };
    this.simulation.record({ node: this.name, event: 'task', task: task.name, version: task.version });
    if (task.name === 'hang') return new Promise(() => undefined);
    if (task.name === 'fail') return { exitCode: 1, log: `simulated failure on ${this.name}` };
    const result = task.name === 'noop' ? { exitCode: 0, log: 'nothing to do' } : await this.#disrupt(task);
    // Times in a Node are whole seconds, so only a heartbeat in the next second is surely after the task.
    void this.simulation.sleep(1000).then(() => this.heartbeat());
    return result;
  }

  async #disrupt({ name, version }: Task): Promise<TaskResult> {
    const node = await this.#read();
    const fault = nodeSetting(node, 'fault');
    await this.simulation.sleep(millisecondsOf(nodeSetting(node, 'upgrade-takes')));
    if (fault === 'fail') return { exitCode: 1, log: `simulated failure on ${this.name}` };
    if (fault === 'no-effect') return { exitCode: 0, log: 'nothing changed' };
    if (fault === 'never-returns' || name === 'power-off') {
      await this.powerOff();
      return { exitCode: LOST, log: `${this.name} is going down` };
    }
    if (name.startsWith('upgrade')) {
      if (!version) return { exitCode: 1, log: 'no version in the image tag or in TIDEGATE_VERSION' };
      this.#install(version);
    }
    if (name !== 'upgrade') await this.#clearRebootRequired(node);
    if (name !== 'upgrade') return this.#rebootFromInside(name === 'reboot-later', nodeSetting(node, 'reboot-takes'));
    await this.#report();
    return { exitCode: 0, log: `${this.name} now runs ${this.version}` };
  }

  #read(): Promise<V1Node | undefined> {
    return this.simulation.persist(() => this.simulation.api.get<V1Node>('Node', this.name));
  }

  async #clearRebootRequired(node: V1Node | undefined): Promise<void> {
    if ((nodeSetting(node, 'reboot-required') ?? 'always') === 'always') return;
    const metadata = { annotations: { 'sandbox/reboot-required': null } };
    await this.simulation.persist(() => this.simulation.api.patch('Node', this.name, { metadata }));
  }

  #rebootFromInside(later: boolean, takes = '1s'): TaskResult {
    const reboot = (): Promise<void> => this.reboot(millisecondsOf(takes));
    void (later ? this.simulation.sleep(REBOOT_DELAY_MS).then(reboot) : reboot());
    return { exitCode: later ? 0 : LOST, log: `${this.name} is rebooting` };
  }

  #install(version: string): void {
    this.version = kubeletVersion(version);
    this.simulation.record({ node: this.name, event: 'upgrade', version: this.version });
  }

  /** One report at a time, so that an old one never lands on a newer one. */
  #report(): Promise<void> {
    const send = (): Promise<unknown> =>
      this.simulation.api.patch('Node', this.name, { metadata: { uid: this.#uid }, status: this.#status() }, 'status');
    this.#reporting = this.#reporting.then(async () => void (await this.simulation.persist(send)));
    return this.#reporting;
  }

  async #renewLease(): Promise<void> {
    const { api } = this.simulation;
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: this.name, leaseDurationSeconds: 40, renewTime };
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name: this.name, uid: this.#uid }];
    await this.simulation.persist(() =>
      api.patch('Lease', `kube-node-lease/${this.name}`, { spec }).catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
        return api.transport.json('POST', LEASES, { metadata: { name: this.name, ownerReferences }, spec });
      }),
    );
  }

  #status(): V1NodeStatus {
    const times = { lastHeartbeatTime: new Date(), lastTransitionTime: this.#changedAt };
    const ready = this.up
      ? { status: 'True', reason: 'KubeletReady', message: 'kubelet is posting ready status' }
      : { status: 'Unknown', reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' };
    return {
      capacity: CAPACITY,
      allocatable: CAPACITY,
      conditions: [{ type: 'Ready', ...ready, ...times }],
      addresses: [{ type: 'InternalIP', address: LOOPBACK }],
      daemonEndpoints: { kubeletEndpoint: { Port: this.simulation.logPort } },
      nodeInfo: {
        kubeletVersion: this.version,
        kubeProxyVersion: '',
        bootID: this.#bootId,
        machineID: this.name,
        systemUUID: this.name,
        architecture: 'amd64',
        operatingSystem: 'linux',
        osImage: 'Tidegate sandbox',
        kernelVersion: 'simulated',
        containerRuntimeVersion: 'simulated://1',
      },
    };
  }
}
