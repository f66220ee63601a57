import { expect, test } from '@jest/globals';
import { scene } from './fixture.js';
import { stack } from './stack.js';

test.concurrent(
  'a worker that is killed mid-upgrade is followed by one that runs nothing twice; its host goes last',
  async () => {
    const it = await scene(stack, 'crash', { count: 2 });
    const options = { taskQueue: 'crash', env: { TIDEGATE_NODE_NAME: 'crash-1' } };
    const worker = await stack.startWorker(options);
    const latch = it.latch(stack.sandbox.command());
    await it.start({ command: latch.command }, { taskQueue: 'crash' });
    await latch.reached();
    await worker.kill();
    latch.open();

    const successor = await stack.startWorker(options);
    await it.succeeds();
    await successor.kill();
    expect(it.attempts()).toEqual(['crash-2', 'crash-1']);
    await it.expectClean();
  },
);
