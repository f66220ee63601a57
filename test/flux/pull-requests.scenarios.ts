// Hops as pull requests, on a branch that refuses Tidegate's pushes.
import { expect, test } from '@jest/globals';
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { forgeFor } from '../../src/adapters/forges/index.js';
import { remoteOf } from '../../src/plan/git-remote.js';
import { readPlan } from '../../src/plan/read.js';
import { leastPolicy } from '../../src/setup/least-policy.js';
import { BOT, type Hosting, MAINTAINER, type Protection } from '../forges/hosting.js';
import { gitea, github, gitlab } from '../forges/servers.js';
import { planOf } from '../plan/plans.js';
import { firstUnitOf, startByHand } from '../policy/by-hand.js';
import { CONFIG_ONLY, hookLog, latch } from '../releases/fixture.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { Managed, stack } from './fixture.js';
import { FILE } from './objects.js';
import { PLAIN_GIT } from './repository.js';

const FROZEN = { freezes: [{ from: '2000-01-01', to: '2100-01-01', reason: 'frozen' }] };

async function hosted(hosting: Hosting, name: string, versions: string[], protection: Protection) {
  const forge = await hosting.createRepository(name, { 'README.md': 'Read me' });
  const it = new Managed(stack, name).publish(versions, CONFIG_ONLY);
  await it.deploy({}, '1.0.0', { remote: { url: forge.url, username: BOT, token: forge.token } });
  await forge.protect(protection);
  const via = it.via({ pullRequest: { provider: hosting.provider } });
  return {
    it,
    forge,
    /** Starts or edits the plan. */
    run: (spec = {}, release = {}, step = {}) =>
      stack.start(name, { ...spec, steps: [it.step({ ...via, ...release }, step)] }),
    request: (number: number) => eventually(async () => (await forge.requests()).find((it) => it.number === number)),
    states: async () => (await forge.requests()).map(({ state, merger }) => [state, merger].join(' ').trim()),
    branches: async () => (await it.repository.git('branch', '--format=%(refname:short)')).trim().split('\n'),
    untilReviewed: () =>
      stack.until(name, ({ waitingFor }) => waitingFor.length > 0 && waitingFor.every(({ kind }) => kind === 'freeze')),
    audit: async (event: string) =>
      (await stack.tidegate.history(name)).entries.filter((entry) => entry.event === event).map(({ detail }) => detail),
  };
}

test.concurrent('a request is opened ahead, and only its reviewed head is merged, with the gate open', async () => {
  const { it, forge, run, request, states, branches, untilReviewed, audit } = await hosted(
    gitea,
    'reviewed',
    ['1.0.0', '1.1.0', '1.2.0'],
    { approvals: 1, checks: ['ci'] },
  );
  const direct = await stack.cli(
    ['preview', await stack.planFile('direct', { steps: [it.step(it.via())] })],
    PLAIN_GIT,
  );
  expect(direct).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/is protected .*via\.git\.pullRequest/s) });
  await it.start(it.via({ pullRequest: false }));
  expect(await it.halted()).toMatch(/cannot push to branch main .*protected/);

  await run(FROZEN);
  await it.control('retry');
  const first = await request(1);
  expect(first.title).toBe('Upgrade reviewed/reviewed from 1.0.0 to 1.1.0');
  expect(first.body).toMatch(/No blockers.*1\.0\.0 → 1\.1\.0 in 1 hop.*Changed: ConfigMap reviewed/s);
  expect(first.body).not.toContain('1.2.0');
  const { message } = await stack.untilReason('reviewed', 'review', /approval/);
  expect(message).toMatch(/^pull request #1 needs 1 approval \(http:.*\/reviewed\/pulls\/1\)$/);
  await stack.untilReason('reviewed', 'review', /waits for checks: ci/);
  expect((await it.control('override', { past: ['review'], message: 'hurry' })).outcome).toBe('rejected');

  await forge.approve(1);
  await forge.setCheck(1, 'ci', 'passed');
  await untilReviewed();
  const head = await forge.pushTo(first.branch, { 'NOTES.md': 'For 1.1.0' });
  await stack.untilReason('reviewed', 'review', /its head is not the one approved by maintainer/);
  await forge.setCheck(1, 'ci', 'passed');
  await run();
  await stack.until('reviewed', ({ waitingFor }) => waitingFor.map(({ key }) => key).join() === 'review:1/approval');
  expect(await states()).toEqual(['open']);

  await forge.approve(1);
  const second = await request(2);
  expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
  expect(await it.repository.git('branch', '--contains', head)).toContain('main');

  await run(FROZEN);
  await stack.untilReason('reviewed', 'freeze');
  await forge.approve(second.number);
  await forge.setCheck(second.number, 'ci', 'passed');
  await forge.merge(second.number);
  await eventuallyPasses(async () =>
    expect(await audit('noticed')).toEqual([expect.stringMatching(/^pull request #2 .* was merged by maintainer/)]),
  );
  // The edit pins the step again, when Flux has deployed that hop already.
  await it.flux.fetch();
  await it.untilRevision('1.2.0 deployed');
  const log = await hookLog(stack, 'reviewed');
  await run({}, {}, { after: log.hook('after') });
  await it.succeeded();
  expect(await log.lines()).toEqual(['after 1.2.0']);
  expect(await states()).toEqual([`merged ${BOT}`, `merged ${MAINTAINER}`]);
  expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 superseded', '1.2.0 deployed']);
  expect([await branches(), await forge.read('NOTES.md')]).toEqual([['main'], 'For 1.1.0']);
});

test.concurrent("under a policy its own request is merged, and nobody else's is merged or closed", async () => {
  const { it, forge, states, branches } = await hosted(gitea, 'bound', ['1.0.0', '1.1.0', '1.2.0'], {});
  const via = it.via({ pullRequest: { provider: 'gitea' } });
  const spec = { steps: [it.step({ ...via, version: '1.1.0' })] };
  const policy = join(stack.home, 'bound-policy.yaml');
  await writeFile(policy, (await leastPolicy(readPlan(planOf('bound', spec)), { env: {} })).text);
  await stack.startWorker({ taskQueue: 'bound', allowCommands: false, args: ['--policy', policy], env: PLAIN_GIT });
  await stack.start('bound', spec, { taskQueue: 'bound' });
  await it.succeeded();

  const commit = await forge.pushTo('theirs', { [FILE]: it.manifests('1.2.0'), 'NOTES.md': 'Not ready' });
  const maintainer = forgeFor({ provider: 'gitea', remote: remoteOf(forge.url) }, { token: forge.maintainerToken }, {});
  const { number } = await maintainer.open({ branch: 'theirs', base: 'main', title: 'Theirs', body: '' });
  const unit = await firstUnitOf(stack, 'bound');
  const next = { from: '1.1.0', hop: { version: '1.2.0' } };
  for (const [change, request, words] of [
    [next, { number, commit }, `#${number} is not from tidegate/`],
    [{}, { number }, `#${number} is not from tidegate/`],
    [{}, { branch: 'theirs', commit }, 'theirs is not a branch that Tidegate has made'],
    [{}, { number: `../pulls/${number}` }, 'not the number of a pull request'],
  ] as const) {
    const forged = { ...unit, ...change, ticket: randomUUID(), pullRequest: { ...unit.pullRequest, ...request } };
    expect(await startByHand(stack, 'upgradeRelease', forged, 'bound')).toMatchObject({
      result: 'failed',
      message: expect.stringContaining(words),
    });
  }
  expect([await states(), await branches()]).toEqual([
    [`merged ${BOT}`, 'open'],
    ['main', 'theirs'],
  ]);
});

test.concurrent('a closed request halts until it is reopened, and one that is no longer wanted is closed', async () => {
  const { it, forge, run, request, states, branches } = await hosted(gitea, 'closed', ['1.0.0', '1.1.0', '1.2.0'], {
    approvals: 1,
  });
  await run();
  await request(1);
  await forge.close(1);
  expect(await it.halted()).toMatch(/^pull request #1 \(.*\) was closed.*; reopen it and retry/);
  await it.control('retry');
  expect(await it.halted()).toMatch(/#1 .* was closed/);
  await forge.reopen(1);
  await it.control('retry');
  await stack.untilReason('closed', 'review', /#1 needs 1 approval/);
  expect(await states()).toEqual(['open']);

  const { branch } = await request(1);
  const theirs = await forge.pushTo(branch, { 'NOTES.md': 'For 1.1.0' });
  await it.control('suspend');
  await run({}, { path: 'direct' });
  await eventuallyPasses(async () => expect(await states()).toEqual(['closed']));
  await it.control('resume');
  expect((await request(2)).title).toMatch(/from 1\.0\.0 to 1\.2\.0$/);
  await run();
  await stack.untilReason('closed', 'review', /#3 needs 1 approval, since others have pushed to it/);
  expect(await request(3)).toMatchObject({ branch, head: theirs });

  await stack.start('closed', { steps: [{ name: 'closed', wait: '1s' }] });
  await it.succeeded();
  expect([await states(), await branches()]).toEqual([
    ['closed', 'closed', 'closed'],
    ['main', branch],
  ]);
  expect(await forge.comments(1)).toContainEqual(expect.stringContaining("no longer the plan's next hop"));
  expect(await it.history()).toEqual(['1.0.0 deployed']);
});

test.concurrent('a request that must be up to date is made again, and one without the version halts', async () => {
  const { it, forge, run, request, states } = await hosted(gitea, 'behind', ['1.0.0', '1.1.0'], {
    approvals: 1,
    upToDate: true,
  });
  await run();
  const first = await request(1);
  await stack.untilReason('behind', 'review');
  const base = await forge.pushTo('main', { 'README.md': 'Moved on' });
  // Gitea tells of this rule only by refusing a merge.
  await forge.approve(1);
  await stack.untilReason('behind', 'review', /its head is not the one approved/);
  expect((await it.repository.git('rev-parse', `${first.branch}^`)).trim()).toBe(base);

  await forge.pushTo(first.branch, { [FILE]: it.manifests('1.0.1') });
  expect(await it.halted()).toMatch(
    /#1 .* no longer sets spec\.chart\.spec\.version in apps\/release\.yaml to 1\.1\.0/,
  );
  const head = await forge.pushTo(first.branch, { [FILE]: it.manifests('1.1.0') });
  await eventually(async () => (await request(1)).head === head);
  await forge.approve(1);
  await it.control('retry');
  await it.succeeded();
  expect(await states()).toEqual([`merged ${BOT}`]);
});

test.concurrent('a request that a terminated run has left is taken over, and a suspended plan opens none', async () => {
  const { it, run, request, states } = await hosted(gitea, 'left', ['1.0.0', '1.1.0', '1.2.0'], {});
  await run(FROZEN);
  await request(1);
  await stack.tidegate.temporal.workflow.getHandle('plan/left').terminate();

  const after = latch(stack, 'left');
  await run({}, {}, { after: after.hook });
  await stack.untilStage('left', 'after');
  await it.control('suspend', { message: 'enough' });
  await after.open();
  await stack.until(
    'left',
    ({ phase, active, steps }) => phase === 'Suspended' && steps[0].units.done === 1 && active.length === 0,
  );
  expect(await states()).toEqual([`merged ${BOT}`]);
  expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);

  await run(FROZEN, {}, { after: after.hook });
  await stack.untilReason('left', 'freeze');
  await it.control('resume');
  await request(2);
  await it.control('abort');
  await stack.untilPhase('left', 'Aborted');
  expect(await states()).toEqual([`merged ${BOT}`, 'closed']);
});

test.concurrent.each([
  ['github', github],
  ['gitlab', gitlab],
])('on %s, a lost answer opens and merges nothing twice', async (name, hosting) => {
  const { it, forge, run, request, states, branches } = await hosted(hosting, name, ['1.0.0', '1.1.0'], {
    approvals: 1,
    checks: ['ci'],
  });
  forge.dropNextAnswer('open');
  await run();
  await request(1);
  await forge.setCheck(1, 'ci', 'failed');
  await forge.approve(1);
  await stack.untilReason(name, 'review', /has failed checks/);
  forge.dropNextAnswer('merge');
  await forge.setCheck(1, 'ci', 'passed');
  await it.succeeded();
  expect([await states(), await branches()]).toEqual([[`merged ${BOT}`], ['main']]);
  expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
  const { events } = await stack.tidegate.temporal.workflow.getHandle(`plan/${name}`).fetchHistory();
  const history = Buffer.concat(events.map((event) => event.constructor.encode(event).finish())).toString();
  expect(history).toContain(forge.url);
  expect(history + stack.log).not.toContain(forge.token);
});
