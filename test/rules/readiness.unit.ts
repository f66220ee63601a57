import { expect, test } from '@jest/globals';
import { hasReadiness, unreadiness } from '../../src/rules/health/readiness.js';

const VERSIONS = { Job: 'batch/v1', Pod: 'v1', PersistentVolumeClaim: 'v1', Database: 'example.com/v1' };
const typeOf = (kind) => ({ kind, apiVersion: VERSIONS[kind] ?? 'apps/v1' });
const settled = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2 };
const live = (status, spec = {}) => ({ metadata: { generation: 2 }, spec: { replicas: 2, ...spec }, status });
const told = (type, status, reason) => live({ conditions: [{ type, status, reason, message: 'may be secret' }] });
const onDelete = { updateStrategy: { type: 'OnDelete' } };

test.each([
  ['a Deployment that has rolled out', 'Deployment', live(settled)],
  ['a Deployment scaled to zero', 'Deployment', live({ observedGeneration: 2 }, { replicas: 0 })],
  [
    'a StatefulSet updated up to its partition',
    'StatefulSet',
    live({ ...settled, updatedReplicas: 1 }, { updateStrategy: { rollingUpdate: { partition: 1 } } }),
  ],
  ['a DaemonSet that matches no node', 'DaemonSet', live({ observedGeneration: 2 })],
  ['a Job that completed', 'Job', told('Complete', 'True')],
  ['a Job that its time to live removed', 'Job', undefined],
  ['a Pod that succeeded', 'Pod', live({ phase: 'Succeeded' })],
  ['a custom resource with no status', 'Database', live(undefined)],
  ['a custom resource whose conditions are no list', 'Database', live({ conditions: { Ready: false } })],
])('%s is ready', (_, kind, object) => {
  expect(unreadiness(typeOf(kind), object)).toBeUndefined();
});

test.each([
  ['status from before the change', 'Deployment', live({ ...settled, observedGeneration: 1 }), /not seen yet/],
  ['no status yet', 'DaemonSet', live({}), /not seen yet/],
  ['all pods old and Ready', 'Deployment', live({ ...settled, updatedReplicas: 0 }), /0 of 2 pods updated/],
  ['an old pod left', 'Deployment', live({ ...settled, replicas: 3 }), /1 of its old pods/],
  ['one pod short', 'Deployment', live({ ...settled, availableReplicas: 1 }), /1 of 2 pods available/],
  ['OnDelete with old pods', 'StatefulSet', live({ ...settled, updatedReplicas: 0 }, onDelete), /delete the old/],
  ['OnDelete with unready pods', 'StatefulSet', live({ ...settled, readyReplicas: 1 }, onDelete), /1 of 2/],
  ['merely started', 'Job', live({ startTime: 'now' }), /not completed/],
  ['failed', 'Job', told('Failed', 'True', 'BackoffLimitExceeded'), /^failed \(BackoffLimitExceeded\)$/],
  ['failed', 'Pod', live({ phase: 'Failed' }), /failed/],
  ['pending', 'PersistentVolumeClaim', live({ phase: 'Pending' }), /not bound/],
  ['not Ready', 'Database', told('Ready', 'Unknown', 'Migrating'), /^is not Ready \(Migrating\)$/],
  ['stalled', 'Database', told('Stalled', 'True'), /is Stalled/],
  ['gone', 'Deployment', undefined, /does not exist/],
])('%s: a %s is not ready', (_, kind, object, why) => {
  expect(unreadiness(typeOf(kind), object)).toMatch(why);
});

test('kinds that are always ready are not looked at', () => {
  expect(hasReadiness({ apiVersion: 'v1', kind: 'Secret' })).toBe(false);
  expect(hasReadiness({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role' })).toBe(false);
  expect(hasReadiness(typeOf('Database'))).toBe(true);
});
