import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { TidegateError } from '../../protocol/errors.js';

export const LOOPBACK = '127.0.0.1';

// Below the ports that kernels give to outgoing connections, so that ours are not taken while a server restarts.
const FIRST_PORT = 15_000;
const LAST_PORT = 30_000;
const ATTEMPTS = 200;

/** A port that is free now: `preferred`, if it is. Another process may still take it first, so be ready to retry. */
export async function freePort(preferred?: number): Promise<number> {
  if (preferred && (await isFree(preferred))) return preferred;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(FIRST_PORT, LAST_PORT);
    if (await isFree(port)) return port;
  }
  throw new TidegateError(`Cannot listen on any port of ${LOOPBACK}. Check that the loopback interface is up.`);
}

/** Starts one of this process's own servers, and returns its port. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer((socket) => socket.destroy());
    probe.once('error', () => resolve(false));
    probe.listen(port, LOOPBACK, () => probe.close(() => resolve(true)));
  });
}
