import { expect, test } from '@jest/globals';
import { MAINTAINER } from './hosting.js';
import { HOP, withBranch, withRequest } from './open-request.js';
import { gitlab } from './servers.js';

test("an older GitLab's approval is timed by its system note, and without one is not of the head", async () => {
  const { repository, forge } = await withRequest(gitlab, 'notes');
  gitlab.override(/notes\/merge_requests\/1\/approvals/, () => ({
    json: { approved_by: [{ user: { id: 1, username: MAINTAINER } }] },
  }));
  const approvers = async () => (await forge.review(await forge.read(1))).approvers;
  expect(await approvers()).toEqual([]);
  await repository.approve(1);
  expect(await approvers()).toEqual([MAINTAINER]);
  await repository.pushTo(HOP.branch, { 'a.yaml': 'newer\n' });
  repository.review(1, 'commented');
  expect(await approvers()).toEqual([]);
});

test("GitLab's pipeline of merged results counts only if it merged the head", async () => {
  const { forge, request } = await withRequest(gitlab, 'results');
  const head_pipeline = { id: 1, sha: 'c'.repeat(40), ref: 'refs/merge-requests/1/merge', status: 'success' };
  gitlab.override(/results\/merge_requests\/1$/, async (usual) => ({
    json: { ...((await usual()).json as object), head_pipeline },
  }));
  for (const [parent, state] of [
    ['a'.repeat(40), 'pending'],
    [request.head, 'passed'],
  ]) {
    gitlab.override(/results\/repository\/commits\/c{40}$/, () => ({ json: { parent_ids: ['b'.repeat(40), parent] } }));
    expect((await forge.review(request)).checks).toEqual([{ name: 'pipeline', state }]);
  }
});

test("on GitLab a request's text runs no quick action, no train is gone past, and the project's squashing holds", async () => {
  const { repository, forge } = await withBranch(gitlab, 'train');
  const request = await forge.open({ ...HOP, body: 'The chart says:\n/close\n/etc/passwd' });
  expect(request).toMatchObject({ state: 'open', body: 'The chart says:\n\\/close\n/etc/passwd' });
  repository.settings = { merge_trains_enabled: true, merge_pipelines_enabled: true };
  expect(await forge.review(request)).toMatchObject({
    mergeability: 'blocked',
    blockedBy: expect.stringMatching(/train/),
  });
  expect(await forge.merge(request, undefined)).toMatch(/merge trains/);
  expect(await repository.read('a.yaml')).toBe('old\n');
  repository.settings = { squash_option: 'always' };
  await expect(forge.requireAccess('main', 'merge')).rejects.toThrow(/only squash/);
  expect(await forge.merge(request, undefined)).toBeUndefined();
  expect(await repository.read('a.yaml')).toBe('new\n');
});

test('on GitLab a token that only reads, or a developer who may not merge, is refused ahead', async () => {
  const { repository, forge, admin } = await withBranch(gitlab, 'role');
  await repository.protect({});
  const restore = gitlab.override(/personal_access_tokens/, () => ({
    json: { scopes: ['read_api', 'write_repository'] },
  }));
  await expect(forge.requireAccess('main', undefined)).rejects.toThrow(/read-only.*scope api/);
  restore();
  gitlab.override(/role\/repository\/branches/, () => ({
    json: { protected: true, can_push: false, developers_can_merge: false },
  }));
  await expect(forge.requireAccess('main', undefined)).rejects.toThrow(/may not merge into main/);
  await admin.requireAccess('main', undefined);
});
