import { HELM_QPS } from '../../dist/adapters/helm/target.js';
import { DEFAULT_TEMPLATES } from '../../dist/sandbox/charts/chart.js';
import { median, ratio, sideBySide } from '../rig/figures.js';
import { onRig, until } from '../rig/rig.js';

export const title = 'five hops of a chart of ten Deployments, whose pods start in 0.5 s';

const CHART = 'shop';
const WORKLOADS = 10;
const [FIRST, ...HOPS] = ['1.0.0', '1.1.0', '1.2.0', '1.3.0', '1.4.0', '1.5.0'];

function templates() {
  const named = (n) => DEFAULT_TEMPLATES['deployment.yaml'].replaceAll('.Release.Name', `"part${n}"`);
  return Object.fromEntries(Array.from({ length: WORKLOADS }, (_, n) => [`part${n}.yaml`, named(n)]));
}

async function helmLoop({ sandbox }, name, flags = []) {
  for (const version of HOPS) {
    const chart = [CHART, `--repo=${sandbox.charts.url}`, `--version=${version}`];
    await sandbox.helm(['upgrade', name, ...chart, `--namespace=${name}`, '--wait', ...flags]);
  }
}

function plan(rig, name) {
  const release = { name, namespace: name, repository: rig.sandbox.charts.url, chart: CHART, version: HOPS.at(-1) };
  return rig.runPlan(name, { release }, HOPS.length);
}

async function walk(rig, name, upgrade) {
  const { sandbox } = rig;
  await sandbox.install({ name, namespace: name, chart: CHART, version: FIRST });
  await until(async () => (await sandbox.readyPods(name)).length === WORKLOADS);
  const cost = await rig.measure(name, () => upgrade(rig, name));
  const pods = await sandbox.readyPods(name);
  if (pods.filter(({ spec }) => spec.containers[0].image.endsWith(HOPS.at(-1))).length !== WORKLOADS)
    throw new Error(`Release ${name} is not available at ${HOPS.at(-1)}.`);
  return cost;
}

export const run = onRig(async function* (rig, { pairs = 3 }) {
  const { sandbox } = rig;
  await sandbox.addNodes({ count: 4 });
  sandbox.charts.publish(CHART, [FIRST, ...HOPS], { templates: templates(), values: { start: '500ms' } });
  const { ours, loop, tuned } = await sideBySide(pairs, {
    ours: (pair) => walk(rig, `ours${pair}`, plan),
    loop: (pair) => walk(rig, `loop${pair}`, helmLoop),
    tuned: (pair) => walk(rig, `tuned${pair}`, (_, name) => helmLoop(rig, name, [`--qps=${HELM_QPS}`])),
  });
  const helm = await sandbox.helm(['version', '--template={{.Version}}']);
  const [ourTimes, loopTimes, tunedTimes] = [ours, loop, tuned].map((side) => side.map(({ seconds }) => seconds));
  yield ratio(`time, against a loop of helm ${helm}`, ourTimes, loopTimes, { atMost: 1.1 });
  yield ratio(`time, against that loop with our --qps=${HELM_QPS}`, ourTimes, tunedTimes, {});
  yield { what: 'worker CPU per hop', value: median(ours.map(({ cpu }) => cpu.worker)) / HOPS.length, unit: 'ms' };
});
