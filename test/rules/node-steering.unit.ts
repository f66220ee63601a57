import { expect, test } from '@jest/globals';
import { CORDON, pendingTaint } from '../../src/rules/nodes/claim.js';
import { verifying } from '../../src/rules/nodes/progress.js';
import { claim, node, precheck, rolloutFor, stepOf, viewOf } from './cluster-model.js';

const pool = (count: number, labelsOf?: (n: number) => object) =>
  Array.from({ length: count }, (_, n) => node(`w${n}`, { labels: labelsOf?.(n) ?? {} }));
const firstWave = (nodes, taintPending: boolean) =>
  precheck(viewOf({ nodes }), stepOf({ concurrency: '10%', taintPending })).offers.map((name) => Number(name.slice(1)));

test.each([
  [1000, false],
  [100, true],
])('%i nodes with taintPending %s go by name', (count, taintPending) => {
  expect(firstWave(pool(count), taintPending)).toEqual([...Array(count / 10).keys()]);
});

test('with taintPending, any 100 neighbours of 1,000 that the scheduler scores hold a node of the first wave', () => {
  const wave = firstWave(pool(1000), true);
  for (let start = 0; start <= 900; start++) expect(wave.some((n) => n >= start && n < start + 100)).toBe(true);
});

test('scattered nodes still go one zone at a time, after the control plane', () => {
  const zoned = (n: number) => ({ 'topology.kubernetes.io/zone': `z${10 - (n % 3)}` });
  expect(firstWave(pool(300, zoned), true).map((n) => n % 3)).toEqual(Array(30).fill(2));
  const withServer = (n: number) => (n === 150 ? { 'node-role.kubernetes.io/control-plane': '' } : {});
  expect(firstWave(pool(300, withServer), true)).toEqual([150]);
});

const GPU = { key: 'gpu', effect: 'NoSchedule' };

test.each([
  ['our cordon takes its taint along', true, [GPU, CORDON, pendingTaint('ours')], [GPU]],
  ["an administrator's cordon keeps its taint", false, [GPU, CORDON, pendingTaint('ours')], [GPU, CORDON]],
  ['without taintPending no taint is written', true, [GPU, CORDON], undefined],
])('when a node is verified, %s', (_, cordoned, taints, left) => {
  const ours = claim({ plan: 'ours', cordoned, upgrade: {} });
  expect(verifying(rolloutFor(stepOf()), node('w', { cordoned: true, taints }), ours).taints).toEqual(left);
});
