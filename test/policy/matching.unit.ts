import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { Policy, UNRESTRICTED } from '../../src/adapters/policy.js';
import { jobUses } from '../../src/plan/policy/job-uses.js';
import { fits, literal } from '../../src/plan/policy/patterns.js';
import { matchesSelector, parseSelector } from '../../src/protocol/selector.js';
import { describeVersions } from '../../src/rules/nodes/result.js';
import { policyOf } from './policies.js';

const SEED = { seed: 21, numRuns: 500 };
const allows = (spec, key, value) => policyOf(spec).refusals([{ key, value }]).length === 0;

describe('URLs', () => {
  const reaches = (entry, url) => allows({ urls: { checks: [entry] } }, 'urls.checks', url);

  test.each([
    ['https://a.test/api', 'https://a.test/api', true],
    ['https://A.test:443/api/', 'HTTPS://a.TEST/api/v1?x=1#y', true],
    ['https://a.test/api', 'https://me:pw@a.test/%61pi/x', true],
    ['https://a.test/api', 'https://a.test/other/../api/x', true],
    ['https://a.test/api', 'https://a.test/api/org%2Frepo', true],
    ['http://127.0.0.1:9090', 'http://0x7f.1:9090/', true],
    ['https://*.a.test', 'https://x.y.a.test/', true],
    ['https://bücher.test', 'https://xn--bcher-kva.test/', true],
    ['https://a.test/api', 'https://a.test/api-admin', false],
    ['https://a.test/api', 'https://a.test/API', false],
    ['https://a.test/api', 'https://a.test/api/../admin', false],
    ['https://a.test/api', 'https://a.test/api/%2e%2E/admin', false],
    ['https://a.test/api', 'https://a.test/api/..%2fadmin', false],
    ['https://a.test/api', 'https://a.test/api/%25252e%25252e/admin', false],
    ['https://a.test/api', 'https://a.test/api/..;/admin', false],
    ['https://a.test/api', 'https://a.test/api\\..\\admin', false],
    ['https://a.test', 'http://a.test', false],
    ['https://a.test', 'https://a.test:8443', false],
    ['https://a.test', 'https://a.test.b.test', false],
    ['https://a.test', 'https://a.test@b.test', false],
    ['https://a.test', 'https://b.test/?https://a.test', false],
    ['https://*.a.test', 'https://a.test', false],
    ['https://*.a.test', 'https://nota.test', false],
    ['https://*', 'file:///etc/hostname', false],
  ])('%s and %s: %s', (entry, url, verdict) => expect(reaches(entry, url)).toBe(verdict));

  test('one purpose gives nothing to another', () => {
    expect(allows({ urls: { checks: ['https://a.test'] } }, 'urls.notifications', 'https://a.test')).toBe(false);
  });

  test('what is allowed stays below the entry, even for a server that decodes it twice', () => {
    const policy = policyOf({ urls: { checks: ['https://a.test/api'] } });
    const piece = fc.constantFrom('/', '/', '..', '.', '%2e', '%2F', '%252e', '%252f', '\\', '%5c', 'api', 'x');
    let allowed = 0;
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 7 }), (pieces) => {
        const url = new URL(`https://a.test/api/${pieces.join('')}`);
        if (policy.refusals([{ key: 'urls.checks', value: url.href }]).length > 0) return;
        allowed += 1;
        const served = decodeURIComponent(decodeURIComponent(url.pathname)).replaceAll('\\', '/');
        expect(posix.normalize(`${served}/`)).toMatch(/^\/api\//);
      }),
      { ...SEED, numRuns: 3000 },
    );
    expect(allowed).toBeGreaterThan(1000);
  });
});

describe('charts', () => {
  const spec = {
    charts: [
      { repository: 'https://charts.test/stable/', chart: 'shop-*' },
      { repository: 'oci://Docker.io/team' },
      { repository: 'oci://registry.test:5000/plain', plainHttp: true },
    ],
  };

  test.each([
    [{ repository: 'https://charts.test/stable/index.yaml', chart: 'shop-db' }, true],
    [{ repository: 'https://charts.test/stable', chart: 'other' }, false],
    [{ repository: 'https://charts.test/stable2', chart: 'shop-db' }, false],
    [{ repository: 'oci://registry-1.docker.io/team/sub', chart: 'x' }, true],
    [{ repository: 'oci://docker.io/team', chart: '../other/x' }, false],
    [{ repository: 'oci://docker.io/team', chart: 'x', plainHttp: true }, false],
    [{ repository: 'oci://docker.io\\@other.test/team', chart: 'x' }, false],
    [{ repository: 'oci://registry.test:5000/plain', chart: 'x', plainHttp: true }, true],
    [{ repository: '/var/charts', chart: 'x' }, false],
  ])('%j: %s', (value, verdict) => expect(allows(spec, 'charts', value)).toBe(verdict));

  test.each([
    ['https://charts.test/stable/shop-1.0.0.tgz', true],
    ['https://charts.test/private/shop-1.0.0.tgz', false],
    ['https://registry-1.docker.io/v2/team/x/tags/list', true],
    ['http://registry-1.docker.io/v2/', false],
    ['https://auth.docker.io/token', false],
    ['http://registry.test:5000/token', true],
  ])('a request to %s: %s', (url, verdict) => expect(allows(spec, 'urls.charts', url)).toBe(verdict));
});

test.each([
  ['https://git.test/org', 'https://GIT.test:443/org/repo.git', true],
  ['git@git.test:org/repo.git', 'ssh://deploy@git.test:22/org/repo', true],
  ['/srv/git', 'file:///srv/git/repo', true],
  ['https://git.test/org', 'git@git.test:org/repo', false],
  ['https://git.test/org', 'https://git.test/organ/repo', false],
  ['https://git.test/org', 'https://git.test/org/../other/repo', false],
  ['https://git.test/org', 'https://git.test/org/%2e%2e/other/repo', false],
  ['https://git.test', 'https://git.test\\@other.test/org/repo', false],
  ['ssh://git.test', 'ssh://git.test%2f@other.test/org/repo', false],
  ['ssh://git.test', 'git.test:x@[other.test]:repo', false],
  ['ssh://git.test', 'git.test::address', false],
  ['/srv/git', 'file:///srv/git/%2e%2e/other', false],
  ['/srv/git', '/srv/git/../other', false],
])('Git: %s and %s: %s', (entry, url, verdict) => {
  expect(allows({ git: [{ url: entry }] }, 'git', { url, file: 'a.yaml' })).toBe(verdict);
});

test('a Git entry with a branch and a file allows no other, nor the default branch', () => {
  const url = 'https://git.test/org/repo';
  const verdictOn = (rest) => allows({ git: [{ url, branch: 'main', file: 'apps/**' }] }, 'git', { url, ...rest });
  expect(verdictOn({ branch: 'main', file: 'apps/a/b.yaml' })).toBe(true);
  expect(verdictOn({ file: 'apps/a.yaml' })).toBe(false);
  expect(verdictOn({ branch: 'main', file: 'apps/../ci.yaml' })).toBe(false);
});

describe('Jobs', () => {
  const DIGEST = `sha256:${'a'.repeat(64)}`;
  const refusalsOf = (spec, job, place = { isOnNode: false }) => {
    const whole = { image: 'tool', namespace: 'ops', ...job };
    return policyOf(spec).refusals(jobUses(whole, whole, place));
  };

  test.each([
    ['alpine', 'docker.io/library/alpine:3', true],
    ['index.docker.io/library/alpine', `alpine@${DIGEST}`, true],
    ['alpine:latest', 'alpine', true],
    ['reg.test:5000/team/**', 'REG.test:5000/team/a/b:1', true],
    [`alpine@${DIGEST}`, `alpine:3@${DIGEST}`, true],
    ['**', 'reg.test/a/b', true],
    ['alpine', 'reg.test/alpine', false],
    ['alpine', 'alpine-tools', false],
    ['team/*', 'team/a/b', false],
    ['*/tool', 'reg.test/tool', false],
    ['reg.test/team/**', 'reg.test/team/../other', false],
    ['alpine:3', `alpine:3@${DIGEST}`, false],
    [`alpine@${DIGEST}`, 'alpine:3', false],
  ])('image %s and %s: %s', (entry, image, verdict) => {
    expect(refusalsOf({ jobs: [{ image: entry, namespace: 'ops' }] }, { image }).length === 0).toBe(verdict);
  });

  const plain = { jobs: [{ image: 'tool', namespace: 'ops', env: ['LEVEL=info', 'FROM'] }] };
  test.each([
    [{ namespace: 'kube-system' }, 'spec.jobs[0] needs namespace: "kube-system"'],
    [{ serviceAccountName: 'admin' }, 'needs serviceAccount: "admin"'],
    [{ priorityClassName: 'system-node-critical' }, 'needs priorityClass'],
    [{ command: ['sh'], args: ['*'] }, 'needs command: ["sh"] and args: ["\\\\*"]'],
    [{ env: [{ name: 'BASH_ENV', value: 'x' }] }, 'needs env'],
    [{ env: [{ name: 'LEVEL', value: 'debug' }] }, 'needs env'],
    [{ env: [{ name: 'LEVEL', value: 'info', valueFrom: { fieldRef: {} } }] }, 'needs env'],
    [{ volumes: [{ name: 'a', source: '/', destination: '/a' }] }, 'needs privileged: true'],
    [{ securityContext: { privileged: true } }, 'needs privileged: true'],
    [{ securityContext: { capabilities: { add: ['SYS_ADMIN'] } } }, 'needs privileged: true'],
    [{ securityContext: { windowsOptions: { hostProcess: true } } }, 'needs privileged: true'],
    [{ securityContext: { constructor: 1 } }, 'needs privileged: true'],
    [{ secrets: [{ name: 'a' }] }, 'add "ops/a" to spec.secrets'],
    [{ imagePullSecrets: ['a'] }, 'add "ops/a" to spec.secrets'],
    [{ env: [{ name: 'FROM', valueFrom: { secretKeyRef: { name: 'a' } } }] }, 'add "ops/a" to spec.secrets'],
    [{ envFrom: [{ secretRef: { name: 'a' } }] }, 'add "ops/a" to spec.secrets'],
    [{ envFrom: [{ configMapRef: { name: 'a' } }] }, 'add "ops/a" to spec.configMaps'],
  ])('%j is refused', (job, words) => expect(refusalsOf(plain, job)).toEqual([expect.stringContaining(words)]));

  test('dropping privileges needs none, and running on a node does', () => {
    const securityContext = { runAsNonRoot: true, privileged: false, capabilities: { drop: ['ALL'] } };
    expect(refusalsOf(plain, { securityContext, env: [{ name: 'LEVEL', value: 'info' }] })).toEqual([]);
    expect(refusalsOf(plain, { securityContext }, { isOnNode: true })).toHaveLength(1);
  });

  test("one entry's privileges do not go to another's image", () => {
    const jobs = [...plain.jobs, { image: 'upgrade', namespace: 'ops', privileged: true }];
    expect(refusalsOf({ jobs }, {}, { isOnNode: true })).toHaveLength(1);
  });
});

describe('commands', () => {
  test.each([
    [['./a.sh', '{{ version }}'], ['/etc/tidegate/a.sh', '{{version}}'], true],
    [['/opt/*', '**'], ['/opt/a', 'x', 'y'], true],
    [['**'], ['/bin/sh', '-c', 'x'], true],
    [['sh', '-c', 'ls \\*'], ['sh', '-c', 'ls *'], true],
    [['sh', '-c', 'ls \\*'], ['sh', '-c', 'ls ; id'], false],
    [['velero', 'backup'], ['velero', 'backup', '--all'], false],
    [['velero', '*'], ['velero', 'a', 'b'], false],
    [['velero'], ['/tmp/velero'], false],
    [['/opt/*'], ['/opt/a/b'], false],
    [['/opt/**'], ['/opt/../bin/sh'], false],
    [['/opt/**'], ['/opt/.{{from}}./bin/sh'], false],
  ])('%j and %j: %s', (entry, argv, verdict) => expect(allows({ commands: [entry] }, 'commands', argv)).toBe(verdict));

  test("a run's own worker needs a command in both its plan and its policy", () => {
    const policy = new Policy({ file: policyOf({ commands: [['a'], ['b']] }).file, commands: [['b'], ['c']] });
    const allowed = ['a', 'b', 'c'].filter((it) => policy.refusals([{ key: 'commands', value: [it] }]).length === 0);
    expect(allowed).toEqual(['b']);
  });

  test.each(['1; id', '$(id)', '--force', '../x', 'a/b', 'a b', 'a\nb', `1@sha256:0`])('%j fills nothing', (word) => {
    expect(() => policyOf({}).requireWords({ TIDEGATE_VERSION: word })).toThrow('must be one word');
    expect(() => UNRESTRICTED.requireWords({ TIDEGATE_VERSION: word })).not.toThrow();
  });

  test('versions, nodes and steps of a group are words', () => {
    const variables = { TIDEGATE_VERSION: 'v1.34.3+k3s1', TIDEGATE_FROM: '', TIDEGATE_STEP: 'minors/1.34/pool' };
    expect(() => policyOf({}).requireWords({ ...variables, TIDEGATE_NODE: undefined })).not.toThrow();
  });

  test('so are the versions of a mixed pool, and an item with a star', () => {
    const nodes = ['v1.33.1-eks-1', 'v1.32.4', 'v1.32.4', 'v1.31.0', 'v1.30.0+k3s1'].map((kubeletVersion) => ({
      kubeletVersion,
    }));
    const fill = (variables) => () => policyOf({}).requireWords(variables);
    for (const count of [1, 3, 5])
      expect(fill({ TIDEGATE_FROM: describeVersions(nodes.slice(0, count)) })).not.toThrow();
    expect(fill({ TIDEGATE_STEP: 'minors/1.9.*/app' })).not.toThrow();
    expect(fill({ TIDEGATE_FROM: 'v1 on 2, --all on 1' })).toThrow('must be one word');
  });

  test('a pattern agrees with a regular expression, and a literal fits only itself', () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
    fc.assert(
      fc.property(text('a', 'b', '*'), text('a', 'b'), (pattern, given) => {
        expect(fits(pattern, given)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(given));
      }),
      SEED,
    );
    fc.assert(
      fc.property(text('a', '*', '\\'), text('a', '*', '\\'), (one, other) => {
        expect([fits(literal(one), one), fits(literal(one), other)]).toEqual([true, one === other]);
      }),
      SEED,
    );
  });
});

test.each(['shop/--post-renderer=sh', 'shop/', 'shop/..', 'shop/a/b', 'shop/a%2fb', 'shopping/a'])(
  'shop/* does not allow the name %s',
  (name) => expect(allows({ releases: ['shop/*'] }, 'releases', name)).toBe(false),
);

test('the current context is allowed until others are listed', () => {
  const verdicts = (spec) => ['(current)', 'prod'].map((name) => allows(spec, 'contexts', name));
  expect(verdicts({})).toEqual([true, false]);
  expect(verdicts({ contexts: ['prod'] })).toEqual([false, true]);
  expect(verdicts({ contexts: ['prod', '(current)'] })).toEqual([true, true]);
});

describe('nodes', () => {
  test.each([
    ['pool in (a,b)', { selector: 'pool=a,zone=1' }, true],
    ['pool', { selector: 'pool=a' }, true],
    ['*', { selector: '' }, true],
    ['pool=a', { selector: '' }, false],
    ['pool=a', { selector: 'pool in (a,b)' }, false],
    ['!control-plane', { selector: 'pool=a' }, false],
    ['*', { selector: '', disableEviction: true }, false],
    ['*', { selector: '', karpenter: true }, false],
  ])('%s and %j: %s', (selector, value, verdict) => {
    expect(allows({ nodes: [{ selector }] }, 'nodes', value)).toBe(verdict);
  });

  test("a selector that is allowed selects no node outside the policy's", () => {
    const term = fc.constantFrom('a', '!a', 'a=1', 'a!=1', 'a in (1,2)', 'a notin (1,2)', 'a>1', 'a<2', 'b=1', '!b');
    const selector = fc.array(term, { minLength: 1, maxLength: 2 }).map((terms) => terms.join());
    const everyNode = [{}, { a: '1' }, { a: '2' }, { a: '3' }].flatMap((it) => [it, { ...it, b: '1' }]);
    const selected = (text) => everyNode.filter((labels) => matchesSelector(parseSelector(text), labels));
    fc.assert(
      fc.property(selector, selector, (entry, given) => {
        if (allows({ nodes: [{ selector: entry }] }, 'nodes', { selector: given }))
          expect(selected(entry)).toEqual(expect.arrayContaining(selected(given)));
      }),
      SEED,
    );
  });
});

test('a file is judged where its links lead, and a refusal does not tell whether it exists', () => {
  const root = mkdtempSync(join(tmpdir(), 'policy-'));
  try {
    mkdirSync(join(root, 'values/..data'), { recursive: true });
    for (const file of ['values/..data/a.yaml', 'private.yaml', 'values-b.yaml']) writeFileSync(join(root, file), '');
    symlinkSync('..data/a.yaml', join(root, 'values/a.yaml'));
    symlinkSync(root, join(root, 'values/out'));
    symlinkSync('values', join(root, 'mounted'));
    const policy = policyOf({ files: [join(root, 'mounted')] });
    const refusalOf = (file) => policy.refusals([{ key: 'files', value: `${root}/${file}` }])[0];

    expect(['values/a.yaml', 'mounted/a.yaml', 'values/absent.yaml'].map(refusalOf).filter(Boolean)).toEqual([]);
    for (const file of ['values/out/private.yaml', 'values/out/no.yaml', 'values/../private.yaml', 'values-b.yaml'])
      expect(refusalOf(file)).toContain('spec.files');
    expect(refusalOf('private.yaml').replaceAll('private', 'absent')).toBe(refusalOf('absent.yaml'));
  } finally {
    rmSync(root, { recursive: true });
  }
});

test.each(['urls.notifications', 'urls.calendars', 'urls.charts'])('a refusal of %s shows only the host', (key) => {
  const [refusal] = policyOf({}).refusals([{ key, value: 'https://me:s3cret@a.test/s3cret?s3cret' }]);
  expect(refusal).toContain(`add "https://a.test" to spec.${key}`);
  expect(refusal).not.toContain('s3cret');
});
