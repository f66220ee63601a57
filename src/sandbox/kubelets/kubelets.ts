import type { V1Pod } from '@kubernetes/client-node';
import type { Api } from '../api.js';
import type { Change } from '../watch.js';
import { type Endpoints, serveEndpoints } from './endpoints.js';
import { type NodeTemplate, SimulatedNode } from './node.js';
import { type KubeletSimulation, SimulatedPod } from './pod.js';
import { Simulation } from './simulation.js';

const HEARTBEAT_MS = 10_000;
/** At most 10 heartbeats a second, so that thousands of nodes leave the API server some CPU. */
const HEARTBEAT_GAP_MS = 100;
const REGISTRATIONS_AT_ONCE = 50;

/** Every simulated kubelet of a cluster: one watch on pods and one heartbeat loop, however many nodes there are. */
export class Kubelets {
  private constructor(
    readonly simulation: KubeletSimulation,
    readonly endpoints: Endpoints,
  ) {}

  static async start(api: Api, tls: { cert: string; key: string }): Promise<Kubelets> {
    const simulation: KubeletSimulation = new Simulation(api);
    const kubelets = new Kubelets(simulation, await serveEndpoints(simulation, tls));
    simulation.logPort = kubelets.endpoints.logPort;
    await api.watch<V1Pod>('Pod', { fields: 'spec.nodeName!=' }, (pod, change) => kubelets.#onPod(pod, change));
    void kubelets.#beat();
    return kubelets;
  }

  async add(names: string[], version: string, template: NodeTemplate): Promise<void> {
    for (let first = 0; first < names.length; first += REGISTRATIONS_AT_ONCE) {
      const batch = names.slice(first, first + REGISTRATIONS_AT_ONCE);
      await Promise.all(
        batch.map((name) => this.#register(new SimulatedNode(name, version, this.simulation), template)),
      );
    }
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
    this.endpoints.close();
  }

  async #register(node: SimulatedNode, template: NodeTemplate): Promise<void> {
    await node.register(template);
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
