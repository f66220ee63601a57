// What Terminate, Reset and slow servers can do, each held still at the moment that matters. `npm run chaos` looks for more.
import { beforeAll, expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { askPlan } from '../../src/activities/permit-queue.js';
import { CLAIM, scene } from '../nodes/fixture.js';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import { eventually } from '../support/eventually.js';
import { deployment } from '../support/sandbox.js';
import { useStack } from '../support/tidegate.js';

const stack = useStack({ worker: false });
const fileOf = (name: string) => join(stack.home, name);
const handleOf = (id: string) => stack.tidegate.temporal.workflow.getHandle(id);

/** The first upgrade of a release waits for `letGo` before it has written anything. For `ended`, it then fails. */
const SLOW_HELM = `#!/bin/sh
file="$TIDEGATE_HOME/$2"
[ "$1" = upgrade ] && echo started >> "$file.starts"
if [ "$1" = upgrade ] && [ ! -e "$file.go" ]; then
  until [ -e "$file.go" ] || [ ! -d "$TIDEGATE_HOME" ]; do sleep 0.1; done
  [ "$2" = ended ] && echo 'Error: Kubernetes cluster unreachable' && exit 1
fi
exec "$REAL_HELM" "$@"
`;
const letGo = (release: string) => writeFile(fileOf(`${release}.go`), '');

beforeAll(async () => {
  await mkdir(fileOf('bin'));
  await writeFile(fileOf('bin/helm'), SLOW_HELM, { mode: 0o755 });
  const env = { PATH: fileOf('bin') + delimiter + stack.env.PATH, REAL_HELM: join(stack.sandbox.bin, 'helm') };
  await Promise.all([
    stack.startWorker({ env }),
    stack.startWorker({ taskQueue: 'throttled', env: { TIDEGATE_KUBE_QPS: '4' } }),
  ]);
});

async function beforeHelm(name: string) {
  const app = new Subject(stack, name).publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
  await app.install();
  await app.start();
  await eventually(() => existsSync(fileOf(`${name}.starts`)));
  return app;
}

function unitOf(plan: string) {
  return eventually(async () => {
    const [child] = (await handleOf(`plan/${plan}`).describe()).raw.pendingChildren;
    return child ? handleOf(child.workflowId) : false;
  });
}

test.concurrent('a plan that was terminated permits no further helm', async () => {
  const app = await beforeHelm('ended');
  const unit = await unitOf('ended');
  await handleOf('plan/ended').terminate();
  await letGo('ended');
  expect(await unit.result()).toEqual({ result: 'gave-back', message: 'the plan has ended' });
  expect(await app.history()).toEqual(['1.0.0 deployed']);
});

test.concurrent('the helm of a terminated unit is waited for, even before it has written its revision', async () => {
  const app = await beforeHelm('slow');
  await (await unitOf('slow')).terminate();
  await app.halted();
  await app.control('retry');
  await stack.untilReason('slow', 'health', /an earlier helm of ours/);
  await letGo('slow');
  await app.succeeded();
  expect(await readFile(fileOf('slow.starts'), 'utf8')).toBe('started\n');
  expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
});

test.concurrent('a ticket that Reset has given out again permits only the unit that holds it now', async () => {
  const it = await scene(stack, 'ticket');
  const latch = it.latch();
  await it.start({}, { before: { command: latch.command } });
  await latch.reached();
  const { ticket } = JSON.parse((await it.node()).metadata.annotations[CLAIM]);
  const ask = async (unit) => (await askPlan(stack.tidegate.temporal, { ref: { plan: it.name }, ticket, unit })).permit;
  expect(await ask('node/ticket-1')).toHaveProperty('facts');
  expect(await ask('node/other')).toEqual({ refused: 'the plan no longer knows this unit' });
  latch.open();
  await it.succeeds();
});

test.concurrent('a suspension stops evictions that are queueing for the API server', async () => {
  const it = await scene(stack, 'queue', { count: 2 });
  const pods = await it.deploy(
    40,
    deployment({ ...it.here, name: 'many', replicas: 40, podSpec: { nodeName: 'queue-1' } }),
  );
  const left = new Set(pods.map(({ metadata }) => metadata.uid));
  let suspended;
  await stack.sandbox.watch('Pod', { namespace: it.namespace }, ({ metadata }) => {
    if (metadata.deletionTimestamp && left.delete(metadata.uid)) suspended ??= handleOf('plan/queue').signal('suspend');
  });
  await it.start({}, { health: { strategy: 'none' }, taskQueue: 'throttled' });
  await stack.until('queue', ({ phase, active }) => phase === 'Suspended' && active.length === 0);
  expect(left.size).toBeGreaterThan(0);
  await it.expectClean();
});

test.concurrent("a node's Job goes with the node, so that it never runs on a new machine of that name", async () => {
  const it = await scene(stack, 'replaced');
  await it.start({ job: it.job('sandbox/hang') });
  await eventually(() => it.attempts().length === 1);
  await stack.sandbox.removeNode('replaced-1');
  await it.succeeds();
  await eventually(async () => (await stack.sandbox.list('Job', { namespace: it.namespace })).length === 0);
  expect(it.attempts()).toEqual(['replaced-1']);
});
