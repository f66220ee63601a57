import { expect, test } from '@jest/globals';
import { DEFER, foreignHold, withHolds, withoutHold } from '../../src/rules/providers/cluster-api-holds.js';
import { areOfOtherCluster, nodeOutside } from '../../src/rules/providers/cluster-api-identity.js';
import { decide, poolNamed } from '../../src/rules/providers/cluster-api.js';
import { settledStatus } from './cluster-api-objects.js';

const [OLD, NEW, LATER] = ['v1.33.4', 'v1.34.3', 'v1.35.0'];
const SEQUENCE = 'topology.cluster.x-k8s.io/hold-upgrade-sequence';
const entry = (name, annotations?) => ({ name, class: 'worker', ...(annotations && { metadata: { annotations } }) });
const ours = (name) => entry(name, { [DEFER]: 'tidegate' });

function owner(kind, version, { status = {}, api = 'v1beta2', labels = {} } = {}) {
  const spec = { replicas: 3, ...(kind === 'MachineDeployment' ? { template: { spec: { version } } } : { version }) };
  const object = { apiVersion: `group/${api}`, kind, metadata: { name: 'it', generation: 2, labels }, spec };
  return { ...object, status: { ...settledStatus(object), ...status } };
}
const controlPlane = (version, options?) => owner('KubeadmControlPlane', version, options);
const pool = (version, options?) => owner('MachineDeployment', version, options);
const managed = (version) => pool(version, { labels: { 'topology.cluster.x-k8s.io/deployment-name': 'web' } });
const topology = (version, ...machineDeployments) => ({ topology: { version, workers: { machineDeployments } } });
const decision = (it, spec = {}, pools = []) =>
  decide({ title: 'Cluster c', cluster: { spec }, owner: it, pools }, { version: NEW });
const conditions = (change) => controlPlane(NEW).status.conditions.map((each) => ({ ...each, ...change }));

test.each([
  ['at rest below', controlPlane(OLD), 'idle'],
  ['unhealthy below, which only the upgrade heals', pool(OLD, { status: { availableReplicas: 1 } }), 'idle'],
  ['rolling below', pool(OLD, { status: { upToDateReplicas: 1 } }), 'busy'],
  ['at rest', controlPlane(NEW), 'done'],
  ['at rest in v1beta1', controlPlane(NEW, { api: 'v1beta1' }), 'done'],
  ['a pool at rest in v1beta1', pool(NEW, { api: 'v1beta1' }), 'done'],
  ['beyond', controlPlane(LATER), 'done'],
  ['rolling beyond', controlPlane(LATER, { status: { version: OLD } }), 'busy'],
  ['a stale status', pool(NEW, { status: { observedGeneration: 1 } }), 'upgrading'],
  [
    'stale conditions',
    controlPlane(NEW, { status: { conditions: conditions({ observedGeneration: 1 }) } }),
    'upgrading',
  ],
  ['still RollingOut', controlPlane(NEW, { status: { conditions: conditions({ status: 'True' }) } }), 'upgrading'],
  ['an old machine', controlPlane(NEW, { status: { version: OLD } }), 'upgrading'],
  ['an old machine in a pool', pool(NEW, { status: { versions: [{ version: OLD }, { version: NEW }] } }), 'upgrading'],
  ['a surplus machine', pool(NEW, { status: { replicas: 4, upToDateReplicas: 4 } }), 'upgrading'],
  ['an unready machine in v1beta1', controlPlane(NEW, { api: 'v1beta1', status: { readyReplicas: 2 } }), 'upgrading'],
])('without a ClusterClass: %s', (_, it, state) => {
  expect(decision(it).state).toBe(state);
});

test.each([
  ['a paused Cluster', controlPlane(OLD), { paused: true, ...topology(OLD) }, 'busy'],
  ['a version that has not reached the control plane', controlPlane(OLD), topology(NEW), 'upgrading'],
  ['a later version, which is never lowered', controlPlane(OLD), topology(LATER), 'busy'],
  ['a control plane that is done while pools are held', controlPlane(NEW), topology(NEW, ours('web')), 'done'],
  ['a pool that we hold', managed(OLD), topology(NEW, ours('web')), 'idle'],
  ['a pool at the version that we still hold', managed(NEW), topology(NEW, ours('web')), 'idle'],
  ['a pool that we hold for a later version', managed(NEW), topology(LATER, ours('web')), 'done'],
  ['a pool that nothing holds', managed(OLD), topology(NEW, entry('web')), 'upgrading'],
  ['a pool that someone else holds', managed(OLD), topology(NEW, entry('web', { [DEFER]: '' })), 'busy'],
])('with a ClusterClass: %s', (_, it, spec, state) => {
  expect(decision(it, spec).state).toBe(state);
});

test("a pool's step must have the topology's version", () => {
  expect(() => decision(managed(OLD), topology(OLD))).toThrow(`First add a controlPlane step for ${NEW}.`);
  expect(() => decision(managed(OLD), topology(LATER))).toThrow(`Set the step's version to ${LATER}.`);
});

test('a pool that is still held from the last version is named', () => {
  const { message } = decision(controlPlane(OLD), topology(OLD, ours('web')), [managed('v1.32.3')]);
  expect(message).toMatch(/1 pool \(web\) held below v1.33.4: add a nodePool step/);
});

test('a MachineDeployment outside the topology is patched itself, and one inside goes by its name there', () => {
  expect(decision(pool(OLD), topology(NEW)).spec).toEqual({ template: { spec: { version: NEW } } });
  expect(() => poolNamed([managed(OLD)], 'it', 'Cluster c')).toThrow('Name one of its own: web.');
});

test("holds cover machine pools, leave other people's, and are lifted without a trace", () => {
  const entries = [entry('a'), entry('b', { team: 'x' }), entry('c', { [DEFER]: '' })];
  const held = withHolds({ machineDeployments: entries, machinePools: [entry('m')] });
  expect(held.machinePools).toEqual([ours('m')]);
  expect(['a', 'b', 'c'].reduce(withoutHold, held.machineDeployments)).toEqual(entries);
});

test('a sequence hold reaches the entries after it', () => {
  const entries = [ours('a'), entry('b', { [SEQUENCE]: '' }), ours('c')];
  expect(['a', 'c'].map((name) => foreignHold(entries, name))).toEqual([undefined, `${SEQUENCE} on b`]);
});

test('Machines are matched to nodes by provider id, or else by name', () => {
  const labels = { 'cluster.x-k8s.io/deployment-name': 'web' };
  const machine = (name, providerID?) => ({
    metadata: { labels },
    spec: { providerID },
    status: { nodeRef: { name } },
  });
  const nodes = [{ metadata: { name: 'n1' }, spec: { providerID: 'aws:///1' } }];
  expect(areOfOtherCluster([machine('n1'), machine('gone')], nodes)).toBe(false);
  expect(areOfOtherCluster([machine('n1', 'aws:///2')], nodes)).toBe(true);
  expect(areOfOtherCluster([{}], nodes)).toBe(false);
  expect(['web', 'db'].map((name) => nodeOutside(name, [machine('n1')], nodes))).toEqual([undefined, 'n1']);
});
