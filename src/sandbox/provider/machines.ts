import { TidegateError, UsageError } from '../../protocol/errors.js';
import type { Kubelets } from '../kubelets/kubelets.js';
import type { NodeTemplate } from '../kubelets/node.js';
import { kubeletVersion } from '../kubelets/tasks.js';
import { hasStatus } from '../transport.js';
import { minorOf } from '../versions.js';

export interface MachineRequest extends NodeTemplate {
  version: string;
  prefix?: string;
  joinsAfterMs?: number;
}

/** Creates and deletes machines as a cloud provider does, and records every request. */
export class Machines {
  constructor(private readonly kubelets: Kubelets) {}

  /** Does not wait out a delay or an outage of the API server: `joined` resolves when the Node exists. */
  async add(request: MachineRequest): Promise<{ name: string; joined: Promise<unknown> }> {
    const { simulation } = this.kubelets;
    const { prefix = 'node', joinsAfterMs = 0, version: asked, ...template } = request;
    const version = machineVersion(asked);
    const name = this.kubelets.freshName(prefix);
    simulation.record({ node: name, event: 'add', version });
    const join = (): Promise<void> => this.kubelets.join(name, version, template);
    try {
      if (joinsAfterMs === 0) return { name, joined: Promise.resolve(await join()) };
    } catch (error) {
      if (hasStatus(error, 422)) {
        const cause = 'the API server finds its name or a label invalid';
        throw new UsageError(`The machine ${name} cannot join: ${cause}. Use labels such as pool=workers.`);
      }
    }
    return { name, joined: simulation.sleep(joinsAfterMs).then(() => simulation.persist(join)) };
  }

  /** Deletes the machine, its Node and its pods, with no drain. */
  async remove(name: string): Promise<void> {
    const { simulation } = this.kubelets;
    simulation.record({ node: name, event: 'remove' });
    if (!simulation.nodes.has(name)) {
      throw new TidegateError(`The sandbox has no machine ${JSON.stringify(name)}. See kubectl get nodes for names.`);
    }
    await simulation.persist(() => this.kubelets.remove(name));
  }

  /**
   * A request for a machine like this one, if it exists. As from a launch template, it has the labels and taints that
   * this one joined with, and none that were put on its Node since.
   */
  successorOf(name: string, version: string): MachineRequest | undefined {
    const template = this.kubelets.simulation.nodes.get(name)?.template;
    if (!template) return undefined;
    const labels = { ...template.labels };
    delete labels['kubernetes.io/hostname'];
    return { version: machineVersion(version), prefix: name.replace(/-\d+$/, ''), labels, taints: template.taints };
  }
}

/** What the kubelet of a machine that is asked for at this version reports. */
export function machineVersion(version: string): string {
  if (!Number.isNaN(minorOf(version))) return kubeletVersion(version);
  throw new UsageError(`A machine cannot run ${JSON.stringify(version)}. Give a version such as 1.32 or v1.32.3.`);
}
