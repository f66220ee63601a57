import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { deprecatedApiHazards, releaseHazards } from '../../src/rules/control-plane/hazards.js';
import { controlPlaneProof } from '../../src/rules/control-plane/proof.js';
import { compareToTarget } from '../../src/rules/nodes/version.js';
import { matchersFor } from '../../src/rules/silence.js';
import { node, pod, viewOf } from './cluster-model.js';

test('a bare minor is reached by any patch and build of it, and by no other minor', () => {
  const builds = fc.constantFrom('', '+k3s1', '-eks-5308cf7', '-gke.1100');
  const property = fc.property(fc.nat(40), fc.nat(30), builds, fc.nat(40), (minor, patch, build, target) => {
    expect(Math.sign(compareToTarget(`v1.${minor}.${patch}${build}`, `1.${target}`))).toBe(Math.sign(minor - target));
  });
  fc.assert(property, { seed: 17, numRuns: 500 });
});

test.each([
  ['v1.33.4', true, 'The API server on cp-2 runs v1.33.4, not 1.34'],
  ['v1.34.1', false, 'The API server on cp-2 is not ready'],
  ['v1.34.1', true, undefined],
])('a second API server at %s, ready: %s, counts although the first answers', (imageTag, ready, lack) => {
  const nodes = [node('cp-2', { labels: { 'node-role.kubernetes.io/control-plane': '' } })];
  const view = viewOf({ nodes, pods: [pod('kube-apiserver-cp-2', 'cp-2', undefined, { imageTag, ready })] });
  const step = { controlPlane: { version: '1.34' }, health: { ignore: [] } };
  const { versions, lacks } = controlPlaneProof(view, step, { version: 'v1.34.3', ready: true });
  expect([versions, lacks[0]?.message]).toEqual([imageTag, lack]);
});

test.each([
  ['>=1.21.0-0', '1.32', []],
  ['>=1.21', 'v1.32.3+k3s1', []],
  ['< 1.32.0-0', '1.32', [true]],
  ['<=1.32.1', '1.32', [true]],
  ['<=1.32.1', 'v1.32.1', []],
  ['<1.30', '1.32', [false]],
  ['not a range', '1.32', []],
])('kubeVersion %s, on the way from 1.31 to %s, blocks: %j', (kubeVersion, to, blocks) => {
  const hazards = releaseHazards(new Map([['a/b', { removals: [], kubeVersion }]]), {
    from: 'v1.31.4-eks-5308cf7',
    to,
  });
  expect(hazards.map((hazard) => hazard.blocks)).toEqual(blocks);
});

test('only requests for APIs that the target has removed are warned of', () => {
  const gauge = (group, removed, resource) =>
    `apiserver_requested_deprecated_apis{group="${group}",removed_release="${removed}",resource="${resource}",subresource="",version="v1beta3"} 1`;
  const metrics = [gauge('', '', 'endpoints'), gauge('flow', '1.32', 'schemas'), gauge('later', '1.33', 'things')].join(
    '\n',
  );
  expect(deprecatedApiHazards(metrics, { from: 'v1.31.0', to: '1.32' })).toMatchObject([
    { blocks: false, message: expect.stringContaining('has requested flow/v1beta3 schemas, which') },
  ]);
});

test('in a silence, a value matches only itself, and a placeholder without one leaves the silence out', () => {
  const matchers = [{ name: 'node', value: '{{ node }}', isEqual: true, isRegex: true }];
  const property = fc.property(fc.string({ minLength: 1 }), fc.string(), (name, other) => {
    const pattern = new RegExp(`^(?:${matchersFor(matchers, () => name)[0].value})$`);
    expect([pattern.test(name), pattern.test(other)]).toEqual([true, name === other]);
  });
  fc.assert(property, { seed: 17 });
  expect(matchersFor(matchers, () => undefined)).toBeUndefined();
});
