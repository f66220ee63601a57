import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { readPlan } from '../../src/plan/read.js';
import { isNamedIn } from '../../src/rules/manifest/hazards.js';
import { planOf } from '../plan/plans.js';

const KINDS = {
  CustomResourceDefinition: 'crd',
  StatefulSet: 'sts',
  PersistentVolumeClaim: 'pvc',
  PersistentVolume: 'pv',
  Namespace: 'ns',
};

function read(...accept) {
  const release = {
    name: 'app',
    namespace: 'home',
    repository: 'https://charts.example',
    chart: 'app',
    version: '*',
    accept,
  };
  return readPlan(planOf('p', { steps: [{ name: 'app', release }] })).steps[0].release.accept;
}

test('however its kind is spelled, an entry of accept names one object and no other', () => {
  const object = fc.record({
    kind: fc.constantFrom(...Object.keys(KINDS)),
    namespace: fc.constantFrom(undefined, 'away'),
    name: fc.constantFrom('db', 'db-2'),
  });
  const spellings = [(kind) => kind, (kind) => kind.toUpperCase(), (kind) => `${kind}s.apps`, (kind) => KINDS[kind]];
  const property = fc.property(object, object, fc.constantFrom(...spellings), (named, other, spell) => {
    const accept = read([spell(named.kind), named.namespace, named.name].filter(Boolean).join('/'));
    expect(isNamedIn(accept, named, 'home')).toBe(true);
    expect(isNamedIn(accept, other, 'home')).toBe(JSON.stringify(named) === JSON.stringify(other));
  });
  fc.assert(property, { seed: 13, numRuns: 300 });
});

test.each([
  ['db', /accept.*Write KIND\/NAME/],
  ['StatefulSet/*', /does not name an object/],
  ['StatefullSet/db', /Did you mean .?StatefulSet/],
  ['Deploymnet/web', /Did you mean .?Deployment/],
])('accept: %s is refused', (entry, message) => {
  expect(() => read(entry)).toThrow(message);
});

test('any kind may be named, also one that ends in s', () => {
  expect(read('Ingress/web', 'storageclasses/fast', 'ClusterRole/system:metrics', 'deploy/away/web')).toEqual([
    'ingress/web',
    'storageclass/fast',
    'clusterrole/system:metrics',
    'deployment/away/web',
  ]);
});
