import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { readdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { deployment, namespace, pdb, secret, statefulSet } from '../../src/sandbox/manifests.js';
import { serves, trackReadyPods } from '../../src/sandbox/ready-pods.js';
import { planOf } from '../plan/plans.js';
import { eventuallyPasses } from '../support/eventually.js';
import { startTemporal } from '../support/temporal.js';
import { runCli } from '../support/tidegate.js';
import { isReady, NODES, programs, startCluster } from './cluster.js';
import { read } from './host-state.js';

const SUC_PLAN = fileURLToPath(new URL('suc-plan.yaml', import.meta.url));
const REBOOT_EXAMPLE = fileURLToPath(new URL('../../examples/reboot-required.yaml', import.meta.url));
const LICENCE = 'correct-horse-battery-staple';
const NAMES = NODES.map(({ name }) => name);
const [FROM, TO] = [programs.from.version, programs.to.version];

let cluster: Awaited<ReturnType<typeof startCluster>>;
let env: Record<string, string>;
const undo: (() => unknown)[] = [];

/** Prints the nodes' logs if the work fails. */
function explained(work: () => Promise<void>) {
  return () =>
    work().catch((error) => {
      process.stderr.write(cluster?.logs() ?? '');
      throw error;
    });
}

function server(args: string[], probe: object) {
  const container = {
    name: 'server',
    image: 'localhost/server:1',
    args,
    env: [{ name: 'ADDRESS', valueFrom: { fieldRef: { fieldPath: 'status.hostIP' } } }],
    readinessProbe: { ...probe, periodSeconds: 1, timeoutSeconds: 30 },
  };
  return { hostNetwork: true, containers: [container] };
}

async function readyPods(app: string) {
  return (await cluster.api.list('Pod', { labels: `app=${app}` })).filter(serves);
}

beforeAll(
  explained(async () => {
    expect(Object.keys(networkInterfaces())).toEqual(['lo']);
    const [started, temporal] = await Promise.all([startCluster(), startTemporal()]);
    cluster = started;
    env = { ...temporal.env, KUBECONFIG: cluster.kubeconfig, TIDEGATE_HOME: join(cluster.folder, 'home') };
    const worker = runCli(['worker'], env);
    undo.push(
      () => worker.kill('SIGKILL'),
      () => worker,
      temporal.stop,
      cluster.stop,
    );
    await cluster.untilReady();
    await cluster.api.apply(
      namespace('system-upgrade'),
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'system-upgrade', namespace: 'system-upgrade' } },
      secret({ name: 'licence', namespace: 'system-upgrade', data: { key: LICENCE } }),
      // No budget protects it, and an evicted member has to wait for its own node.
      statefulSet({ name: 'db', onePerNode: true, podSpec: server(['$(ADDRESS):80'], { httpGet: { port: 80 } }) }),
      deployment({ name: 'web', replicas: 3, podSpec: server([], { exec: { command: ['test', '-e', '/ready'] } }) }),
      pdb({ name: 'web', maxUnavailable: 1 }),
    );
    for (const app of ['db', 'web']) await eventuallyPasses(async () => expect(await readyPods(app)).toHaveLength(3));
  }),
);

afterAll(async () => {
  for (const step of undo) await step();
});

async function importedPlan() {
  const { stdout, stderr } = await runCli(['import', SUC_PLAN, '-o', 'json']);
  expect(stderr).toBe('');
  const plan = JSON.parse(stdout);
  plan.spec.health = { stableFor: '1s', timeout: '2m' };
  return plan;
}

async function run(plan) {
  const file = join(cluster.folder, `${plan.metadata.name}.yaml`);
  writeFileSync(file, JSON.stringify(plan));
  const result = await runCli(['run', file], env, { all: true, timeout: 400_000 });
  process.stderr.write(`$ tidegate run ${plan.metadata.name}.yaml\n${result.all}\n\n`);
  return result;
}

/** Records each change of a cordon or a version, in the API server's order. */
async function trackNodes() {
  const changes: string[] = [];
  const known = new Map();
  await cluster.api.watch('Node', {}, ({ metadata: { name }, spec, status }) => {
    const now = [spec.unschedulable ? 'cordoned' : 'uncordoned', status.nodeInfo.kubeletVersion];
    const before = known.get(name) ?? now;
    changes.push(...now.filter((fact) => !before.includes(fact)).map((fact) => `${name} ${fact}`));
    known.set(name, now);
  });
  return changes;
}

/** Asks the database's members themselves, until the work ends, and returns the fewest that answered. */
async function fewestAnswering(work: Promise<unknown>) {
  const answers = async ({ address }) => (await (await fetch(`http://${address}`)).text()) !== '';
  let fewest = Infinity;
  do {
    const answered = await Promise.all(NODES.map((node) => answers(node).catch(() => false)));
    fewest = Math.min(fewest, answered.filter(Boolean).length);
  } while (await Promise.race([work.then(() => false), sleep(200, true)]));
  return fewest;
}

function processes() {
  const pids = readdirSync('/proc').filter((entry) => /^\d+$/.test(entry));
  return pids.map((pid) => ({ pid, name: read(`/proc/${pid}/comm`), memory: memoryCgroupOf(pid) }));
}

function kubeletBinaries() {
  const kubelets = processes().filter(({ name }) => name === 'kubelet');
  return kubelets.map(({ pid }) => readlinkSync(`/proc/${pid}/exe`));
}

function memoryCgroupOf(pid: string) {
  return /:memory:(.*)/.exec(read(`/proc/${pid}/cgroup`))?.[1];
}

test(
  "an imported Plan's privileged Job takes three kubelets from 1.33 to 1.34, one at a time, under load",
  explained(async () => {
    const { api } = cluster;
    const versions = async () => (await api.list('Node')).map(({ status }) => status.nodeInfo.kubeletVersion);
    expect(await versions()).toEqual([FROM, FROM, FROM]);
    const changes = await trackNodes();
    const db = await trackReadyPods(api, 'default', 'app=db');
    const web = await trackReadyPods(api, 'default', 'app=web');

    const running = run(await importedPlan());
    const answering = await fewestAnswering(running);
    expect((await running).exitCode).toBe(0);

    expect(await versions()).toEqual([TO, TO, TO]);
    await eventuallyPasses(() => expect(kubeletBinaries()).toEqual(NAMES.map(() => `/opt/releases/${TO}/kubelet`)));
    const order = [...new Set(changes.map((change) => change.split(' ')[0]))];
    expect(order.toSorted()).toEqual(NAMES);
    expect(changes).toEqual(order.flatMap((name) => [`${name} cordoned`, `${name} ${TO}`, `${name} uncordoned`]));

    expect({ answering, db: db.lowest, web: web.lowest }).toEqual({ answering: 2, db: 2, web: 2 });
    for (const app of ['db', 'web']) expect(await readyPods(app)).toHaveLength(3);

    for (const node of await api.list('Node')) {
      const { name, labels, annotations } = node.metadata;
      expect([isReady(node), node.spec.unschedulable, node.spec.taints]).toEqual([true, undefined, undefined]);
      expect(Object.keys(annotations).filter((key) => /claim|autoscaler|karpenter/.test(key))).toEqual([]);
      expect(labels['example.com/kubelet']).toBe(TO);

      const pods = await api.list('Pod', { namespace: 'system-upgrade', fields: `spec.nodeName=${name}` });
      expect(pods.map(({ status }) => status.phase)).toEqual(['Succeeded']);
      const done = 'plan.upgrade.cattle.io/kubelets';
      expect(labels[done]).toMatch(/^[\da-f]{56}$/);
      expect(pods[0].metadata.labels[done]).toBe(labels[done]);
      const log = await api.transport.text(
        'GET',
        `/api/v1/namespaces/system-upgrade/pods/${pods[0].metadata.name}/log`,
      );
      expect(log).toBe(`licence: ${LICENCE}\nkubelets: ${name} goes to ${TO}\n`);
    }
  }),
);

test(
  "the example's `when` finds the one node that has /var/run/reboot-required",
  explained(async () => {
    const example = parse(read(REBOOT_EXAMPLE)).spec.steps[0].nodes;
    const image = 'localhost/server:1';
    const onHost = (script: string) => ({ image, command: ['chroot', '/host', 'sh', '-ec', script] });
    const flag = onHost('mkdir -p /var/run; : > /var/run/reboot-required');
    const when = { job: { ...example.when.job, image } };
    const steps = [
      {
        name: 'flag',
        nodes: { selector: `kubernetes.io/hostname=${NAMES[1]}`, drain: 'none', job: flag, verify: 'ready' },
      },
      {
        name: 'due',
        nodes: { when, drain: 'cordon-only', job: onHost('rm /var/run/reboot-required'), verify: 'ready' },
      },
    ];
    const changes = await trackNodes();
    const { exitCode } = await run(planOf('reboots', { health: { stableFor: '1s' }, steps }));
    expect([exitCode, changes]).toEqual([0, [`${NAMES[1]} cordoned`, `${NAMES[1]} uncordoned`]]);
  }),
);

test(
  "a Job denied its privilege halts the run with its container's last lines, and the Secret is hidden",
  explained(async () => {
    const plan = await importedPlan();
    const { job } = plan.spec.steps[0].nodes;
    const unprivileged = {
      ...job,
      image: `${job.image}:${TO}`,
      securityContext: { privileged: false },
      backoffLimit: 0,
    };
    plan.metadata.name = 'unprivileged';
    plan.spec.steps = [{ name: 'all', nodes: { drain: 'cordon-only', verify: 'ready', job: unprivileged } }];

    const { exitCode, all } = await run(plan);
    expect(all).toMatch(/exited with code 1.*licence: .*broken promise: privilege/s);
    expect(all).not.toContain(LICENCE);
    expect(exitCode).toBe(1);
    expect((await cluster.api.list('Node')).filter(({ spec }) => spec.unschedulable)).toHaveLength(1);
  }),
);

test('kubelets, runtimes and containers all stay in the memory cgroup that the test was started in', () => {
  const live = processes().filter(({ memory, pid }) => memory && read(`/proc/${pid}/cmdline`) !== '');
  expect(live.map(({ name }) => name)).toEqual(expect.arrayContaining(['kubelet', 'containerd', 'httpd']));
  expect(live.filter(({ memory }) => memory !== memoryCgroupOf('self'))).toEqual([]);
});
