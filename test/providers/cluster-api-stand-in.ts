// A stand-in for Cluster API's controllers, for the Cluster `prod` of one namespace. It really moves the workload
// sandbox, and leaves the old status in place meanwhile, so that a reader who trusts a stale one ends too early.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Sandbox } from '../support/sandbox.js';
import { CORE, NAME_IN_TOPOLOGY, settledStatus } from './cluster-api-objects.js';

const INTERVAL_MS = 250;

export class Controllers {
  /** Each rollout, as `NAME VERSION TEMPLATE`. */
  readonly rollouts: string[] = [];
  #isStopped = false;
  #loop?: Promise<void>;

  constructor(
    private readonly management: Sandbox,
    private readonly workload: Sandbox,
    private readonly namespace: string,
  ) {}

  /** Resolves once every object has a status. */
  async start() {
    await this.reconcile();
    this.#loop = this.#run();
    this.#loop.catch(() => undefined);
  }

  /** Throws what the loop has thrown. */
  async stop() {
    this.#isStopped = true;
    await this.#loop;
  }

  async reconcile() {
    const { management, namespace } = this;
    const key = `${namespace}/prod`;
    const { metadata, spec, status } = await management.get('Cluster', key);
    if (spec.paused) return;
    const { version, workers } = spec.topology ?? {};
    await this.#settle(await management.patch('KubeadmControlPlane', key, { spec: { version } }));
    for (const pool of await management.list('MachineDeployment', { namespace })) {
      const entry = workers?.machineDeployments.find(({ name }) => name === pool.metadata.labels[NAME_IN_TOPOLOGY]);
      const isHeld = entry?.metadata?.annotations?.['topology.cluster.x-k8s.io/defer-upgrade'] !== undefined;
      const patch = entry && !isHeld ? { spec: { template: { spec: { version } } } } : {};
      await this.#settle(await management.patch('MachineDeployment', `${namespace}/${pool.metadata.name}`, patch));
    }
    if (status?.observedGeneration === metadata.generation) return;
    await management.patch('Cluster', key, { status: { observedGeneration: metadata.generation } }, 'status');
  }

  async #run() {
    while (!this.#isStopped) await sleep(INTERVAL_MS).then(() => this.reconcile());
  }

  async #settle(owner) {
    const { kind, metadata, spec, status } = owner;
    if (status?.observedGeneration === metadata.generation) return;
    const selector = spec.selector && `pool=${spec.selector.matchLabels.pool}`;
    if (status) {
      const version = spec.version ?? spec.template.spec.version;
      const { infrastructureRef } = spec.template?.spec ?? spec.machineTemplate.spec ?? spec.machineTemplate;
      this.rollouts.push(`${metadata.name} ${version} ${infrastructureRef.name}`);
      await (selector ? this.workload.rollPool(selector, version) : this.workload.upgradeControlPlane(version));
    }
    if (selector) await this.#recordMachine(owner, selector);
    await this.management.patch(kind, `${this.namespace}/${metadata.name}`, { status: settledStatus(owner) }, 'status');
  }

  async #recordMachine({ apiVersion, metadata: { name, namespace } }, selector: string) {
    const [node] = await this.workload.list('Node', { labels: selector });
    const labels = { [`${CORE}/cluster-name`]: 'prod', [`${CORE}/deployment-name`]: name };
    const status = { nodeRef: { name: node?.metadata.name ?? 'elsewhere' } };
    await this.management.apply({ apiVersion, kind: 'Machine', metadata: { name, namespace, labels }, status });
  }
}
