import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { HELM_QPS } from '../../dist/adapters/helm/target.js';
import { DEFAULT_TEMPLATES } from '../../dist/sandbox/charts/chart.js';
import { median, ratio, sideBySide, sum } from '../rig/figures.js';
import { onRig } from '../rig/rig.js';
import { serveFolder } from '../walk/repository.js';

export const title = 'the hops of a release, against a loop of `helm upgrade --wait` with the same rate limit';

const WORKLOADS = 10;
const VERSIONS = ['1.0.0', '1.1.0', '1.2.0', '1.3.0', '1.4.0', '1.5.0'];
const QPS = `--qps=${HELM_QPS}`;

/** Ten Deployments, whose pods start in 0.5 s. */
function ownChart({ charts }) {
  const named = (n) => DEFAULT_TEMPLATES['deployment.yaml'].replaceAll('.Release.Name', `"part${n}"`);
  const templates = Object.fromEntries(Array.from({ length: WORKLOADS }, (_, n) => [`part${n}.yaml`, named(n)]));
  charts.publish('shop', VERSIONS, { templates, values: { start: '500ms' } });
  return { repository: charts.url, chart: 'shop', versions: VERSIONS, installFlags: [] };
}

async function packagedChart(sandbox, folder) {
  const { url, charts, close } = await serveFolder(folder, sandbox.env);
  const [[chart, entries], ...others] = charts;
  if (others.length > 0 || entries.length < 2) {
    close();
    throw new Error(`${folder} must hold two or more versions of one chart, and no other chart`);
  }
  const values = join(folder, `${chart}.values.yaml`);
  const installFlags = existsSync(values) ? [`--values=${values}`] : [];
  return { repository: url, chart, versions: entries.map(({ version }) => version), installFlags, close };
}

function helmTo(sandbox, { repository, chart }, verb, name, version, flags = []) {
  const source = [chart, `--repo=${repository}`, `--version=${version}`];
  return sandbox.helm([verb, name, ...source, `--namespace=${name}`, '--wait', QPS, ...flags]);
}

async function helmLoop({ sandbox }, subject, name) {
  for (const version of subject.versions.slice(1)) await helmTo(sandbox, subject, 'upgrade', name, version);
}

/** Returns the milliseconds in which no helm ran: before the first hop, and between one and the next. */
async function plan(rig, { repository, chart, versions }, name) {
  const release = { name, namespace: name, repository, chart, version: versions.at(-1), path: 'every-version' };
  const began = Date.now();
  await rig.runPlan(name, { release }, versions.length - 1);
  const runs = helmRuns(rig).filter(({ start }) => start > began);
  const gaps = runs.slice(1).map(({ start }, n) => start - runs[n].end);
  return { before: runs[0].start - began, between: gaps.length > 0 ? sum(gaps) / gaps.length : 0 };
}

/** By the files that helm's supervisors have written. */
function helmRuns({ env }) {
  const folder = join(env.TIDEGATE_HOME, 'processes');
  const writtenAt = (record, file) => statSync(join(folder, record, file)).mtimeMs;
  return readdirSync(folder)
    .map((record) => ({ start: writtenAt(record, 'claim.json'), end: writtenAt(record, 'exit.json') }))
    .sort((a, b) => a.start - b.start);
}

/** The sandbox has no provisioner, and a volume that has been claimed once is not bound again. */
function addVolumes(sandbox, name) {
  const spec = { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Ti' }, hostPath: { path: '/data' } };
  const volume = (_, n) => ({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: `${name}-${n}` }, spec });
  return sandbox.apply(Array.from({ length: 12 }, volume));
}

/** Each walk has the cluster to itself: it installs its release, and removes it afterwards. */
async function walk(rig, subject, name, upgrade) {
  const { sandbox } = rig;
  const { versions, installFlags } = subject;
  await addVolumes(sandbox, name);
  await helmTo(sandbox, subject, 'install', name, versions[0], ['--create-namespace', ...installFlags]);
  let idle;
  const cost = await rig.measure(name, async () => (idle = await upgrade(rig, subject, name)));
  const helm = (...args) => sandbox.helm([...args, name, `--namespace=${name}`, QPS]);
  const { version, revision, status } = JSON.parse(await helm('get', 'metadata', '--output=json'));
  if (version !== versions.at(-1) || revision !== versions.length || status !== 'deployed')
    throw new Error(`Release ${name} ended ${status} at ${version}, in revision ${revision}.`);
  await helm('uninstall', '--wait', '--cascade=foreground');
  return { ...cost, ...idle };
}

export const run = onRig(async function* (rig, { pairs = 3, charts }) {
  const { sandbox } = rig;
  await sandbox.addNodes({ count: 4 });
  const subject = charts ? await packagedChart(sandbox, charts) : ownChart(sandbox);
  const { ours, loop } = await sideBySide(pairs, {
    ours: (pair) => walk(rig, subject, `ours${pair}`, plan),
    loop: (pair) => walk(rig, subject, `loop${pair}`, helmLoop),
  }).finally(subject.close);
  const helm = await sandbox.helm(['version', '--template={{.Version}}']);
  const [ourTimes, loopTimes] = [ours, loop].map((side) => side.map(({ seconds }) => seconds));
  const hops = subject.versions.length - 1;
  yield ratio(`${hops} hops of ${subject.chart}, against helm ${helm}`, ourTimes, loopTimes, { atMost: 1.05 });
  yield { what: 'before the first helm', value: median(ours.map(({ before }) => before)), unit: 'ms' };
  yield { what: 'from one helm to the next', value: median(ours.map(({ between }) => between)), unit: 'ms' };
  yield { what: 'worker CPU per hop', value: median(ours.map(({ cpu }) => cpu.worker)) / hops, unit: 'ms' };
});
