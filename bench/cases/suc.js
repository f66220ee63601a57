// Both sides get the same Plan: system-upgrade-controller as it is, and Tidegate through `tidegate import`.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ManagedProcess } from '../../dist/adapters/servers/managed-process.js';
import { ratio, sideBySide } from '../rig/figures.js';
import { UPGRADE_IMAGE } from '../rig/pool.js';
import { onRig, until } from '../rig/rig.js';
import { NODES, rollOut, title as workload } from './drain.js';

export const title = `against system-upgrade-controller: ${workload}`;

const NAMESPACE = 'default';
const KUBECTL_IMAGE = 'kubectl:sandbox';

function planFor({ name, sandbox }) {
  const spec = {
    concurrency: 1,
    version: sandbox.versions.server,
    nodeSelector: { matchLabels: { pool: name } },
    serviceAccountName: 'default',
    drain: {},
    upgrade: { image: UPGRADE_IMAGE },
  };
  return { apiVersion: 'upgrade.cattle.io/v1', kind: 'Plan', metadata: { name, namespace: NAMESPACE }, spec };
}

/** The controller drains in a container of its Job, so the sandbox runs the real kubectl for that. It opens no port. */
async function startController({ sandbox }, program) {
  sandbox.provideImage(KUBECTL_IMAGE, async ({ args }) => ({ exitCode: 0, log: await sandbox.kubectl(args) }));
  const args = ['--kubeconfig', sandbox.kubeconfig, '--name', 'bench', '--namespace', NAMESPACE];
  const controller = new ManagedProcess(program, args, {
    logFile: join(sandbox.folder, 'system-upgrade-controller.log'),
    cwd: sandbox.folder,
    env: { SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE: KUBECTL_IMAGE },
  });
  await controller.until(async () => (await sandbox.list('Event')).some(({ reason }) => reason === 'Started'));
  return controller;
}

async function byController(controller, pool) {
  const { sandbox, name } = pool;
  await sandbox.apply(planFor(pool));
  await until(async () => {
    controller.assertRunning();
    return (await sandbox.list('Node', { labels: `plan.upgrade.cattle.io/${name},pool=${name}` })).length === NODES;
  });
}

async function byTidegate(rig, pool) {
  const file = join(rig.sandbox.folder, `${pool.name}.json`);
  await writeFile(file, JSON.stringify(planFor(pool)));
  const { spec } = JSON.parse((await rig.cli(['import', file, '--output', 'json'])).stdout);
  await rig.runPlan(pool.name, spec.steps[0], NODES);
}

const compare = onRig(async function* (rig, { pairs = 3, suc: program }) {
  const controller = await startController(rig, program);
  try {
    const { ours, theirs } = await sideBySide(pairs, {
      ours: (pair) => rollOut(rig, `ours${pair}`, (pool) => byTidegate(rig, pool)),
      theirs: (pair) => rollOut(rig, `theirs${pair}`, (pool) => byController(controller, pool)),
    });
    const [ourTimes, theirTimes] = [ours, theirs].map((side) => side.map(({ seconds }) => seconds));
    yield ratio('time, against system-upgrade-controller', ourTimes, theirTimes, { atMost: 0.25 });
  } finally {
    await controller.stop();
  }
});

export async function* run(options) {
  if (options.suc) yield* compare(options);
  else console.error("  Not run: give the path of system-upgrade-controller's program with --suc.");
}
