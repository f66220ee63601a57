import { expect, test } from '@jest/globals';
import { forgeFor } from '../../src/adapters/forges/index.js';
import { remoteOf } from '../../src/plan/git-remote.js';
import { eventuallyPasses } from '../support/eventually.js';
import { useWebServers } from '../support/web-server.js';
import { BOT, MAINTAINER } from './hosting.js';
import { withRequest } from './open-request.js';
import { gitea } from './servers.js';

const servers = useWebServers();

test("Gitea's patterns, pages, dismissals, drafts, scopes and merge rights are read as it applies them", async () => {
  const { repository, forge, as, request } = await withRequest(gitea, 'rules');
  const path = `/repos/${MAINTAINER}/rules`;
  await repository.protect({ approvals: 1, checks: ['ci/* (push)'] });
  await repository.setCheck(1, 'oldest', 'failed');
  for (let index = 0; index < 50; index++)
    await gitea.call('POST', `${path}/statuses/${request.head}`, { context: `job ${index}`, state: 'skipped' });
  const unpassed = async () => (await forge.review(request)).checks.filter(({ state }) => state !== 'passed');
  expect(await unpassed()).toEqual([
    { name: 'ci/* (push)', state: 'pending' },
    { name: 'oldest', state: 'failed' },
  ]);
  await repository.setCheck(1, 'ci/a/b (push)', 'passed');
  expect(await unpassed()).toEqual([{ name: 'oldest', state: 'failed' }]);

  await repository.approve(1);
  const [{ id }] = await gitea.call('GET', `${path}/pulls/1/reviews`);
  await gitea.call('POST', `${path}/pulls/1/reviews/${id}/dismissals`, { message: 'No.' });
  await gitea.call('PATCH', `${path}/pulls/1`, { title: 'WIP: Upgrade' });
  expect(await forge.review(request)).toMatchObject({ approvers: [], staleApprovers: [], mergeability: 'draft' });
  await gitea.call('PATCH', `${path}/pulls/1`, { title: 'Upgrade' });
  await repository.approve(1);

  const reader = as(await gitea.createToken(BOT, ['read:repository']));
  expect(await reader.account()).toBeUndefined();
  await expect(reader.merge(request, undefined)).rejects.toThrow(/403.*it needs the scopes write:repository/);
  await gitea.call('PATCH', `${path}/branch_protections/main`, { enable_merge_whitelist: true });
  await expect(forge.requireAccess('main', undefined)).rejects.toThrow(/may not merge into main/);
  await expect(forge.merge(request, undefined)).rejects.toThrow(/may not merge into main/);
  await gitea.call('PATCH', `${path}/branch_protections/main`, { enable_merge_whitelist: false });
  await gitea.call('PATCH', path, { has_pull_requests: true, allow_merge_commits: false, allow_rebase: false });
  await expect(forge.requireAccess('main', 'merge')).rejects.toThrow(/only squash/);
  await eventuallyPasses(async () => expect(await forge.merge(request, undefined)).toBeUndefined());
  expect(await repository.read('a.yaml')).toBe('new\n');

  await gitea.call('DELETE', `${path}/branches/hop`);
  expect(await forge.find('hop', 'main')).toEqual([{ ...request, state: 'merged', endedBy: BOT }]);
});

test("among Gitea's 5,000 requests, a branch's are found in a few pages", async () => {
  // Filling the real one would take too long.
  const side = (label: string) => ({ label, repo_id: 1, sha: 'a'.repeat(40) });
  const pulls = Array.from({ length: 5000 }, (_, index) => {
    const isOurs = [10, 2000].includes(5000 - index);
    const fields = {
      html_url: 'http://127.0.0.1/',
      state: 'closed',
      merged: true,
      mergeable: false,
      base: side('main'),
    };
    return {
      ...fields,
      number: 5000 - index,
      user: { login: isOurs ? BOT : 'renovate' },
      head: side(isOurs ? 'hop' : 'other'),
    };
  });
  const { url, requests } = await servers.start((request) => {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const { page, poster } = Object.fromEntries(searchParams);
    const listed = pulls.filter(({ user }) => !poster || user.login === poster).slice((+page - 1) * 50, +page * 50);
    const number = Number(pathname.split('/').at(-1)) || 10;
    return JSON.stringify(page ? listed : pulls[5000 - number]);
  });
  const forge = forgeFor({ provider: 'gitea', remote: remoteOf(`${url}/a/b`) }, { token: 'token' }, {});
  expect((await forge.find('hop', 'main')).map(({ number }) => number)).toEqual([2000, 10]);
  expect(requests.filter((request) => request.url.includes('page='))).toHaveLength(5);
});
