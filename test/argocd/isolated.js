// Runs a program in a network namespace that has nothing but loopback. Start it under `unshare --net`.
// Usage: isolated.js FOLDER PORTS PROGRAM [ARGUMENTS]. Each port leads to the socket FOLDER/PORT.sock.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

const [folder, ports, program, ...args] = process.argv.slice(2);
execFileSync('ip', ['link', 'set', 'lo', 'up']);
for (const port of ports.split(',')) {
  const server = createServer((socket) => pipeline(socket, connect(`${folder}/${port}.sock`), socket, () => {}));
  await once(server.listen(Number(port), '127.0.0.1'), 'listening');
}
spawn(program, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1));
