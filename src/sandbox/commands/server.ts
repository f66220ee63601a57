import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { listenOnLoopback, LOOPBACK } from '../../adapters/servers/ports.js';
import { messageOf } from '../../protocol/errors.js';
import type { TaskResult } from '../kubelets/tasks.js';
import type { CommandRequest } from './client.js';

export interface CommandServer {
  /** Its path is a secret, since every user of the machine can reach the port. */
  url: string;
  close(): void;
}

/** Answers `sendCommand`. What `perform` throws becomes the exit code 1. */
export async function serveCommands(perform: (request: CommandRequest) => Promise<TaskResult>): Promise<CommandServer> {
  const secretPath = `/${randomUUID()}`;
  async function answer(query: URLSearchParams): Promise<TaskResult> {
    try {
      return await perform(JSON.parse(query.get('request') ?? '') as CommandRequest);
    } catch (error) {
      return { exitCode: 1, log: messageOf(error) };
    }
  }

  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(`http://${LOOPBACK}/${request.url?.slice(1)}`);
    if (pathname !== secretPath) return void response.writeHead(404).end();
    void answer(searchParams).then((result) => response.end(JSON.stringify(result)));
  });
  return {
    url: `http://${LOOPBACK}:${await listenOnLoopback(server)}${secretPath}`,
    close: () => server.close().closeAllConnections(),
  };
}
