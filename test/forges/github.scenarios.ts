import { expect, test } from '@jest/globals';
import { MAINTAINER } from './hosting.js';
import { withRequest } from './open-request.js';
import { github, githubClassic } from './servers.js';
import { refusal } from './stand-in.js';

test("on GitHub a comment keeps a reviewer's verdict, and a dismissal ends it", async () => {
  const { repository, forge, request } = await withRequest(github, 'verdicts');
  repository.review(1, 'approved');
  repository.review(1, 'commented');
  repository.review(1, 'approved', 'colleague');
  repository.review(1, 'dismissed', 'colleague');
  repository.review(1, 'changes', 'outsider');
  expect(await forge.review(request)).toMatchObject({ approvers: [MAINTAINER], changesRequestedBy: [] });
});

test("GitHub's merge queue is never gone past, whichever protection asks for it", async () => {
  const [ruleset, classic] = [await withRequest(github, 'queue'), await withRequest(githubClassic, 'queue')];
  await classic.repository.protect({});
  github.override(/queue\/rules\/branches/, () => ({ json: [{ type: 'merge_queue', ruleset_id: 7, parameters: {} }] }));
  const data = { repository: { mergeQueue: { id: 'MQ' }, ref: null } };
  let restore = githubClassic.override(/graphql/, () => ({ json: { data } }));
  for (const { admin, request } of [ruleset, classic]) {
    expect(await admin.review(request)).toMatchObject({ mergeability: 'blocked' });
    expect(await admin.merge(request, undefined)).toMatch(/main has a merge queue/);
  }
  restore();
  restore = githubClassic.override(/graphql/, () => ({ json: { data: null, errors: [{ type: 'FORBIDDEN' }] } }));
  expect(await classic.admin.merge(classic.request, undefined)).toMatch(/may bypass a merge queue/);
  expect(await classic.forge.mayPush('main')).toBeUndefined();
  restore();
  for (const { repository } of [ruleset, classic]) expect(await repository.read('a.yaml')).toBe('old\n');
});

test("an administrator's token on GitHub merges only under classic rules that Tidegate can check", async () => {
  const { repository, admin, request } = await withRequest(githubClassic, 'admin');
  await repository.protect({ approvals: 1 });
  await repository.approve(1);
  const protectionIs = (answer: object) => githubClassic.override(/admin\/branches\/main\/protection/, () => answer);
  protectionIs(refusal(403, 'Resource not accessible by personal access token'));
  expect(await admin.merge(request, undefined)).toMatch(/let it read Administration/);
  const rules = { required_conversation_resolution: { enabled: true }, required_pull_request_reviews: {} };
  protectionIs({ json: { ...rules, enforce_admins: { enabled: false } } });
  expect(await admin.merge(request, undefined)).toMatch(/may bypass the rule required_conversation_resolution/);
  expect(await admin.mayPush('main')).toBe(true);
  protectionIs({ json: { ...rules, enforce_admins: { enabled: true } } });
  expect(await admin.mayPush('main')).toBe(false);
  expect(await admin.merge(request, undefined)).toBeUndefined();
  expect(await repository.read('a.yaml')).toBe('new\n');
});

test("a GitHub App's token has no account, and a token that may not read check runs goes by GitHub's verdict", async () => {
  const { repository, forge, request } = await withRequest(github, 'limited');
  const forbidden = () => refusal(403, 'Resource not accessible by integration');
  const restore = github.override(/v3\/user$|limited.*(check-runs|rules\/)/, forbidden);
  repository.settings = { permissions: { admin: false, push: false, pull: false } };
  expect(await forge.account()).toBeUndefined();
  await forge.requireAccess('main', undefined);
  await repository.setCheck(1, 'lint', 'failed');
  expect((await forge.review(request)).checks).toEqual([
    { name: expect.stringMatching(/may not read/), state: 'pending' },
  ]);
  await repository.setCheck(1, 'lint', 'passed');
  expect((await forge.review(request)).checks).toMatchObject([{ state: 'passed' }]);
  restore();
});

test('on GitHub the settings that would fail a merge are refused ahead, and a method is chosen', async () => {
  const { repository, forge, request } = await withRequest(github, 'settings');
  const refusals: [Record<string, unknown>, RegExp][] = [
    [{ archived: true }, /archived/],
    [{ full_name: 'platform/fleet' }, /is now platform\/fleet; correct url/],
    [{ permissions: { admin: false, push: false, pull: true } }, /read-only.*Pull requests/],
    [{ allow_merge_commit: false }, /method merge, only squash, rebase; change or remove mergeMethod/],
  ];
  for (const [settings, error] of refusals) {
    repository.settings = settings;
    await expect(forge.requireAccess('main', 'merge')).rejects.toThrow(error);
  }
  const rule = { type: 'pull_request', parameters: { allowed_merge_methods: ['merge', 'rebase'] } };
  github.override(/settings\/rules\/branches/, () => ({ json: [rule] }));
  expect(await forge.merge(request, undefined)).toBeUndefined();
  expect(repository.bare.tipOf('main')).toBe(request.head);
});
