import { describe, expect, test } from '@jest/globals';
import { join } from 'node:path';
import { forgeFor, identifyForge } from '../../src/adapters/forges/index.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { remoteOf } from '../../src/plan/git-remote.js';
import { TransientError } from '../../src/protocol/errors.js';
import { eventuallyPasses } from '../support/eventually.js';
import { Clone } from './clone.js';
import { BOT, type Hosting, MAINTAINER, OUTSIDER } from './hosting.js';
import { gitea, github, githubClassic, gitlab } from './servers.js';

const BRANCH = 'tidegate/podinfo/6.5.1+b#1';
const HOP = { branch: BRANCH, base: 'main', title: 'Upgrade podinfo', body: 'From 6.5.0 to 6.5.1, ünchanged.' };

async function setUp(hosting: Hosting, name: string) {
  const repository = await hosting.createRepository(`contract-${name}`, { 'a.yaml': 'old\n' });
  const remote = remoteOf(repository.url);
  const as = (token: string) => forgeFor({ provider: hosting.provider, remote }, { token }, {});
  const forge = as(repository.token);
  const reviewIs = (number: number, expected: Record<string, unknown>) =>
    eventuallyPasses(async () => expect(await forge.review(await forge.read(number))).toMatchObject(expected));
  return { repository, remote, forge, as, reviewIs };
}

describe.each(Object.entries({ gitea, github, githubClassic, gitlab }))('the adapter for %s', (_, hosting: Hosting) => {
  test.concurrent('merges into a protected branch only what has been approved and checked, and only once', async () => {
    const { repository, remote, forge, as, reviewIs } = await setUp(hosting, 'protected');
    expect(await identifyForge(remote, { token: repository.token }, {})).toBe(hosting.provider);
    expect(await forge.account()).toBe(BOT);
    expect(await forge.mayPush('main')).toBe(true);
    await repository.protect({ approvals: 1, checks: ['ci'] });
    await forge.requireAccess('main', undefined);
    expect(await forge.mayPush('main')).toBe(false);
    expect(await as(repository.maintainerToken).mayPush('main')).not.toBe(false);
    const folder = await scratchFolder('forge-clone');
    const clone = new Clone(join(folder.path, 'clone'), repository.url, BOT, repository.token);
    await expect(clone.pushTo('main', { 'a.yaml': 'pushed\n' })).rejects.toThrow(/protected branch/i);
    const head = await clone.pushTo(BRANCH, { 'a.yaml': 'first\n' });
    await folder.remove();

    const first = await forge.open(HOP);
    const { number } = first;
    expect(first).toEqual({
      number,
      url: expect.stringMatching(/^http.*\/1$/),
      state: 'open',
      head,
      base: 'main',
      body: HOP.body,
    });
    expect(await forge.open(HOP)).toEqual(first);
    await repository.approve(number, OUTSIDER);
    await reviewIs(number, { approvers: [], requiredApprovals: 1, checks: [{ state: 'pending' }] });
    // An administrator's token gets no further.
    expect(await as(repository.maintainerToken).merge(first, undefined)).toEqual(expect.any(String));

    await repository.requestChanges(number);
    await repository.setCheck(number, 'ci', 'failed');
    const failed = expect.arrayContaining([{ name: 'ci', state: 'failed' }]);
    await reviewIs(number, { approvers: [], changesRequestedBy: [MAINTAINER], checks: failed });
    await repository.approve(number);
    await repository.setCheck(number, 'ci', 'passed');
    const passed = expect.arrayContaining([{ name: 'ci', state: 'passed' }]);
    const ready = { approvers: [MAINTAINER], changesRequestedBy: [], checks: passed, mergeability: 'mergeable' };
    await reviewIs(number, ready);

    const second = { ...first, head: await repository.pushTo(BRANCH, { 'a.yaml': 'second\n' }) };
    await reviewIs(number, { approvers: [], staleApprovers: [MAINTAINER], checks: [{ state: 'pending' }] });
    await repository.approve(number);
    await repository.setCheck(number, 'ci', 'passed');
    await reviewIs(number, { ...ready, staleApprovers: [] });
    expect(await forge.merge(first, undefined)).toEqual(expect.any(String));
    const refusePermit = () => Promise.reject(new Error('the gate has shut'));
    await expect(forge.merge(second, undefined, refusePermit)).rejects.toThrow('the gate has shut');
    expect(await repository.read('a.yaml')).toBe('old\n');

    await eventuallyPasses(async () => expect(await forge.merge(second, 'squash')).toBeUndefined());
    expect(await forge.merge(second, 'squash')).toBe('it is merged already');
    expect(await forge.find(BRANCH, 'main')).toEqual([{ ...second, state: 'merged', endedBy: BOT }]);
    expect(await repository.read('a.yaml')).toBe('second\n');
    expect(await repository.requests()).toMatchObject([{ state: 'merged', title: HOP.title, merger: BOT }]);
  });

  test.concurrent("finds a branch's requests but not a fork's, and tells who ended them", async () => {
    const { repository, forge } = await setUp(hosting, 'ended');
    await repository.openFromFork(BRANCH);
    expect(await forge.find(BRANCH, 'main')).toEqual([]);
    await repository.pushTo(BRANCH, { 'a.yaml': 'new\n' });
    const first = await forge.open(HOP);
    await repository.close(first.number);
    expect(await forge.merge(first, undefined)).toBe('it is closed already');
    const second = await forge.open(HOP);
    await forge.close(second.number, 'Superseded.');
    await forge.close(second.number, 'Superseded.');
    expect(await repository.comments(second.number)).toEqual(['Superseded.']);
    expect(await forge.find(BRANCH, 'main')).toEqual([
      { ...second, state: 'closed', endedBy: BOT },
      { ...first, state: 'closed', endedBy: MAINTAINER },
    ]);
    await repository.pushTo('release/1', {});
    expect(await forge.find(BRANCH, 'release/1')).toEqual([]);
    const elsewhere = await forge.open({ ...HOP, base: 'release/1' });
    expect(await forge.find(BRANCH, 'release/1')).toEqual([elsewhere]);
    expect(await forge.merge({ ...elsewhere, base: 'main' }, undefined)).toBe('its base is now release/1');

    await repository.reopen(first.number);
    expect(await forge.open(HOP)).toEqual(first);
    await repository.merge(first.number);
    expect(await forge.read(first.number)).toEqual({ ...first, state: 'merged', endedBy: MAINTAINER });
    expect((await repository.requests()).map(({ state }) => state)).toEqual(['open', 'merged', 'closed', 'open']);
  });

  test.concurrent('calls a request outdated if it conflicts, or is behind a base that forbids it', async () => {
    const { repository, forge, as, reviewIs } = await setUp(hosting, 'outdated');
    await repository.pushTo(BRANCH, { 'a.yaml': 'new\n' });
    await repository.pushTo('other', { 'b.yaml': 'ours\n' });
    const [behind, conflicting] = [await forge.open(HOP), await forge.open({ ...HOP, branch: 'other' })];
    await repository.pushTo('main', { 'b.yaml': 'theirs\n' });
    await reviewIs(conflicting.number, { mergeability: 'outdated' });
    expect(await forge.merge(conflicting, undefined)).toEqual(expect.any(String));
    await reviewIs(behind.number, { mergeability: 'mergeable', checks: [] });

    await repository.protect({ checks: ['ci'], upToDate: true });
    await repository.setCheck(behind.number, 'ci', 'passed');
    await eventuallyPasses(async () => {
      // Gitea tells of this rule only by refusing.
      expect(await forge.merge(behind, undefined)).toEqual(expect.any(String));
      expect((await forge.review(behind)).mergeability).toBe('outdated');
    });
    expect(await as(repository.maintainerToken).merge(behind, undefined)).toEqual(expect.any(String));
    expect(await repository.read('a.yaml')).toBe('old\n');
  });

  test.concurrent('names the remedy for a wrong token, repository or branch', async () => {
    const { repository, remote, forge, as } = await setUp(hosting, 'refused');
    const wrong = await as('wrong-token')
      .requireAccess('main', undefined)
      .catch((error) => error);
    expect(wrong.message).toMatch(/401.*it needs .*scope/);
    expect(wrong.message).not.toContain('wrong-token');
    expect(wrong).not.toBeInstanceOf(TransientError);
    expect(await as('wrong-token').mayPush('main')).toBeUndefined();
    const target = { provider: hosting.provider, remote: { ...remote, path: `${MAINTAINER}/missing` } };
    await expect(forgeFor(target, { token: repository.token }, {}).find(BRANCH, 'main')).rejects.toThrow(
      /404.*check url/,
    );
    await expect(forge.requireAccess('missing', undefined)).rejects.toThrow(/404.*branch/);
    expect(await repository.requests()).toEqual([]);
  });
});
