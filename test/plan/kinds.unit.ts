import { expect, test } from '@jest/globals';
import { readPlan } from '../../src/plan/read.js';
import { errorsOf, NODES, planWith } from './plans.js';

const command = ['true'];
const eks = { cluster: 'prod', region: 'eu-west-1' };
const url = 'http://alertmanager:9093';
const stepWith = (step, spec = {}) => readPlan(planWith({ ...spec, steps: [{ name: 'one', ...step }] })).steps[0];

test.each([
  [{ controlPlane: { version: '1.34' } }, /needs command, job, eks or clusterApi/],
  [{ controlPlane: { version: '1.34.*', command } }, /not a Kubernetes version/],
  [{ controlPlane: { version: 'v1.34.3', eks } }, /EKS chooses the patch/],
  [{ controlPlane: { version: '1.34', clusterApi: { cluster: 'prod' } } }, /needs an exact version/],
  [{ controlPlane: { version: '1.34', eks: { ...eks, cluster: 'file:///etc/passwd' } } }, /eks.cluster/],
  [{ controlPlane: { version: '1.34', command: ['x', '{{node}}'] } }, /no value in a controlPlane step/],
  [{ controlPlane: { version: '1.34', command, accept: ['Deployment/a/b'] } }, /Write Release\/NAMESPACE\/NAME/],
  [{ nodePool: { version: '1.34', command } }, /selector: this key is required/],
  [{ nodePool: { selector: 'a=b', version: '1.34', eks } }, /nodeGroup: this key is required/],
  [{ nodes: { ...NODES, replace: 'karpenter' } }, /job and replace cannot be used together/],
  [{ nodes: { replace: { add: { command } } } }, /remove: this key is required/],
  [{ nodes: { replace: 'karpenter', verify: 'reboot' } }, /does not reboot/],
  [{ nodes: { ...NODES, skipMinors: true, drain: 'none' } }, /only when it is drained/],
  [{ run: { command: ['x', '{{version}}'] } }, /no value in a run step/],
  [{ wait: '0s' }, /wait: /],
  [{ wait: '1h', silence: { url, matchers: ['a="b",c="d"'] } }, /is not one matcher/],
  [{ wait: '1h', silence: { url, matchers: ['severity!=page', 'job=~".*"'] } }, /nearly every alert/],
  [{ wait: '1h', silence: { url, matchers: ['node={{nod}}'] } }, /Did you mean/],
])('%j gets one error', (step, expected) => {
  expect(errorsOf(() => stepWith(step))).toEqual([expect.stringMatching(expected)]);
});

test("a step's silences replace the plan's, and neither they nor accept are part of its target", () => {
  const spec = { silence: { url, matchers: ['a = "x \\"y\\" \\d"', 'b!~c'] } };
  const plain = stepWith({ nodes: NODES }, spec);
  expect(plain.silence[0].matchers).toEqual([
    { name: 'a', value: 'x "y" \\d', isEqual: true, isRegex: false },
    { name: 'b', value: 'c', isEqual: false, isRegex: true },
  ]);
  const other = stepWith({ nodes: { ...NODES, accept: ['Release/a/b'] }, silence: [] }, spec);
  expect([other.silence, other.targetDigest]).toEqual([undefined, plain.targetDigest]);
});

test('windows bind a wait only if it has hooks, or windows of its own', () => {
  const windows = [{ from: '01:00', to: '02:00' }];
  const setsOf = (more) => stepWith({ wait: '1h', ...more }, { windows }).schedule.windowSets.length;
  expect([setsOf({}), setsOf({ after: { command } }), setsOf({ windows })]).toEqual([0, 1, 2]);
});
