import type { V1Pod } from '@kubernetes/client-node';
import type { Api } from '../api.js';
import { hasStatus } from '../transport.js';
import type { Change } from '../watch.js';
import { type LogServer, serveLogs } from './log-server.js';
import { type NodeTemplate, SimulatedNode } from './node.js';
import { type KubeletSimulation, SimulatedPod } from './pod.js';
import { Simulation } from './simulation.js';

const HEARTBEAT_MS = 10_000;
/** At most 10 heartbeats a second, so that thousands of nodes leave the API server some CPU. */
const HEARTBEAT_GAP_MS = 100;
const REGISTRATIONS_AT_ONCE = 50;

/** Every simulated kubelet of a cluster: one watch on pods and one heartbeat loop, however many nodes there are. */
export class Kubelets {
  /** Every name that a machine has had, and the last number given to each prefix. */
  readonly #names = new Set<string>();
  readonly #numbered = new Map<string, number>();

  private constructor(
    readonly simulation: KubeletSimulation,
    private readonly logs: LogServer,
  ) {}

  static async start(api: Api, tls: { cert: string; key: string }): Promise<Kubelets> {
    const simulation: KubeletSimulation = new Simulation(api);
    const kubelets = new Kubelets(simulation, await serveLogs(simulation, tls));
    simulation.logPort = kubelets.logs.port;
    await api.watch<V1Pod>('Pod', { fields: 'spec.nodeName!=' }, (pod, change) => kubelets.#onPod(pod, change));
    void kubelets.#beat();
    return kubelets;
  }

  /** PREFIX-N, which no machine has had. */
  freshName(prefix: string): string {
    let number = (this.#numbered.get(prefix) ?? 0) + 1;
    while (this.#names.has(`${prefix}-${number}`)) number += 1;
    this.#numbered.set(prefix, number);
    return `${prefix}-${number}`;
  }

  async add(names: string[], version: string, template: NodeTemplate): Promise<void> {
    for (const name of names) this.#names.add(name);
    for (let first = 0; first < names.length; first += REGISTRATIONS_AT_ONCE) {
      const batch = names.slice(first, first + REGISTRATIONS_AT_ONCE);
      await Promise.all(
        batch.map(async (name) => {
          const node = new SimulatedNode(name, version, template, this.simulation);
          await node.register();
          this.#run(node);
        }),
      );
    }
  }

  /** Like `add`, but safe to repeat: an outage may have cut off the answer to a registration that took effect. */
  async join(name: string, version: string, template: NodeTemplate): Promise<void> {
    const node = new SimulatedNode(name, version, template, this.simulation);
    await node.register().catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return node.adopt();
    });
    this.#run(node);
  }

  /** Also deletes the node's pods, which the pod garbage collector would do only after a minute. */
  async remove(name: string): Promise<void> {
    const { api, nodes } = this.simulation;
    nodes.delete(name);
    await api.delete('Node', name);
    await Promise.all(this.simulation.podsOn(name).map(({ key }) => api.delete('Pod', key, { gracePeriodSeconds: 0 })));
  }

  stop(): void {
    this.simulation.stop();
    this.logs.close();
  }

  #run(node: SimulatedNode): void {
    this.simulation.nodes.set(node.name, node);
    for (const pod of this.simulation.podsOn(node.name)) pod.sync();
  }

  #onPod(pod: V1Pod, change: Change): void {
    const table = this.simulation.podTable(pod.spec?.nodeName ?? '');
    const uid = pod.metadata?.uid ?? '';
    const simulated = table.get(uid) ?? new SimulatedPod(pod, this.simulation);
    if (change === 'DELETED') {
      table.delete(uid);
      simulated.forget();
    } else {
      table.set(uid, simulated);
      simulated.update(pod);
    }
  }

  async #beat(): Promise<void> {
    for (;;) {
      const round = this.simulation.sleep(HEARTBEAT_MS);
      for (const node of this.simulation.nodes.values()) {
        await Promise.all([node.heartbeat(), this.simulation.sleep(HEARTBEAT_GAP_MS)]);
      }
      await round;
    }
  }
}
