import { createServer } from 'node:https';
import { listenOnLoopback, LOOPBACK } from '../../adapters/servers/ports.js';
import type { KubeletSimulation } from './pod.js';

export interface LogServer {
  port: number;
  close(): void;
}

/** The kubelets' endpoint that the API server reads pod logs from. */
export async function serveLogs(simulation: KubeletSimulation, tls: { cert: string; key: string }): Promise<LogServer> {
  const server = createServer(tls, (request, response) => {
    const log = logAt(simulation, new URL(`http://${LOOPBACK}/${request.url?.slice(1)}`));
    response.writeHead(log === undefined ? 404 : 200).end(log);
  });
  return { port: await listenOnLoopback(server), close: () => server.close().closeAllConnections() };
}

function logAt(simulation: KubeletSimulation, { pathname, searchParams }: URL): string | undefined {
  const [, key = ''] = /^\/containerLogs\/([^/]+\/[^/]+)\//.exec(pathname) ?? [];
  const lines = simulation.findPod(key)?.log.split(/(?<=\n)/);
  return lines?.slice(Math.max(0, lines.length - Number(searchParams.get('tailLines') ?? Infinity))).join('');
}
