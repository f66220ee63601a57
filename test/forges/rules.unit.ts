import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { matchesGlob } from '../../src/adapters/forges/gitea/checks.js';
import { rules } from '../../src/adapters/forges/github/answers.js';
import { checksOf as githubChecks } from '../../src/adapters/forges/github/checks.js';
import { demandOf } from '../../src/adapters/forges/github/rulesets.js';
import { headSince } from '../../src/adapters/forges/gitlab/approvals.js';
import { checksOf as gitlabChecks } from '../../src/adapters/forges/gitlab/checks.js';
import { withoutQuickActions } from '../../src/adapters/forges/gitlab/endpoints.js';
import { locate } from '../../src/adapters/forges/location.js';
import { distinctChecks } from '../../src/adapters/forges/reviews.js';
import { remoteOf } from '../../src/plan/git-remote.js';

const SEEDED = { seed: 1, numRuns: 200 };

test.each([
  ['github', 'git@github.com:o/r.git', undefined, 'https://api.github.com', 'o/r'],
  ['github', 'ssh://git@ssh.github.com:443/o/r', undefined, 'https://api.github.com', 'o/r'],
  ['github', 'https://GHE.example:8443/o/r/', undefined, 'https://ghe.example:8443/api/v3', 'o/r'],
  ['gitlab', 'ssh://git@altssh.gitlab.com:443/g/s/r.git', undefined, 'https://gitlab.com/api/v4', 'g/s/r'],
  ['gitlab', 'https://h.example/lab/g/s/r', 'https://h.example/lab/api/v4/', 'https://h.example/lab/api/v4', 'g/s/r'],
  ['gitlab', 'git@h.example:g/s/r', 'https://h.example/lab/api/v4', 'https://h.example/lab/api/v4', 'g/s/r'],
  ['gitlab', 'git@h.example:lab/r', 'https://h.example/lab/api/v4', 'https://h.example/lab/api/v4', 'lab/r'],
  ['gitea', 'ssh://git@h.example:2222/o/r', undefined, 'https://h.example/api/v1', 'o/r'],
  ['gitea', 'https://h.example/git/o/r.git', 'https://h.example/git/api/v1', 'https://h.example/git/api/v1', 'o/r'],
] as const)('%s at %s with the api %s is located', (provider, url, api, root, repository) => {
  expect(locate({ provider, api, remote: remoteOf(url) })).toEqual({ root, repository });
});

test('a server under a sub-path needs its api', () => {
  expect(() => locate({ provider: 'gitea', remote: remoteOf('https://h.example/git/o/r') })).toThrow(
    /give pullRequest.api/,
  );
});

test.each([
  ['ci/*', 'ci/a/b', true],
  ['ci (push)', 'ci (push)', true],
  ['c.', 'ci', false],
  ['{lint,test} ?', 'test 1', true],
  ['a,b}', 'a,b}', true],
  ['v[!0-4]', 'v3', false],
  ['\\*', 'a', false],
  ['{broken', '{broken', true],
  ['✅ 🚀*', '✅ 🚀 ci', true],
])("Gitea's pattern %s against %s is %s", (pattern, text, matches) => {
  expect(matchesGlob(pattern, text)).toBe(matches);
});

test('an escaped name matches itself, and no pattern throws', () => {
  const check = (text: string) => {
    expect(matchesGlob(text.replace(/\W/g, '\\$&'), text)).toBe(true);
    expect(typeof matchesGlob(text, 'ci')).toBe('boolean');
  };
  fc.assert(fc.property(fc.string(), check), SEEDED);
});

test('a name passes only if all its checks do, in whatever order they come', () => {
  const states = fc.constantFrom('passed', 'pending', 'failed');
  const lists = fc.array(fc.record({ name: fc.constantFrom('a', 'b', 'c'), state: states }));
  fc.assert(
    fc.property(lists, (checks) => {
      expect(distinctChecks(checks.toReversed())).toEqual(distinctChecks(checks));
      for (const { name, state } of distinctChecks(checks))
        expect(state === 'passed').toBe(checks.every((it) => it.name !== name || it.state === 'passed'));
    }),
    SEEDED,
  );
});

test("GitHub's latest run counts, skipped and neutral ones pass, and another app's is not the required one", () => {
  const run = (id: number, name: string, conclusion: string, status = 'completed') => ({
    id,
    name,
    status,
    conclusion,
    app: { id: 1 },
  });
  const runs = [run(2, 'a', 'success'), run(1, 'a', 'failure'), run(3, 'b', 'skipped'), run(4, 'c', 'neutral')];
  runs.push(run(5, 'd', 'cancelled'), run(6, 'e', '', 'queued'), run(7, 'f', 'success'));
  const statuses = [{ id: 1, context: 'g', state: 'error' }];
  const required = [{ name: 'a', appId: 1 }, { name: 'f', appId: 2 }, { name: 'h' }];
  expect(distinctChecks(githubChecks({ runs, statuses, isClean: true }, required)).map(({ state }) => state)).toEqual([
    'passed',
    'passed',
    'passed',
    'failed',
    'pending',
    'pending',
    'failed',
    'pending',
  ]);
});

test.each([
  [{ type: 'pull_request', parameters: {} }, 'never', 'refused', false],
  [{ type: 'pull_request', parameters: {} }, 'pull_requests_only', 'refused', false],
  [{ type: 'pull_request', parameters: {} }, undefined, 'unknown', false],
  [{ type: 'pull_request', parameters: { require_code_owner_review: true } }, 'never', 'refused', false],
  [{ type: 'pull_request', parameters: { require_code_owner_review: true } }, 'pull_requests_only', 'refused', true],
  [{ type: 'required_status_checks', parameters: { required_status_checks: [] } }, 'never', 'unknown', false],
  [{ type: 'required_signatures' }, 'never', 'unknown', false],
  [{ type: 'update' }, 'exempt', 'allowed', true],
  [{ type: 'a_future_rule' }, 'always', 'allowed', true],
])('under the rule %j and the bypass %s, a push is %s, and blocked is %s', (rule, bypass, push, isBlocked) => {
  const demand = demandOf(rules.parse([rule])[0], { branch: 'main', bypass, isAdmin: false });
  expect([demand.push, demand.blockedBy !== undefined]).toEqual([push, isBlocked]);
});

test('on GitLab no approval from the time of another head is of this one', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom('head', 'other')), (heads) => {
      const versions = heads.map((head_commit_sha, id) => ({ id, head_commit_sha, created_at: id }));
      const first = heads.lastIndexOf('other') + 1;
      expect(headSince(versions, 'head')).toBe(first < heads.length ? first : Infinity);
    }),
    SEEDED,
  );
});

test("on GitLab a job is excused by allow_failure, or by its own pipeline's success", () => {
  const statuses = [
    { id: 1, name: 'optional', status: 'failed', allow_failure: true, pipeline_id: 1 },
    { id: 2, name: 'deploy', status: 'created', pipeline_id: 2 },
    { id: 3, name: 'outside', status: 'failed', pipeline_id: 1 },
  ];
  const pipeline = { id: 2, sha: '', ref: '', status: 'success' };
  const checks = gitlabChecks({ statuses, pipeline, expectsPipeline: true });
  expect(checks.filter(({ state }) => state !== 'passed')).toEqual([{ name: 'outside', state: 'failed' }]);
});

test('no text keeps a line that GitLab would run', () => {
  const texts = fc.array(fc.constantFrom('/', 'merge', '\n', '\r', ' ', 'x')).map((parts) => parts.join(''));
  const isInert = (text: string) => !/^\/merge( |$)/m.test(withoutQuickActions(text).replaceAll('\r', ''));
  fc.assert(fc.property(texts, isInert), SEEDED);
});
