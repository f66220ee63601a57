import type { V1Pod } from '@kubernetes/client-node';
import { execa } from 'execa';
import { join } from 'node:path';
import { builtFile } from '../built-file.js';
import { Api } from './api.js';
import type { ChartRepository } from './charts/repository.js';
import { type ClientTools, withoutUserTargets } from './client-tools.js';
import type { ControlPlane } from './control-plane.js';
import type { Kubelets } from './kubelets/kubelets.js';
import type { NodeTemplate, SimulatedNode } from './kubelets/node.js';
import type { NodeEvent } from './kubelets/simulation.js';
import type { TaskName } from './kubelets/tasks.js';
import { serves } from './ready-pods.js';
import type { Transport } from './transport.js';

export interface NodeOptions extends NodeTemplate {
  /** Either the names, or how many to call PREFIX-1, PREFIX-2 and so on, after those that have the prefix already. */
  names?: string[];
  count?: number;
  prefix?: string;
  /** Default: `sandbox.versions.nodes`. */
  version?: string;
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
  versions: Sandbox['versions'];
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
  /** The API server's version, and that of new nodes, which is one minor below: v1.34.3 and v1.33.4. */
  readonly versions: { server: string; nodes: string };
  readonly #parts: Parts;
  readonly #numbered = new Map<string, number>();

  constructor(parts: Parts) {
    super(parts.transport);
    this.#parts = parts;
    this.folder = parts.controlPlane.folder;
    this.kubeconfig = parts.controlPlane.kubeconfig;
    this.env = parts.tools.env;
    this.bin = parts.tools.bin;
    this.charts = parts.charts;
    this.versions = parts.versions;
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
    const names = options.names ?? Array.from({ length: count }, () => this.#nextName(prefix));
    await this.#parts.kubelets.add(names, version, options);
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

  /** What has happened to machines, oldest first: `nodeEvents('upgrade', ['n1', 'n2'])`. */
  nodeEvents(event?: NodeEvent['event'], nodes?: string[]): NodeEvent[] {
    const { events } = this.#parts.kubelets.simulation;
    return events.filter((it) => (event ?? it.event) === it.event && (nodes?.includes(it.node) ?? true));
  }

  /** A plan's `command` that does to a node what the image `sandbox/TASK` does. It reads TIDEGATE_VERSION. */
  command(task: TaskName = 'upgrade'): string[] {
    const script = builtFile('sandbox/kubelets/node-command.js');
    return [process.execPath, script, this.#parts.kubelets.endpoints.commandUrl, task, '{{node}}'];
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

  #nextName(prefix: string): string {
    const number = (this.#numbered.get(prefix) ?? 0) + 1;
    this.#numbered.set(prefix, number);
    return `${prefix}-${number}`;
  }

  async #run(program: string, args: string[], input = ''): Promise<string> {
    const env = { ...withoutUserTargets(process.env), ...this.env };
    return (await execa(join(this.bin, program), args, { env, extendEnv: false, input })).stdout;
  }
}
