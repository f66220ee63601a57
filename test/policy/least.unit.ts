import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { readdirSync, readFileSync } from 'node:fs';
import { Policy } from '../../src/adapters/policy.js';
import { loadPlanOrFleet } from '../../src/plan/file.js';
import { readFleet } from '../../src/plan/fleet/read.js';
import { allUses } from '../../src/plan/policy/least.js';
import { SPEC_KEYS } from '../../src/plan/policy/schema.js';
import { readPlan } from '../../src/plan/read.js';
import { leastPolicy } from '../../src/setup/least-policy.js';
import { fleetOf, NODES, planOf, RELEASE } from '../plan/plans.js';
import { policyFrom } from './policies.js';

const env = { TIDEGATE_NOTIFY_HOOK: 'https://hooks.test/s3cret', TIDEGATE_CALENDAR_A: 'webcal://feeds.test/s3cret' };
const credentials = (name) => ({ secret: `ops/${name}` });
const job = {
  image: 'reg.test/tool:{{version}}',
  namespace: 'ops',
  serviceAccountName: 'tool',
  command: ['sh', '-c', 'ls * \\* {{node}}'],
  env: [{ name: 'A', value: 'b=*' }],
  envFrom: [{ secretRef: { name: 'key-{{node}}' } }, { configMapRef: { name: 'settings' } }],
  prepare: { image: 'prepare', args: ['**'] },
};
const git = {
  url: 'git@git.test:org/repo.git',
  branch: 'main',
  file: 'apps/a.yaml',
  credentials: credentials('git'),
  pullRequest: { provider: 'gitea', api: 'https://api.git.test/api/v1', credentials: credentials('token') },
};
const checks = [
  { http: { url: 'https://shop.test/health?s3cret', credentials: credentials('web') } },
  { http: { url: 'https://shop.test/health/deep' } },
  { prometheus: { url: 'http://prometheus:9090', query: 'ALERTS' } },
  { resource: { apiVersion: 'v1', kind: 'Secret', namespace: 'ops', expr: 'true' } },
  { resource: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'shop', expr: 'true' } },
];
const STEPS = [
  { nodes: { ...NODES, job, selector: 'pool=a', when: { job: { image: 'when' } } }, before: { command: ['/a/../b'] } },
  { nodes: { channel: 'https://update.test/stable', job: NODES.job, drain: { disableEviction: true } } },
  { nodes: { selector: 'pool=a,zone=1', version: '1.34', replace: 'karpenter' } },
  { nodes: { selector: 'pool=b', version: '1.34', replace: { remove: { job: { image: 'remove' } } } } },
  {
    release: { ...RELEASE, valuesFiles: ['/values/a.yaml'], verify: { keyring: '/keys/a' }, postRenderer: ['k', '*'] },
  },
  { release: { ...RELEASE, name: 'b', valuesFrom: ['Secret', 'ConfigMap'].map((kind) => ({ kind, name: 'a' })) } },
  {
    release: { ...RELEASE, name: 'c', repository: 'oci://reg.test/a', plainHttp: true, credentials: credentials('r') },
  },
  { release: { ...RELEASE, name: 'd', via: { git } } },
  { controlPlane: { version: '1.34', eks: { cluster: 'Prod_1', region: 'eu-west-1' } } },
  { controlPlane: { version: 'v1.34.3', clusterApi: { context: 'management', namespace: 'a', cluster: 'b' } } },
  { run: { command: ['true'] }, silence: [{ url: 'http://alerts:9093', matchers: ['a="b"'] }] },
  { wait: '1h', health: { checks } },
].map((step, index) => ({ name: `step-${index}`, ...step }));
const SETTINGS = {
  freezes: [{ calendar: { env: 'TIDEGATE_CALENDAR_A' } }, { calendar: '/calendars/a.ics' }],
  notify: [{ webhook: { url: { env: 'TIDEGATE_NOTIFY_HOOK' }, signingKey: { secret: 'ops/sign', key: 'k' } } }],
};

/** Through the file's text. Returns the rules. */
async function expectLeast(plan) {
  const { text } = await leastPolicy(plan, { env });
  const { file } = policyFrom(text);
  const uses = allUses(plan, env);
  const refusalsBy = (rules) => new Policy({ file: { ...file, rules } }).refusals(uses);
  expect(refusalsBy(file.rules)).toEqual([]);
  expect(text).not.toContain('s3cret');
  for (const [key, entries = []] of Object.entries(file.rules)) {
    for (const entry of entries) {
      const refusals = refusalsBy({ ...file.rules, [key]: entries.filter((other) => other !== entry) });
      expect(refusals).toContainEqual(expect.stringContaining(`spec.${key}`));
    }
  }
  return file.rules;
}

const examples = readdirSync('examples', { recursive: true, encoding: 'utf8' }).filter(
  (name) => name.endsWith('.yaml') && /^kind: (Upgrade|Fleet)Plan/m.test(readFileSync(`examples/${name}`, 'utf8')),
);

test.each(examples)('the least policy allows %s, and needs every entry', async (name) => {
  await expectLeast((await loadPlanOrFleet(`examples/${name}`)).plan);
});

test('a plan that uses everything needs every key', async () => {
  const rules = await expectLeast(readPlan(planOf('all', { ...SETTINGS, steps: STEPS })));
  expect(SPEC_KEYS.filter((key) => key !== 'urls' && !rules[key])).toEqual([]);
  expect(rules).toMatchObject({
    contexts: ['(current)', 'management'],
    files: ['/calendars/a.ics', '/keys/a', '/values/a.yaml'],
    'urls.calendars': ['https://feeds.test'],
    'urls.channels': ['https://update.test/stable'],
    'urls.checks': ['https://shop.test/health', 'http://prometheus:9090'],
    'urls.forges': ['https://api.git.test/api/v1'],
    'urls.notifications': ['https://hooks.test'],
    'urls.silences': ['http://alerts:9093'],
  });
  expect(rules.jobs.map(({ image, privileged }) => [image, privileged])).toEqual([
    ['reg.test/tool:v1.34.3', true],
    ['docker.io/library/prepare:v1.34.3', true],
    ['docker.io/library/when:latest', true],
    ['docker.io/rancher/k3s-upgrade:*', true],
    ['docker.io/library/remove:latest', undefined],
  ]);
});

test('so does any part of it', async () => {
  const plans = fc.tuple(fc.shuffledSubarray(STEPS, { minLength: 1 }), fc.constantFrom({}, SETTINGS, { context: 'a' }));
  await fc.assert(
    fc.asyncProperty(
      plans,
      async ([steps, rest]) => void (await expectLeast(readPlan(planOf('a', { ...rest, steps })))),
    ),
    { seed: 21, numRuns: 25 },
  );
});

test("a fleet's policy has what each of its clusters needs", async () => {
  const plan = { steps: [{ name: 'a', release: { ...RELEASE, namespace: '{{vars.team}}' } }] };
  const clusters = ['eu', 'us'].map((name) => ({ name, context: name, vars: { team: name } }));
  const rules = await expectLeast(readFleet(fleetOf('spring', { plan, waves: [{ name: 'all', clusters }] })));
  expect(rules).toMatchObject({ contexts: ['eu', 'us'], releases: ['eu/harbor', 'us/harbor'] });
});

test('it says which addresses it cannot know', async () => {
  const { warnings } = await leastPolicy(readPlan(planOf('a', { ...SETTINGS, steps: [STEPS[5]] })), { env: {} });
  expect(warnings.map((warning) => /urls\.\w+/.exec(warning)[0])).toEqual([
    'urls.charts',
    'urls.notifications',
    'urls.calendars',
  ]);
});
