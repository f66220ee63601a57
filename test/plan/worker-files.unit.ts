import { expect, test } from '@jest/globals';
import { readWorkerFile } from '../../src/plan/worker-files.js';

const read = (kind, spec) =>
  readWorkerFile({ name: 'file', text: `apiVersion: tidegate/v1\n${kind}\nspec: ${spec}\n` }, '/');

test.each([
  ['kind: WorkerPolcy', '{releases: [a/b]}', /kind: .*WorkerPolicy/],
  ['', '{releases: [a/b]}', /kind: this key is required/],
  ['kind: Catalog.', '{addons: []}', /kind: .*Catalog/],
])('with "%s" and the keys of %s, the error is about the kind', (kind, spec, message) => {
  expect(() => read(kind, spec)).toThrow(message);
  expect(() => read(kind, spec)).not.toThrow(/unknown key/);
});

test('a plan stays a plan, with a stray key or without its kind', () => {
  expect([read('kind: UpgradePlan # Catalog', '{nodes: []}'), read('', '{steps: []}')]).toEqual([undefined, undefined]);
});
