import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { UsageError, TidegateError } from './protocol/errors.js';

export interface ListenAddress {
  host: string;
  port: number;
}

/** Reads `--listen`. Without a host it is loopback. */
export function readListenAddress(text: string): ListenAddress {
  const [, ipv6, host, port] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(text) ?? [];
  if (Number(port) <= 65_535) return { host: ipv6 ?? (host || '127.0.0.1'), port: Number(port) };
  throw new UsageError(
    `--listen: "${text}" is not an address. Write it as in 127.0.0.1:3000, 0.0.0.0:3000 or [::]:3000.`,
  );
}

/** Returns the URL of an HTTP server, once it listens. */
export async function listenAt(server: Server, { host, port }: ListenAddress): Promise<string> {
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw new TidegateError(`Cannot listen on ${host}:${port} (${error.code}). Give another address with --listen.`);
  });
  const bound = server.address() as AddressInfo;
  return `http://${bound.address.includes(':') ? `[${bound.address}]` : bound.address}:${bound.port}`;
}
