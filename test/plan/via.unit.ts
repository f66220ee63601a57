import { expect, test } from '@jest/globals';
import { remoteOf } from '../../src/plan/git-remote.js';
import { readPlan } from '../../src/plan/read.js';
import { errorsOf, planWith, RELEASE } from './plans.js';

const GIT = { url: 'https://git.example.com/ops/fleet.git', file: 'apps/shop.yaml' };
const step = (via, release = {}) => ({
  name: release.name ?? 'harbor',
  release: { ...RELEASE, ...release, via: { ...via, git: { ...GIT, ...via.git } } },
});
const read = (...steps) => readPlan(planWith({ steps }));

test.each([
  ['git@github.com:ops/fleet.git', {}, 'github'],
  ['ssh://git@SSH.GitHub.com:443/ops/fleet', {}, 'github'],
  ['https://gitlab.com/ops/infra/fleet.git', {}, 'gitlab'],
  ['https://codeberg.org/ops/fleet', true, 'gitea'],
  [GIT.url, { provider: 'Forgejo' }, 'gitea'],
])('the pull requests of %s, with %j, are on %s', (url, pullRequest, provider) => {
  expect(read(step({ git: { url, pullRequest } })).steps[0].release.via.git.pullRequest).toEqual({ provider });
});

test.each([
  [{ git: { pullRequest: {} } }, {}, /pullRequest: what git\.example\.com runs is not known\. Add provider/],
  [{ git: { url: '/srv/ops/fleet.git', pullRequest: { provider: 'gitea' } } }, {}, /url: pull requests need a URL/],
  [{ git: { pullRequest: { provider: 'gitea', api: 'https://a:b@example.com' } } }, {}, /api: this URL holds a user/],
  [{ alsoUpgrades: ['sonarr'] }, {}, /alsoUpgrades\[0\]: "sonarr" does not name a release/],
  [{ argocd: { application: 'shop' } }, { test: true }, /test: Argo CD makes no Helm release/],
  [{ argocd: { application: 'shop' } }, { crds: 'apply' }, /crds: with via, this is Argo CD's to do/],
])('via %j, beside %j, is refused', (via, release, error) => {
  expect(errorsOf(() => read(step(via, release)))).toEqual([expect.stringMatching(error)]);
});

test('a release that one step upgrades beside its own may have no step', () => {
  const first = step({ alsoUpgrades: ['default/two', 'default/one'] }, { name: 'one' });
  expect(read(first, { ...first, name: 'later' }).steps).toHaveLength(2);
  expect(errorsOf(() => read(first, { ...step({}, { name: 'two' }), approval: 'once' }))).toEqual([
    expect.stringMatching(
      /steps\[0\]\.release\.via\.alsoUpgrades\[0\]: release default\/two has a step of its own, two/,
    ),
  ]);
});

test.each([
  ['http://[::1]:3000/ops/fleet.git/', { host: '[::1]', origin: 'http://[::1]:3000', path: 'ops/fleet' }],
  ['ssh://git@example.com:2222/a/b/c.git', { host: 'example.com', origin: 'https://example.com', path: 'a/b/c' }],
  ['git@Example.com:/Ops/Fleet', { host: 'example.com', origin: 'https://example.com', path: 'Ops/Fleet' }],
  ['file:///srv/ops/fleet.git', undefined],
  ['/srv/ops:1/fleet/x.git', undefined],
  ['https://example.com/fleet.git', undefined],
])('%s is on %j', (url, remote) => {
  expect(remoteOf(url)).toEqual(remote);
});
