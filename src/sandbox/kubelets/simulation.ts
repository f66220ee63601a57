import type { V1Container } from '@kubernetes/client-node';
import type { Api } from '../api.js';
import { ApiError } from '../transport.js';
import type { TaskName, TaskResult } from './tasks.js';

const RETRY_MS = 250;

/**
 * `task`: a Job or command began. `upgrade`: a version was installed. `down`, then `reboot`: it booted again. `add` and
 * `remove`: a command or a pool's roll asked for that; `addNodes` and `removeNode`, which set a test up, leave no event.
 */
export interface NodeEvent {
  node: string;
  event: 'task' | 'upgrade' | 'down' | 'reboot' | 'add' | 'remove';
  task?: TaskName;
  version?: string;
  /** Milliseconds since the epoch. */
  at: number;
}

/** Runs a Job's container for real, as a program on this machine. */
export type ImageRunner = (container: V1Container) => Promise<TaskResult>;

/** What all simulated nodes and pods share. */
export class Simulation<Node, Pod extends { key: string }> {
  readonly nodes = new Map<string, Node>();
  readonly events: NodeEvent[] = [];
  /** By image, with its tag. */
  readonly imageRunners = new Map<string, ImageRunner>();
  readonly #pods = new Map<string, Map<string, Pod>>();
  readonly #timers = new Set<NodeJS.Timeout>();
  #stopped = false;
  logPort = 0;

  constructor(readonly api: Api) {}

  /** The pods bound to a node, by UID. */
  podTable(node: string): Map<string, Pod> {
    const table = this.#pods.get(node) ?? new Map<string, Pod>();
    this.#pods.set(node, table);
    return table;
  }

  podsOn(node: string): Pod[] {
    return [...this.podTable(node).values()];
  }

  findPod(key: string): Pod | undefined {
    return [...this.#pods.keys()].flatMap((node) => this.podsOn(node)).find((pod) => pod.key === key);
  }

  record(event: Omit<NodeEvent, 'at'>): void {
    this.events.push({ ...event, at: Date.now() });
  }

  /** Never resolves once the simulation has stopped, which ends whatever was waiting. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.#stopped) return;
      const timer = setTimeout(() => {
        this.#timers.delete(timer);
        resolve();
      }, ms);
      this.#timers.add(timer);
    });
  }

  /** Repeats a request through an outage, as a kubelet does. A refusal means that the object has gone or changed. */
  async persist<T>(request: () => Promise<T>): Promise<T | undefined> {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        if (error instanceof ApiError && [404, 409, 422].includes(error.status)) return undefined;
        await this.sleep(RETRY_MS);
      }
    }
  }

  stop(): void {
    this.#stopped = true;
    for (const timer of this.#timers) clearTimeout(timer);
  }
}
