import type { V1Pod } from '@kubernetes/client-node';
import { execa } from 'execa';
import { join } from 'node:path';
import { builtFile } from '../built-file.js';
import { Api } from './api.js';
import type { ChartRepository } from './charts/repository.js';
import { type ClientTools, withoutUserTargets } from './client-tools.js';
import type { CommandRequest } from './commands/client.js';
import type { CommandServer } from './commands/server.js';
import type { ControlPlane } from './control-plane.js';
import type { Kubelets } from './kubelets/kubelets.js';
import type { NodeTemplate, SimulatedNode } from './kubelets/node.js';
import type { ImageRunner, NodeEvent } from './kubelets/simulation.js';
import type { TaskName } from './kubelets/tasks.js';
import type { ControlPlaneEvent } from './provider/control-plane-upgrades.js';
import type { Provider } from './provider/provider.js';
import { serves } from './ready-pods.js';
import type { Transport } from './transport.js';
import { minorOf, withPatch } from './versions.js';

export interface NodeOptions extends NodeTemplate {
  /** Either the names, or how many to call PREFIX-1, PREFIX-2 and so on, after those that have the prefix already. */
  names?: string[];
  count?: number;
  prefix?: string;
  /** Default: `sandbox.versions.nodes`. */
  version?: string;
}

export interface MachineOptions {
  labels?: Record<string, string>;
  /** The machine is called PREFIX-N. Default: `node`. */
  prefix?: string;
  /** How long it takes to boot: a duration such as `2s`, or milliseconds. Default: no time. */
  joinsAfter?: string | number;
}

export interface InstallOptions {
  name: string;
  namespace?: string;
  /** Default: the release's name. */
  chart?: string;
  version: string;
  values?: object;
}

export interface Parts {
  transport: Transport;
  controlPlane: ControlPlane;
  kubelets: Kubelets;
  charts: ChartRepository;
  tools: ClientTools;
  provider: Provider;
  commands: CommandServer;
  stop: () => Promise<void>;
}

/** A running practice cluster. From Api it has `apply`, `get`, `list`, `patch`, `delete` and `watch`. */
export class Sandbox extends Api {
  /** Holds the kubeconfig and the servers' logs, and is removed by `stop()`. */
  readonly folder: string;
  readonly kubeconfig: string;
  /** KUBECONFIG, KUBECACHEDIR, HELM_*_HOME and a PATH that starts with `bin`. Lay it over `process.env`. */
  readonly env: Record<string, string>;
  readonly bin: string;
  readonly charts: ChartRepository;
  /** The API server's version now, and that of new nodes, which is one minor below its first: v1.34.3 and v1.33.4. */
  readonly versions: { readonly server: string; readonly nodes: string };
  /** Every request to upgrade the control plane, oldest first, with the no-ops and the refusals. */
  readonly controlPlaneEvents: readonly ControlPlaneEvent[];
  /** Where `sendCommand` reaches this sandbox. */
  readonly commandUrl: string;
  readonly etcdUrl: string;
  readonly #parts: Parts;

  constructor(parts: Parts) {
    super(parts.transport);
    this.#parts = parts;
    this.folder = parts.controlPlane.folder;
    this.kubeconfig = parts.controlPlane.kubeconfig;
    this.env = parts.tools.env;
    this.bin = parts.tools.bin;
    this.charts = parts.charts;
    this.versions = {
      get server() {
        return parts.controlPlane.version;
      },
      nodes: withPatch(`1.${minorOf(parts.controlPlane.version) - 1}`),
    };
    this.controlPlaneEvents = parts.provider.upgrades.events;
    this.commandUrl = parts.commands.url;
    this.etcdUrl = parts.controlPlane.etcdUrl;
  }

  /** Returns stdout, and throws on failure. A subprocess costs far more CPU than `get` or `apply`. */
  kubectl(args: string[], input?: string): Promise<string> {
    return this.#run('kubectl', args, input);
  }

  helm(args: string[], input?: string): Promise<string> {
    return this.#run('helm', args, input);
  }

  /** Installs a chart that was published to `charts`, and does not wait for its pods. */
  async install({ name, namespace = 'default', chart = name, version, values = {} }: InstallOptions): Promise<void> {
    const target = [name, this.charts.archiveUrl(chart, version), '--namespace', namespace, '--create-namespace'];
    await this.helm(['install', ...target, '--disable-openapi-validation', '--values', '-'], JSON.stringify(values));
  }

  /** Adds nodes that are Ready and schedulable at once, and returns their names. */
  async addNodes(options: NodeOptions): Promise<string[]> {
    const { count = 1, prefix = 'node', version = this.versions.nodes } = options;
    const names = options.names ?? Array.from({ length: count }, () => this.#parts.kubelets.freshName(prefix));
    await this.#parts.kubelets.add(names, withPatch(version), options);
    return names;
  }

  /** The machine vanishes, and its pods with it, as when an autoscaler removes it. */
  removeNode(name: string): Promise<void> {
    return this.#parts.kubelets.remove(name);
  }

  /** The machine behind a Node: `upgrade(version)`, `reboot(downMs)`, `powerOff()`, `powerOn()`, `heartbeat()`. */
  node(name: string): SimulatedNode {
    const node = this.#parts.kubelets.simulation.nodes.get(name);
    if (!node) throw new Error(`The sandbox has no node ${name}`);
    return node;
  }

  /** Gives an image a program, for Jobs whose containers would otherwise do nothing. */
  provideImage(image: string, run: ImageRunner): void {
    this.#parts.kubelets.simulation.imageRunners.set(image, run);
  }

  /** What has happened to machines, oldest first: `nodeEvents('upgrade', ['n1', 'n2'])`. */
  nodeEvents(event?: NodeEvent['event'], nodes?: string[]): NodeEvent[] {
    const { events } = this.#parts.kubelets.simulation;
    return events.filter((it) => (event ?? it.event) === it.event && (nodes?.includes(it.node) ?? true));
  }

  /** A plan's `command` that does to a node what the image `sandbox/TASK` does. It reads TIDEGATE_VERSION. */
  command(task: TaskName = 'upgrade'): string[] {
    return this.#command(task, '{{node}}');
  }

  /**
   * Replaces the API server, controller manager and scheduler with those of the next minor, and resolves when they are
   * ready. The API server is away meanwhile. The same minor is a no-op, any other is refused, and calls take turns.
   */
  async upgradeControlPlane(version: string): Promise<void> {
    await this.#parts.provider.upgrades.request(version).done;
  }

  /** A plan's `command` that begins `upgradeControlPlane(TIDEGATE_VERSION)` and returns. A refusal exits 1. */
  controlPlaneCommand(): string[] {
    return this.#command('control-plane');
  }

  /** A plan's `command` that asks for a machine at TIDEGATE_VERSION, and does not wait for it to boot. */
  addMachineCommand({ labels = {}, prefix, joinsAfter }: MachineOptions = {}): string[] {
    const delay = typeof joinsAfter === 'number' ? `${joinsAfter}ms` : joinsAfter;
    return this.#command(
      'add-machine',
      ...(prefix ? [`--prefix=${prefix}`] : []),
      ...Object.entries(labels).map(([key, value]) => `--label=${key}=${value}`),
      ...(delay ? [`--joins-after=${delay}`] : []),
    );
  }

  /**
   * A plan's `command` that deletes a machine and its Node, and exits 1 if there is none. With `replace`, one like it
   * then joins at TIDEGATE_VERSION, as in an auto scaling group.
   */
  removeMachineCommand({ replace = false }: { replace?: boolean } = {}): string[] {
    return this.#command('remove-machine', '{{node}}', ...(replace ? ['--replace'] : []));
  }

  /** Replaces each selected node that is not at the version, one after another, and resolves after the last. */
  async rollPool(selector: string, version: string): Promise<void> {
    const { done } = await this.#parts.provider.pools.roll(selector, version);
    await done;
  }

  /** A plan's `command` that begins `rollPool(selector, TIDEGATE_VERSION)` and returns. */
  rollPoolCommand(selector: string): string[] {
    return this.#command('roll-pool', `--selector=${selector}`);
  }

  /** The pods that are Ready and not terminating. */
  async readyPods(namespace: string, labels?: string): Promise<V1Pod[]> {
    return (await this.list<V1Pod>('Pod', { namespace, labels })).filter(serves);
  }

  /** Makes the pod `NAMESPACE/NAME` Ready or unready from now on. Its replacement follows its template again. */
  async setPodReady(key: string, ready: boolean): Promise<void> {
    await this.patch('Pod', key, { metadata: { annotations: { 'sandbox/ready': String(ready) } } });
  }

  /** An outage, until `startApiServer()`, which serves the same data at the same address. */
  stopApiServer(): Promise<void> {
    return this.#parts.controlPlane.stopApiServer();
  }

  startApiServer(): Promise<void> {
    return this.#parts.controlPlane.startApiServer();
  }

  stop(): Promise<void> {
    return this.#parts.stop();
  }

  #command(action: CommandRequest['action'], ...args: string[]): string[] {
    return [process.execPath, builtFile('sandbox/commands/main.js'), this.commandUrl, action, ...args];
  }

  async #run(program: string, args: string[], input = ''): Promise<string> {
    const env = { ...withoutUserTargets(process.env), ...this.env };
    return (await execa(join(this.bin, program), args, { env, extendEnv: false, input })).stdout;
  }
}
