// Each case is a process of its own, because the fault would be an uncaught exception.
import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { pathToFileURL } from 'node:url';
import { builtFile } from '../../src/built-file.js';

const program = (onConnection: string) => `
  import { createServer } from 'node:net';
  import { Tidegate } from '${pathToFileURL(builtFile('client/tidegate.js'))}';
  const server = createServer((socket) => { socket.on('error', () => {}).unref(); ${onConnection} }).unref();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const tidegate = new Tidegate({ namespace: 'default', connection: { address: '127.0.0.1:' + server.address().port } });
  await tidegate.ping().catch((error) => console.log(error.message));
`;

test.each([
  ['connects', 'tidegate.close(); socket.destroy();'],
  ['waits to be retried', 'socket.destroy(); setTimeout(() => tidegate.close(), 30);'],
])('closing the client while a call %s fails that call, and not the process', async (_, onConnection) => {
  const result = await execa(process.execPath, ['--input-type=module', '-e', program(onConnection)], { reject: false });
  expect(result).toMatchObject({ exitCode: 0, stderr: '', stdout: expect.stringMatching(/^Temporal at 127/) });
});
