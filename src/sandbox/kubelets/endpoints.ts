import { randomUUID } from 'node:crypto';
import { createServer as createHttpServer, type Server } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { listenOnLoopback, LOOPBACK } from '../../adapters/servers/ports.js';
import type { KubeletSimulation } from './pod.js';
import { TASK_NAMES, type TaskResult } from './tasks.js';

export interface Endpoints {
  logPort: number;
  /** Where node-command.ts sends its task. */
  commandUrl: string;
  close(): void;
}

/** The two ways into the simulation from other processes: pod logs for the API server, and a stand-in for ssh. */
export async function serveEndpoints(
  simulation: KubeletSimulation,
  tls: { cert: string; key: string },
): Promise<Endpoints> {
  const secretPath = `/${randomUUID()}`;
  const logs = createHttpsServer(tls, (request, response) => {
    const log = logAt(simulation, urlOf(request));
    response.writeHead(log === undefined ? 404 : 200).end(log);
  });
  const commands = createHttpServer((request, response) => {
    const { pathname, searchParams } = urlOf(request);
    if (pathname !== secretPath) return void response.writeHead(404).end();
    void perform(simulation, searchParams).then((result) => response.end(JSON.stringify(result)));
  });
  return {
    logPort: await listenOnLoopback(logs),
    commandUrl: `http://${LOOPBACK}:${await listenOnLoopback(commands)}${secretPath}`,
    close: () => [logs, commands].forEach(shut),
  };
}

function urlOf(request: { url?: string }): URL {
  return new URL(`http://${LOOPBACK}/${request.url?.slice(1)}`);
}

function shut(server: Server): void {
  server.close().closeAllConnections();
}

function logAt(simulation: KubeletSimulation, { pathname, searchParams }: URL): string | undefined {
  const [, key = ''] = /^\/containerLogs\/([^/]+\/[^/]+)\//.exec(pathname) ?? [];
  const lines = simulation.findPod(key)?.log.split(/(?<=\n)/);
  return lines?.slice(Math.max(0, lines.length - Number(searchParams.get('tailLines') ?? Infinity))).join('');
}

async function perform(simulation: KubeletSimulation, query: URLSearchParams): Promise<TaskResult> {
  const node = simulation.nodes.get(query.get('node') ?? '');
  const name = TASK_NAMES.find((it) => it === query.get('task'));
  if (!node) return { exitCode: 2, log: `the sandbox has no node "${query.get('node')}"` };
  if (!name) return { exitCode: 2, log: `the task must be one of ${TASK_NAMES.join(', ')}` };
  return node.perform({ name, version: query.get('version') || undefined });
}
