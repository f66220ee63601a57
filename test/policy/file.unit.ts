import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { policyJsonSchema, SPEC_KEYS } from '../../src/plan/policy/schema.js';
import { errorsOf } from '../plan/plans.js';
import { policyFrom, policyOf } from './policies.js';

const HEAD = 'apiVersion: tidegate/v1\nkind: WorkerPolicy\n';

test('a file as people save it reads like a clean one', () => {
  const text = `\uFEFF# Ours\n${HEAD}spec:
  steps: [Release, control-plane]
  secrets: &shop [Shop/DB]
  configMaps: *shop
  files:
    - values
  variables:
  git: null
  urls:
  commands: [[sleep, 1.10, yes]]
  nodes: [{selector: "*", disableEviction: Yes}]
`.replaceAll('\n', '\r\n');
  expect(policyFrom(text).file.rules).toEqual({
    steps: ['release', 'controlPlane'],
    secrets: ['shop/db'],
    configMaps: ['shop/db'],
    files: ['/etc/tidegate/values'],
    commands: [['sleep', '1.10', 'yes']],
    nodes: [{ selector: '', disableEviction: true }],
  });
});

test.each([
  ['', /^policy.yaml: the file is empty/],
  ['kind: UpgradePlan', /this is not a policy/],
  [`${HEAD}spec: {}\n---\n${HEAD}spec: {}`, /^policy.yaml:5:.*second YAML document/],
  [`${HEAD}spec:\n  secret: [a/b]`, /^policy.yaml:4:3: spec.secret: unknown key.*secrets/],
  [`${HEAD}spec:\n  steps: [releases]`, /^policy.yaml:4:11: spec.steps\[0\].*release/],
  [`${HEAD}spec:\n  secrets: [db]`, /is not NAMESPACE\/NAME/],
  [`${HEAD}spec:\n  commands: [velero backup]`, /this is a list/],
  [`${HEAD}spec:\n  jobs: [{image: alpine}]`, /namespace: this key is required/],
  [`${HEAD}spec:\n  jobs: [{image: "*", namespace: a}]`, /Write "\*\*" for any image/],
  [`${HEAD}spec:\n  nodes: [{selector: ""}]`, /Write "\*" for all nodes/],
  [`${HEAD}spec:\n  files: [/etc/*.yaml]`, /Name a file, or a folder/],
  [`${HEAD}spec:\n  urls: {checks: [a.test]}`, /Begin it with https:\/\//],
  [`${HEAD}spec:\n  urls: {checks: ["https://a.test*"]}`, /has a \* inside its host/],
  [`${HEAD}spec:\n  urls: {checks: ["https://a.test/*"]}`, /has a \* in its path/],
  [`${HEAD}spec:\n  urls: {checks: ["https://me:s3cret@a.test"]}`, /^(?!.*s3cret).*no user name/],
  [`${HEAD}spec:\n  git: [{url: "https://me:s3cret@a.test/a"}]`, /^(?!.*s3cret).*no user name/],
  [`${HEAD}spec:\n  secrets: [${'a/b,'.repeat(1001)}]`, /more than 1000 entries/],
])('mistake %#', (text, error) => expect(errorsOf(() => policyFrom(text))).toEqual([expect.stringMatching(error)]));

test('a policy that lists nothing allows nothing', () => {
  expect(() => policyOf(null).require({ key: 'steps', value: 'wait' })).toThrow(
    'the policy policy.yaml does not allow steps of the kind wait; to allow it, add "wait" to spec.steps',
  );
});

test("the manual's example is valid, and the manual and the JSON Schema have every key", () => {
  const manual = readFileSync('docs/policy.md', 'utf8');
  expect(policyFrom(/```yaml\n([^`]*)```/.exec(manual)[1]).file.rules.steps).toContain('release');
  expect(SPEC_KEYS.filter((key) => !manual.includes(`\n| \`${key}`))).toEqual([]);
  expect(SPEC_KEYS.filter((key) => !JSON.stringify(policyJsonSchema()).includes(`"${key}":`))).toEqual([]);
});
