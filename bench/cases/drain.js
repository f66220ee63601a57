import { job, pdb } from '../../dist/sandbox/manifests.js';
import { median, ratio, sideBySide } from '../rig/figures.js';
import { Pool, UPGRADE_IMAGE } from '../rig/pool.js';
import { onRig } from '../rig/rig.js';

export const title = '4 nodes; 32 pods that start in 0.5 s, 16 of them under a budget of maxUnavailable 1';

export const NODES = 4;
const DEPLOYMENTS = ['guarded', 'free'].map((name) => ({ name, replicas: 16, start: '500ms' }));

async function kubectlLoop({ sandbox, name: namespace, nodes }) {
  const image = `${UPGRADE_IMAGE}:${sandbox.versions.server}`;
  for (const node of nodes) {
    await sandbox.kubectl(['drain', node, '--ignore-daemonsets', '--delete-emptydir-data']);
    const manifest = job({ name: node, namespace, image, podSpec: { nodeName: node } });
    await sandbox.kubectl(['create', '--validate=false', '--filename=-'], JSON.stringify(manifest));
    await sandbox.kubectl(['wait', '--for=condition=complete', `job/${node}`, `--namespace=${namespace}`]);
    await sandbox.kubectl(['uncordon', node]);
  }
}

export async function rollOut(rig, name, upgrade) {
  const { sandbox } = rig;
  const pool = await Pool.create(sandbox, name, { nodes: NODES, deployments: DEPLOYMENTS });
  await sandbox.apply(pdb({ name: 'guarded', namespace: name, maxUnavailable: 1 }));
  const cost = await rig.measure(name, () => upgrade(pool));
  await pool.requireUpgraded();
  await pool.untilAvailable();
  return cost;
}

export const run = onRig(async function* (rig, { pairs = 3 }) {
  const { ours, loop } = await sideBySide(pairs, {
    ours: (pair) => rollOut(rig, `ours${pair}`, (pool) => rig.runPlan(pool.name, pool.step(), NODES)),
    loop: (pair) => rollOut(rig, `loop${pair}`, kubectlLoop),
  });
  const [ourTimes, loopTimes] = [ours, loop].map((side) => side.map(({ seconds }) => seconds));
  yield ratio('time, against a kubectl loop', ourTimes, loopTimes, { atMost: 0.2 });
  yield { what: 'worker CPU per node', value: median(ours.map(({ cpu }) => cpu.worker)) / NODES, unit: 'ms' };
  yield { what: 'API requests per node', value: median(ours.map(({ requests }) => requests)) / NODES };
});
