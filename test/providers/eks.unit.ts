import { expect, test } from '@jest/globals';
import { failureOf } from '../../src/adapters/aws/cli.js';
import { TransientError } from '../../src/protocol/errors.js';
import {
  changeFor,
  fromBothEnds,
  isAtGoal,
  proofOfOtherCluster,
  stateBeside,
  stateOfUpdate,
  templateRefusal,
} from '../../src/rules/providers/eks.js';

const goal = { version: '1.34' };
const withTemplate = { ...goal, launchTemplateVersion: 7 };
const group = (amiType, version, template) => ({
  amiType,
  version,
  launchTemplate: { id: 'lt-1', name: 'a', version: template },
});
const pem = (body) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`;

test.each([
  ['a minor below', { version: '1.33' }, goal, false],
  ['beyond', { version: '1.35' }, goal, true],
  ['no version', {}, goal, false],
  ['a custom AMI on an older template', group('CUSTOM', '1.34', '6'), withTemplate, false],
  ['a custom AMI on a later template', group('CUSTOM', '1.33', '10'), withTemplate, true],
  ["EKS's AMI with the template but not the version", group('AL2023', '1.33', '7'), withTemplate, false],
])('at the goal: %s', (_, resource, wanted, expected) => {
  expect(isAtGoal(resource, wanted)).toBe(expected);
});

test('only a custom AMI goes without a Kubernetes version, and it needs a template', () => {
  const launchTemplate = { id: 'lt-1', version: '7' };
  expect(changeFor(group('CUSTOM', '1.33', '6'), withTemplate)).toEqual({ launchTemplate });
  expect(changeFor(group('AL2023', '1.33', '6'), withTemplate)).toEqual({ version: '1.34', launchTemplate });
  expect(templateRefusal(group('CUSTOM', '1.33', '6'), goal)).toMatch(/give that as launchTemplateVersion/);
  expect(templateRefusal({}, withTemplate)).toMatch(/has no launch template/);
  expect(templateRefusal({}, goal)).toBeUndefined();
});

test.each([
  ['VersionUpdate', 'Version', '1.34', goal, 'upgrading'],
  ['VersionUpdate', 'Version', '1.33', goal, 'busy'],
  ['VersionRollback', 'Version', '1.34', goal, 'busy'],
  ['VersionUpdate', 'Version', '1.34', withTemplate, 'busy'],
  ['VersionUpdate', 'LaunchTemplateVersion', '7', withTemplate, 'upgrading'],
])('a %s with %s %s, for %j, is %s', (type, param, value, wanted, state) => {
  const update = { id: 'u', status: 'InProgress', type, params: [{ type: param, value }] };
  expect(stateBeside(update, wanted, 'EKS').state).toBe(state);
});

test('a cancelled update has failed, and one of an unknown status has not ended', () => {
  expect(stateOfUpdate({ id: 'u', status: 'Cancelled' }, 'EKS')).toEqual({
    state: 'failed',
    message: 'EKS: update u was cancelled',
  });
  expect(stateOfUpdate({ id: 'u', status: 'Cancelling' }, 'EKS')).toMatchObject({ state: 'upgrading', operation: 'u' });
});

test('updates are read from both ends of the list', () => {
  expect(fromBothEnds([1, 2, 3, 4, 5])).toEqual([1, 5, 2, 4, 3]);
});

test.each([
  ['the same endpoint', 'https://abc.gr7.eu-west-1.eks.amazonaws.com:443', pem('OTHER'), false],
  ['another endpoint', 'https://def.gr7.eu-west-1.eks.amazonaws.com', undefined, true],
  ['an in-cluster address', 'https://10.100.0.1', undefined, false],
  ['a proxy, and a bundle that holds the authority', 'https://proxy.test', pem('OLD') + pem('OU\nRS'), false],
  ['a proxy, and another authority', 'https://proxy.test', pem('OTHER'), true],
])('another cluster: %s', (_, server, authority, expected) => {
  const endpoint = 'https://ABC.gr7.eu-west-1.eks.amazonaws.com';
  const described = { endpoint, certificateAuthority: { data: btoa(pem('OURS')) } };
  expect(proofOfOtherCluster(described, server, authority) !== undefined).toBe(expected);
  expect(proofOfOtherCluster({}, server, authority)).toBeUndefined();
});

test.each([
  [
    'An error occurred (503) when calling the DescribeCluster operation (reached max retries: 2): Away',
    true,
    /503: Away/,
  ],
  ['An error occurred (AccessDeniedException) when calling the ListUpdates operation: no', false, /Allow ListUpdates/],
  ['An error occurred (InvalidParameterException) when calling the X operation: timeout', false, /Fix that/],
  ['\nUnable to locate credentials. You can configure credentials.\n', false, /valid AWS credentials\.$/],
  ['Error when retrieving credentials from custom-process: \nhunter2', false, /credential_process failed\. Give/],
  ['aws: [ERROR]: Read timeout on endpoint URL: "None"', true, /: Read timeout/],
])('the CLI says %j', (stderr, isTransient, message) => {
  const error = failureOf({ action: 'ask', args: [] }, stderr);
  expect([error instanceof TransientError, error.message]).toEqual([isTransient, expect.stringMatching(message)]);
});
