// The faults of faults.js that strike the cluster itself.
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../dist/adapters/servers/ports.js';
import { nodeFacts } from './observer.js';
import { NODES, WORKERS_USER } from './plans.js';

const AWAIT_UPGRADE_MS = 30_000;
/** Longer than the plans' `timeout`. */
const PAST_TIMEOUT_MS = 24_000;

/** Mostly short, since little else can happen meanwhile. */
function duration(random) {
  return random.chance(0.15) ? PAST_TIMEOUT_MS : random.between(1000, 5000);
}

/** A real fail-closed webhook, at a loopback port where nothing listens. */
export async function breakWebhook({ world: { sandbox }, random, struck }) {
  const resource = random.pick(['jobs', 'pods/eviction', 'nodes', 'secrets', 'deployments']);
  const webhook = {
    name: 'policy.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    clientConfig: { url: `https://127.0.0.1:${await freePort()}` },
    matchConditions: [{ name: 'workers', expression: `request.userInfo.username == '${WORKERS_USER}'` }],
    rules: [{ operations: ['CREATE', 'UPDATE'], apiGroups: ['*'], apiVersions: ['v1'], resources: [resource] }],
  };
  const [apiVersion, kind] = ['admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration'];
  await sandbox.apply({ apiVersion, kind, metadata: { name: 'policy' }, webhooks: [webhook] });
  struck({ resource });
  await sleep(duration(random));
  await sandbox.delete(kind, 'policy');
  await sleep(5000);
}

export async function removeRights({ world, random, struck }) {
  await world.sandbox.delete('ClusterRoleBinding', WORKERS_USER);
  struck();
  await sleep(random.between(500, 4000));
  await world.grantRights();
  await sleep(10_000);
}

/** The next upgrade that begins terminates its machine, and a node group brings up another, perhaps too late. */
export async function deleteByUpgrade({ world, random, struck, isOver }) {
  const { sandbox } = world;
  const begun = sandbox.nodeEvents('task').length;
  const deadline = Date.now() + AWAIT_UPGRADE_MS;
  while (sandbox.nodeEvents('task').length === begun && Date.now() < deadline && !isOver()) await sleep(50);
  const name = sandbox.nodeEvents('task')[begun]?.node;
  if (!name || (await sandbox.get('Node', name)).metadata.annotations['sandbox/fault']) return;
  if (!sandbox.node(name).up) return;
  await sandbox.removeNode(name);
  struck({ node: name });
  await sleep(duration(random));
  await world.addNode(name);
}

export async function deleteNode({ world, random, boundary, struck }) {
  const name = NODES.includes(boundary?.subject) ? boundary.subject : random.pick(NODES);
  if (!world.sandbox.node(name).up) return;
  await world.sandbox.removeNode(name);
  struck({ node: name });
  await sleep(random.between(500, 2000));
  await world.addNode(name);
}

/** It counts once the node's upgrade has taken it down. The operator replaces the node when the plan has halted. */
export async function doomNode({ world, random, struck, isOver }) {
  const { sandbox, targets } = world;
  const nodes = (await sandbox.list('Node')).map(nodeFacts);
  const name = random.pick(nodes.filter((it) => NODES.includes(it.name) && it.version !== targets.kubelet))?.name;
  if (!name) return;
  const machine = sandbox.node(name);
  const doom = (fault) => sandbox.patch('Node', name, { metadata: { annotations: { 'sandbox/fault': fault } } });
  await doom('never-returns');
  while (machine.up && world.targets === targets && !isOver()) await sleep(100);
  if (machine.up) return doom(null);
  struck({ node: name });
  while (world.targets === targets && !isOver()) await sleep(100);
}

export async function cordonByHand(it) {
  const { sandbox } = it.world;
  const node = it.random.pick(await sandbox.list('Node', { labels: 'pool notin (apps,managed)' }));
  const { name } = node.metadata;
  if (node.spec.unschedulable) return;
  const change = (on, guard) => ({
    metadata: { ...guard, annotations: { 'chaos/cordoned-by-hand': on && 'true' } },
    spec: { unschedulable: on },
  });
  await sandbox.patch('Node', name, change(true, { resourceVersion: node.metadata.resourceVersion }));
  it.struck({ node: name });
  await sleep(it.random.between(4000, 8000));
  // Whoever uncordons a node in the midst of its upgrade breaks the promise themselves. Once that is verified they must
  // not wait any longer: a pod that is pinned to the node cannot recover under their cordon.
  while (!it.world.isStopped) {
    const latest = await sandbox.get('Node', name);
    if (latest?.metadata.uid !== node.metadata.uid) return;
    const guard = { resourceVersion: latest.metadata.resourceVersion };
    const { plan, isVerified } = nodeFacts(latest);
    if ((!plan || isVerified) && (await sandbox.patch('Node', name, change(null, guard)).catch(() => false))) return;
    await sleep(300);
  }
}
