import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { UsageError } from '../../protocol/errors.js';
import type { KubeletSimulation } from '../kubelets/pod.js';
import { hasStatus } from '../transport.js';
import { type Machines, machineVersion } from './machines.js';

const DRAIN_POLL_MS = 250;

/** Surge upgrades of managed node pools: a new machine joins, then an old one is cordoned, drained and deleted. */
export class Pools {
  /** The last roll of each selector. */
  readonly #rolls = new Map<string, Promise<void>>();

  constructor(
    private readonly simulation: KubeletSimulation,
    private readonly machines: Machines,
  ) {}

  /** Resolves when the request is accepted. It waits its turn behind others for the same selector. */
  async roll(selector: string, asked: string): Promise<{ done: Promise<void> }> {
    const version = machineVersion(asked);
    await this.simulation.api.list('Node', { labels: selector }).catch((error: unknown) => {
      if (!hasStatus(error, 400)) return;
      throw new UsageError(`The pool's selector ${JSON.stringify(selector)} is invalid. Write it as for kubectl -l.`);
    });
    const replaceAll = (): Promise<void> => this.#replaceAll(selector, version);
    const done = (this.#rolls.get(selector) ?? Promise.resolve()).then(replaceAll, replaceAll);
    this.#rolls.set(selector, done);
    return { done };
  }

  async #replaceAll(selector: string, version: string): Promise<void> {
    const { simulation, machines } = this;
    const nodes = await simulation.persist(() => simulation.api.list<V1Node>('Node', { labels: selector }));
    for (const { metadata: { name = '' } = {}, status } of nodes ?? []) {
      const successor = machines.successorOf(name, version);
      if (!successor || status?.nodeInfo?.kubeletVersion === version) continue;
      const { joined } = await machines.add(successor);
      await joined;
      await this.#drain(name);
      if (simulation.nodes.has(name)) await machines.remove(name);
    }
  }

  /** Waits as long as a disruption budget refuses. The pods of a machine that is down never end, so they are left. */
  async #drain(name: string): Promise<void> {
    const { simulation } = this;
    const { api } = simulation;
    await simulation.persist(() => api.patch('Node', name, { spec: { unschedulable: true } }));
    while (simulation.nodes.get(name)?.up) {
      const pods = await simulation.persist(() => api.list<V1Pod>('Pod', { fields: `spec.nodeName=${name}` }));
      const left = (pods ?? []).filter(holdsUpDrain);
      if (left.length === 0) return;
      await Promise.allSettled(left.filter((pod) => !pod.metadata?.deletionTimestamp).map((pod) => this.#evict(pod)));
      await simulation.sleep(DRAIN_POLL_MS);
    }
  }

  #evict({ metadata: { name, namespace, uid } = {} }: V1Pod): Promise<string> {
    const deleteOptions = { preconditions: { uid } };
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
    return this.simulation.api.transport.text(
      'POST',
      `/api/v1/namespaces/${namespace}/pods/${name}/eviction`,
      eviction,
    );
  }
}

function holdsUpDrain({ metadata, status }: V1Pod): boolean {
  const isDaemon = metadata?.ownerReferences?.some((owner) => owner.kind === 'DaemonSet');
  return !isDaemon && !['Succeeded', 'Failed'].includes(status?.phase ?? '');
}
