import { expect, test } from '@jest/globals';
import { createServer } from 'node:http';
import { listenOnLoopback } from '../../src/adapters/servers/ports.js';
import { eventuallyPasses } from '../support/eventually.js';
import { isolate } from '../support/sandbox.js';
import { NO_DRIFT_CHECK_DUE } from './fixture.js';
import { stack } from './stack.js';

test.concurrent('a new channel version and a new node are rolled through the gate; a regression is not', async () => {
  const { sandbox } = stack;
  const { selector, nodeSelector, nodes } = await isolate(sandbox, 'fleet', { count: 1, version: 'v1.34.0' });
  let latest = 'v1.34.0';
  const server = createServer((_, response) => response.writeHead(302, { location: `/tag/${latest}` }).end());
  const channel = `http://127.0.0.1:${await listenOnLoopback(server)}/stable`;
  const versionOf = async (node) => (await sandbox.get('Node', node)).status.nodeInfo.kubeletVersion;
  const job = { image: 'sandbox/upgrade' };
  try {
    const steps = [{ name: 'fleet', approval: 'once', nodes: { selector, channel, job, maxUnavailable: 10 } }];
    await stack.start('fleet', { follow: NO_DRIFT_CHECK_DUE, steps });
    await stack.untilPhase('fleet', 'Following');
    async function approveAndAwait(node, from) {
      await stack.untilReason('fleet', 'approval');
      expect(await versionOf(node)).toBe(from);
      await stack.tidegate.control('fleet', 'approve', { by: 'test' });
      await eventuallyPasses(async () => expect(await versionOf(node)).toBe('v1.34.2'));
      await stack.until('fleet', ({ steps }) => steps[0].state === 'Done');
    }

    latest = 'v1.34.2';
    await approveAndAwait(nodes[0], 'v1.34.0');
    latest = 'v1.34.1';
    await stack.until('fleet', ({ steps }) => /went back to v1.34.1/.test(steps[0].remark));
    const [joined] = await sandbox.addNodes({ prefix: 'fleet', labels: nodeSelector, version: 'v1.34.0' });
    await approveAndAwait(joined, 'v1.34.0');
    expect(sandbox.nodeEvents('upgrade', [...nodes, joined])).toHaveLength(2);
  } finally {
    await stack.tidegate.control('fleet', 'abort', { by: 'test' });
    server.close().closeAllConnections();
  }
});
