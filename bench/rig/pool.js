import { deployment, namespace } from '../../dist/sandbox/manifests.js';
import { until } from './rig.js';

export const UPGRADE_IMAGE = 'sandbox/upgrade';

/** Fresh nodes, and Deployments that run only on them: by default in a namespace of the pool's name. */
export class Pool {
  constructor(sandbox, name, nodes) {
    Object.assign(this, { sandbox, name, nodes });
  }

  /** Only the first `pending` of the nodes need the upgrade. */
  static async create(sandbox, name, { nodes, pending = nodes, deployments = [] }) {
    const nodeSelector = { pool: name };
    const placed = deployments.map((options) => ({ namespace: name, ...options, nodeSelector }));
    await sandbox.apply([...new Set([name, ...placed.map((options) => options.namespace)])].map((it) => namespace(it)));
    const add = (count, version) => sandbox.addNodes({ prefix: name, count, version, labels: nodeSelector });
    const pool = new Pool(sandbox, name, await add(pending));
    await add(nodes - pending, sandbox.versions.server);
    await sandbox.apply(placed.map((options) => deployment(options)));
    await pool.untilAvailable();
    return pool;
  }

  untilAvailable() {
    const isAvailable = ({ spec, status }) => status.availableReplicas === spec.replicas;
    return until(async () => (await this.sandbox.list('Deployment')).every(isAvailable), 2000);
  }

  /** A plan's step that upgrades them all by a Job. */
  step(more) {
    const version = this.sandbox.versions.server;
    return { nodes: { selector: `pool=${this.name}`, version, job: { image: UPGRADE_IMAGE }, ...more } };
  }

  /** A plan's step that replaces them all, each after its successor is Ready. */
  surgeStep(more) {
    const add = { command: this.sandbox.addMachineCommand({ prefix: this.name, labels: { pool: this.name } }) };
    return this.step({
      job: undefined,
      replace: { add, remove: { command: this.sandbox.removeMachineCommand() } },
      ...more,
    });
  }

  /** A time counts only for work that was done. */
  async requireUpgraded() {
    const nodes = await this.sandbox.list('Node', { labels: `pool=${this.name}` });
    const version = this.sandbox.versions.server;
    const left = nodes.find(({ spec, status }) => spec.unschedulable || status.nodeInfo.kubeletVersion !== version);
    if (left) throw new Error(`Node ${left.metadata.name} is cordoned, or not at ${version}.`);
  }
}
