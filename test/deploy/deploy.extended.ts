import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { join, resolve } from 'node:path';
import { freePort } from '../../src/adapters/servers/ports.js';
import { loadPlanFile } from '../../src/plan/file.js';
import { releaseWorkflowId } from '../../src/protocol/steps/release.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { startPrometheus } from '../support/prometheus.js';
import { deployment, isolate, isReady, untilReady } from '../support/sandbox.js';
import { useStack } from '../support/tidegate.js';
import { doctor, installChart, rightsLacking } from './chart.js';
import { makeAuthority, startTlsFront } from './tls-front.js';

const API_KEY = 'marker-api-key';
const stack = useStack({ worker: false });
let prometheus, mutual, keyed, ports;

beforeAll(async () => {
  // They are bound much later, so they lie below the range from which other tests draw theirs.
  const first = await freePort(10_000 + 2 * (process.pid % 2000));
  ports = [first, await freePort(first + 1)];
  prometheus = await startPrometheus(stack.home, {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [resolve('deploy/alerts.yaml')],
    scrape_configs: [{ job_name: 'workers', static_configs: [{ targets: ports.map((port) => `127.0.0.1:${port}`) }] }],
  });
  const files = await makeAuthority(stack.home);
  mutual = await startTlsFront(stack.temporal.address, files);
  keyed = await startTlsFront(stack.temporal.address, files, API_KEY);
});
afterAll(() => Promise.all([prometheus, mutual, keyed].map((server) => server?.stop())));

const statusAt = async (port, path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
const untilValues = (query, values) =>
  eventuallyPasses(async () => expect([query, await prometheus.values(query)]).toEqual([query, values]), {
    intervalMs: 300,
  });

test.concurrent(
  "nodes roll under the chart's ServiceAccount over mTLS, and Prometheus sees the plans through any worker",
  async () => {
    const { sandbox } = stack;
    const { namespace, nodes, nodeSelector, selector } = await isolate(sandbox, 'fleet', { count: 2 });
    await sandbox.apply(deployment({ name: 'web', namespace, nodeSelector, replicas: 2 }));
    const chatops = { enabled: true, secret: 'chat', nodeSelector, replicas: 1 };
    const KUBECONFIG = await installChart(stack, 'ops', { worker: { nodeSelector }, chatops });
    const [pod] = await untilReady(
      sandbox,
      'ops',
      2,
      'app.kubernetes.io/name=tidegate,app.kubernetes.io/component=worker',
    );
    const [chat] = await untilReady(sandbox, 'ops', 1, 'app.kubernetes.io/component=chatops');
    expect([pod.spec.serviceAccountName, chat.spec.automountServiceAccountToken]).toEqual(['tidegate', false]);

    // The pod's own command line, but for its address.
    const flags = pod.spec.containers[0].args.slice(1).filter((flag) => !flag.startsWith('--listen'));
    const startWorker = (front, port) =>
      stack.startWorker({
        allowCommands: false,
        env: { ...front.env, KUBECONFIG },
        args: [...flags, '--listen', `${port}`],
      });
    const first = await startWorker(mutual, ports[0]);
    expect(await Promise.all(['/healthz', '/readyz', '/'].map((path) => statusAt(ports[0], path)))).toEqual([
      200, 200, 404,
    ]);
    expect(await doctor(stack, [], { ...mutual.env, KUBECONFIG })).toEqual({
      exitCode: 0,
      amiss: [
        expect.stringMatching(/^warning rbac: may not keep Helm's records in every namespace: it lacks get secrets/),
      ],
    });

    const step = (nodes) => ({ name: 'all', nodes: { selector, version: sandbox.versions.server, ...nodes } });
    const steps = [step({ job: { image: 'sandbox/upgrade' } })];
    const run = await stack.cli(['run', await stack.planFile('fleet', { steps })], mutual.env);
    expect(run).toMatchObject({ exitCode: 0 });
    for (const name of nodes) {
      const { spec, status } = await sandbox.get('Node', name);
      expect([status.nodeInfo.kubeletVersion, spec.unschedulable]).toEqual([sandbox.versions.server, undefined]);
    }
    await eventuallyPasses(async () =>
      expect(await sandbox.list('Event', { fields: 'reason=UpgradeDone' })).toHaveLength(2),
    );
    const logged = stack.log
      .split('\n')
      .filter((line) => line.includes('"node/fleet-1"'))
      .map((line) => JSON.parse(line));
    expect(logged.map(({ plan, message, stage, result }) => `${plan} ${message} ${stage ?? result}`)).toEqual(
      expect.arrayContaining([
        'fleet stage cordon',
        'fleet stage upgrade',
        'fleet stage uncordon',
        'fleet unit-ended done',
      ]),
    );

    const opens = new Date(Date.now() + 3 * 3_600_000).setUTCMinutes(0, 0, 0);
    const windows = [{ cron: `0 ${new Date(opens).getUTCHours()} * * *`, duration: '1h' }];
    await stack.start('asleep', {
      windows,
      steps: [step({ version: undefined, job: { image: 'sandbox/noop' }, verify: 'ready' })],
    });
    await stack.start('broken', { steps: [step({ job: { image: 'sandbox/upgrade', namespace: 'nowhere' } })] });
    await stack.untilReason('asleep', 'window');
    await stack.tidegate.control('asleep', 'suspend', { by: 'marker-author', message: 'marker "message"\n' });
    await untilValues('tidegate_units_ended_total{plan="fleet",result="done"}', [2]);
    await untilValues('sum(tidegate_stage_duration_seconds_sum{plan="fleet"}) > bool 0', [1]);

    // This one has seen none of it happen, as after a restart.
    await startWorker(keyed, ports[1]);
    await untilValues('tidegate_plan_units{plan="fleet",state="done"}', [2, 2]);
    await untilValues('tidegate_plan_units{plan="asleep",state="left"}', [2, 2]);
    await untilValues('tidegate_plan_phase{plan="asleep",phase="Suspended"}', [1, 1]);
    await untilValues('tidegate_plan_reason_age_seconds{plan="asleep",kind="suspension"} > bool 0', [1, 1]);
    await untilValues('tidegate_plan_next_window_timestamp_seconds', [opens / 1000, opens / 1000]);
    await untilValues('ALERTS{alertname="TidegatePlanHalted",plan="broken"}', [1]);
    expect(await (await fetch(`http://127.0.0.1:${ports[1]}/metrics`)).text()).not.toMatch(/marker|plan="shop"/);

    expect((await first.kill('SIGTERM')).exitCode).toBe(0);
    const resumed = await stack.cli(['resume', 'asleep', '-o', 'json'], keyed.env);
    expect(JSON.parse(resumed.stdout)).toMatchObject({ outcome: 'accepted' });
    await untilValues('tidegate_plan_phase{plan="asleep",phase="Waiting"}', [1]);
    expect(stack.log).not.toContain(API_KEY);
  },
);

test.concurrent(
  "on SIGTERM a worker sees its helm through, with no more rights than its release's namespace",
  async () => {
    const { sandbox } = stack;
    const { namespace, nodeSelector } = await isolate(sandbox, 'shop');
    sandbox.charts.publish('shop', '1.0.0');
    sandbox.charts.publish('shop', '1.0.1', { values: { ready: false } });
    await sandbox.install({ name: 'shop', namespace, version: '1.0.0', values: { nodeSelector } });
    const rbac = { nodes: { enabled: false }, releases: { namespaces: [namespace] } };
    const env = { KUBECONFIG: await installChart(stack, 'apps', { worker: { replicas: 0 }, rbac }) };

    // The plan is the one that `init` writes, with the repository filled in.
    const file = join(stack.home, 'starter.yaml');
    expect(await stack.cli(['init', file, '--name', 'shop'])).toMatchObject({ exitCode: 0 });
    const { document } = await loadPlanFile(file);
    const { release } = document.spec.steps.find(({ name }) => name === 'shop');
    expect(release).toMatchObject({ namespace, chart: 'shop', version: '1.0.*' });
    const steps = [{ name: 'shop', release: { ...release, repository: sandbox.charts.url } }];
    const { exitCode, amiss } = await doctor(stack, [file, '--task-queue', 'apps'], env);
    expect(exitCode).toBe(1);
    expect(amiss).toContain(
      'failed workers: no worker is polling task queue apps. Start one: tidegate worker --task-queue apps',
    );
    expect(amiss).toContainEqual(
      expect.stringMatching(/may not upgrade nodes: it lacks patch nodes, .*rbac.nodes.enabled/),
    );
    expect(amiss.join()).not.toContain('records in shop');

    const port = await freePort();
    const worker = await stack.startWorker({ taskQueue: 'apps', env, args: ['--listen', `${port}`] });
    await stack.start('shop', { steps }, { taskQueue: 'apps' });
    await stack.untilStage('shop', 'upgrade');
    const held = await eventually(async () => {
      const pods = await sandbox.list('Pod', { namespace });
      return pods.find((pod) => pod.spec.containers[0].image.endsWith('1.0.1') && !isReady(pod));
    });

    const stoppedAt = Date.now();
    const exit = worker.kill('SIGTERM');
    const cluster = (await sandbox.get('Namespace', 'kube-system')).metadata.uid;
    const unit = stack.tidegate.temporal.workflow.getHandle(releaseWorkflowId(cluster, release));
    // It goes on heartbeating, so that no other worker takes the hop from it.
    await eventually(
      async () => {
        const [{ lastHeartbeatTime }] = (await unit.describe()).raw.pendingActivities;
        return Number(lastHeartbeatTime.seconds) * 1000 > stoppedAt + 2000;
      },
      { timeoutMs: 30_000 },
    );
    expect([await statusAt(port, '/healthz'), await statusAt(port, '/readyz')]).toEqual([200, 503]);
    await sandbox.setPodReady(`${namespace}/${held.metadata.name}`, true);
    expect((await exit).exitCode).toBe(0);
    const revisions = async () =>
      (await sandbox.list('Secret', { namespace, labels: 'owner=helm' })).map(({ metadata }) => metadata.labels.status);
    expect(await revisions()).toEqual(['superseded', 'deployed']);

    await stack.startWorker({ taskQueue: 'apps', env: { ...env, TIDEGATE_HOME: join(stack.home, 'elsewhere') } });
    await stack.untilPhase('shop', 'Succeeded');
    expect(await revisions()).toEqual(['superseded', 'deployed']);
  },
);

test.concurrent('a wrong API key, or no client certificate, is refused in one line with its remedy', async () => {
  expect(await stack.cli(['worker'], { ...keyed.env, TEMPORAL_API_KEY: 'wrong' })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/^Temporal at \S+ refused us: bad key. Check TEMPORAL_API_KEY[^\n]*$/),
  });
  const anonymous = { ...mutual.env, TEMPORAL_TLS_CLIENT_CERT_PATH: '', TEMPORAL_TLS_CLIENT_KEY_PATH: '' };
  expect(await stack.cli(['status'], anonymous)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/^Temporal at [^\n]*TLS settings.$/),
  });
});

test.concurrent(
  "doctor names the chart's values that control planes and Karpenter need, and they suffice",
  async () => {
    const steps = [
      { name: 'backup', run: { job: { image: 'backup' } } },
      { name: 'control-plane', controlPlane: { version: '1.34', command: ['true'] } },
      { name: 'workers', nodes: { version: '1.34', replace: 'karpenter' } },
    ];
    const file = await stack.planFile('managed', { steps });
    async function lacking(namespace: string, rbac: object) {
      const KUBECONFIG = await installChart(stack, namespace, { worker: { replicas: 0 }, rbac });
      return rightsLacking(stack, file, { KUBECONFIG });
    }
    expect(await lacking('plain', {})).toEqual([
      expect.stringMatching(/^warning .*rbac.controlPlane.readReleases: true/),
      expect.stringMatching(/^failed .*delete nodeclaims.karpenter.sh.*rbac.karpenter: true/),
    ]);
    expect(await lacking('granted', { karpenter: true, controlPlane: { readReleases: true } })).toEqual([]);
  },
);
