// Pushes that race, get lost or never arrive, and a worker that is killed.
import { expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CONFIG_ONLY } from '../releases/fixture.js';
import { eventually } from '../support/eventually.js';
import { namespace } from '../support/sandbox.js';
import { PLAIN_GIT } from './repository.js';
import { FILE } from './objects.js';
import { Managed, managed, stack } from './fixture.js';

test.concurrent("a push that loses a race is made again on the new head, but only with the gate's leave", async () => {
  const it = await managed('race').deploy();
  const { repository } = it;
  await repository.commit({ 'README.md': 'Read me' }, 'A colleague');
  await repository.git('fetch', '--quiet', repository.clone, 'main:colleague');
  const [arrived, go] = [join(repository.url, 'arrived'), join(repository.url, 'go')];
  await repository.hook(
    'pre-receive',
    `[ -e arrived ] && exit 0; touch arrived; until [ -e go ] || [ ! -e HEAD ]; do sleep 0.1; done`,
  );
  await it.start(it.via());
  await eventually(() => existsSync(arrived));
  await repository.git('update-ref', 'refs/heads/main', 'colleague');
  await it.control('suspend', { message: 'wait' });
  await writeFile(go, '');
  await stack.until('race', ({ phase, active }) => phase === 'Suspended' && active.length === 0);
  expect(await it.committed()).toEqual([]);

  await repository.hook('pre-receive', `[ -e refused ] && exit 0; touch refused; exit 1`);
  await it.control('resume');
  await it.succeeded();
  expect(await repository.subjects()).toEqual(['Start', 'A colleague', 'Upgrade race/race from 1.0.0 to 1.1.0']);
  expect(await repository.read('README.md')).toBe('Read me');
});

test.concurrent('a push that lands but whose answer is lost is not made twice; a protected branch halts', async () => {
  const it = await managed('lost', ['1.0.0', '1.1.0', '1.2.0']).deploy();
  await it.repository.hook('pre-receive', '[ ! -e landed ] || { echo "main is protected"; exit 1; }');
  await it.repository.hook('reference-transaction', '[ "$1" != committed ] || { touch landed; kill -9 $PPID; }');
  await it.start(it.via());
  expect(await it.halted()).toMatch(/cannot push to branch main of .*main is protected/);
  expect(await it.committed()).toEqual(['1.1.0']);
  expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
});

test.concurrent('a version that someone else commits halts the hop, before our commit and after it', async () => {
  const it = await managed('meddled', ['1.0.0', '1.1.0', '1.2.0']).deploy();
  await it.flux.sleep();
  await it.repository.push({ [FILE]: it.manifests('1.2.0') }, 'Jump');
  await it.start(it.via());
  expect(await it.halted()).toMatch(
    /spec\.chart\.spec\.version in apps\/release\.yaml is 1\.2\.0.*someone has changed it/,
  );
  expect(await it.committed()).toEqual([]);

  await it.repository.push({ [FILE]: it.manifests('1.0.0') }, 'Back');
  await it.control('retry');
  await eventually(async () => (await it.committed()).length === 1);
  await it.repository.push({ [FILE]: it.manifests('1.2.0') }, 'Jump again');
  await stack.untilReason('meddled', 'health', /is still at 1\.0\.0/);
  await it.flux.wake();
  expect(await it.halted()).toMatch(/HelmRelease meddled\/meddled now asks for 1\.2\.0.*someone has changed it/);
  expect(await it.committed()).toEqual(['1.1.0']);
});

test.concurrent(
  'a release that is stored apart is known by its default name; a commit that never arrives halts',
  async () => {
    await stack.sandbox.apply(namespace('shop'));
    const it = await managed('apart').deploy({ targetNamespace: 'shop', test: { enable: true } });
    const release = { name: 'shop-apart', namespace: 'shop' };
    expect(await it.refusal('apart-direct', release)).toMatch(
      /belongs to Flux's HelmRelease apart\/apart.*storageNamespace/,
    );
    expect(await it.refusal('apart-misnamed', it.via())).toMatch(/release apart\/apart belongs to no HelmRelease/);

    await it.flux.sleep();
    await it.start({ ...release, ...it.via(), test: true, timeout: '1s' });
    expect(await it.halted()).toMatch(/did not have 1\.1\.0 Ready within 1s.*the commit has not reached HelmRelease/);
    await it.flux.wake();
    await it.control('retry');
    await it.succeeded();
    expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
    expect(await it.committed()).toEqual(['1.1.0']);
  },
);

test.concurrent('a worker that is killed as its push lands does not commit again, even after a revert', async () => {
  const it = await new Managed(stack, 'crash', 'crash').publish(['1.0.0', '1.1.0'], CONFIG_ONLY).deploy();
  await it.flux.sleep();
  const worker = await stack.startWorker({ taskQueue: 'crash', env: PLAIN_GIT });
  await it.repository.hook('post-receive', 'until [ -e go ] || [ ! -e HEAD ]; do sleep 0.1; done');
  await it.start(it.via());
  await eventually(async () => (await it.committed()).length === 1);
  await worker.kill();
  await writeFile(join(it.repository.url, 'go'), '');
  await it.repository.push({ [FILE]: it.manifests('1.0.0') }, 'Revert');
  await stack.startWorker({ taskQueue: 'crash', env: PLAIN_GIT });
  expect(await it.halted()).toMatch(/is back at 1\.0\.0/);
  expect(await it.committed()).toEqual(['1.1.0']);
});
