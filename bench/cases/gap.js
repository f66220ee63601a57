import { isReady } from '../../dist/sandbox/kubelets/pod-status.js';
import { median, range } from '../rig/figures.js';
import { Pool } from '../rig/pool.js';
import { onRig } from '../rig/rig.js';

export const title = 'from recovered to the next cordon, as watches on the API server see it';

const NODES = 8;

/** An evicted pod can return only to its own node, so a node has recovered at the moment that a pod turns Ready. */
async function gapsOfRollout(rig, name) {
  const { sandbox } = rig;
  const deployments = [{ name, replicas: NODES, onePerNode: true, start: '500ms' }];
  const pool = await Pool.create(sandbox, name, { nodes: NODES, deployments });
  const [ready, cordoned, gaps] = [new Set(), new Set(), []];
  let recoveredAt;
  await sandbox.watch('Pod', { namespace: name }, (pod) => {
    if (!isReady(pod) || ready.has(pod.metadata.uid)) return;
    ready.add(pod.metadata.uid);
    recoveredAt = performance.now();
  });
  await sandbox.watch('Node', { labels: `pool=${name}` }, ({ metadata, spec }) => {
    if (!spec.unschedulable || cordoned.has(metadata.name)) return;
    if (cordoned.size > 0) gaps.push((performance.now() - recoveredAt) / 1000);
    cordoned.add(metadata.name);
  });
  await rig.runPlan(name, pool.step(), NODES);
  await pool.requireUpgraded();
  return gaps;
}

export const run = onRig(async function* (rig, { pairs = 3 }) {
  const gaps = [];
  for (let round = 0; round < pairs; round++) gaps.push(...(await gapsOfRollout(rig, `gap${round}`)));
  yield {
    what: 'median',
    value: median(gaps),
    unit: 's',
    atMost: 0.5,
    detail: `${range(gaps)} s; gaps: ${gaps.length}`,
  };
});
