import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { hasEnded } from '../../dist/protocol/status.js';
import { Rig, until } from '../rig/rig.js';

const VOLUMES = 12;
const MAX_ROUNDS = 5;

/** Walks one chart on a cluster of its own. */
export async function walkChart(repository, chart) {
  const rig = await Rig.start({ flags: ['--allow-commands'] });
  try {
    await furnish(rig.sandbox);
    const from = await installOldest(rig.sandbox, repository, chart);
    const { release: given = {}, ...keys } = await stepFileOf(repository, chart);
    const route = { path: given.path ?? 'every-minor', acceptMissingMinors: true, timeout: '2m' };
    const release = { name: chart, namespace: chart, repository: repository.url, chart, version: '*', ...route };
    const step = { name: chart, ...keys, release };

    // First as someone would write it who knows nothing of the chart, then with what the preview has asked for.
    const first = await preview(rig, step);
    let last = first;
    const named = new Set(messagesOf(first.blockers));
    Object.assign(release, given);
    for (let round = 0; round < MAX_ROUNDS && (round === 0 || last.blockers.length > 0); round++) {
      if (round > 0) for (const blocker of last.blockers) fix(release, blocker);
      last = await preview(rig, step);
      for (const { message } of last.blockers) named.add(message);
    }
    const halts = last.blockers.length > 0 ? [] : await run(rig, step);
    const { version: to, revision } = JSON.parse(
      await helm(rig.sandbox, chart, 'get', 'metadata', chart, '--output=json'),
    );
    const [warnings, unfixed] = [first.warnings, last.blockers].map(messagesOf);
    return { from, to, hops: revision - 1, blockers: [...named], warnings, halts, unfixed };
  } finally {
    await rig.stop();
  }
}

/** Nodes, and volumes for claims to bind to, since the sandbox has no provisioner. */
async function furnish(sandbox) {
  await sandbox.addNodes({ count: 3, version: sandbox.versions.server });
  const spec = { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Ti' }, hostPath: { path: '/data' } };
  const volume = (_, n) => ({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: `volume-${n}` }, spec });
  await sandbox.apply(Array.from({ length: VOLUMES }, volume));
}

/** The oldest versions of many charts use APIs that the sandbox's Kubernetes no longer has. */
async function installOldest(sandbox, { folder, charts }, chart) {
  const values = join(folder, `${chart}.values.yaml`);
  const flags = ['--create-namespace', '--timeout=2m', ...(existsSync(values) ? [`--values=${values}`] : [])];
  let failure;
  for (const { version, file } of charts.get(chart)) {
    failure = await helm(sandbox, chart, 'install', chart, file, ...flags).then(
      () => undefined,
      (error) => error,
    );
    if (!failure) return version;
    await helm(sandbox, chart, 'uninstall', chart, '--no-hooks', '--ignore-not-found');
  }
  throw failure;
}

async function stepFileOf({ folder }, chart) {
  const file = join(folder, `${chart}.step.yaml`);
  return existsSync(file) ? parse(await readFile(file, 'utf8')) : {};
}

async function preview(rig, step) {
  const file = join(rig.env.TIDEGATE_HOME, 'plan.json');
  const plan = { apiVersion: 'tidegate/v1', kind: 'UpgradePlan', metadata: { name: 'walk' }, spec: { steps: [step] } };
  await writeFile(file, JSON.stringify(plan));
  const { stdout } = await rig.cli(['preview', file, '--output=json']).catch((error) => error);
  const found = JSON.parse(stdout);
  if (found.error) throw new Error(found.error);
  return found;
}

/** Does what a blocker says, where that is a key of the plan. `accept` is only for data, of which the sandbox has none. */
function fix(release, { kind, message }) {
  const add = (key, pattern) =>
    (release[key] = [...(release[key] ?? []), ...(pattern.exec(message)?.[1].split(', ') ?? [])]);
  if (message.includes('set `crds: apply`')) release.crds = 'apply';
  if (kind === 'conflict') release.forceConflicts = true;
  if (message.includes('recreate: [')) add('recreate', /recreate: \[(.*?)\]/);
  if (kind === 'data-loss') add('accept', /accept: \[(.*?)\]/);
  for (const key of message.includes('both `recreate` and `accept`') ? ['recreate', 'accept'] : [])
    add(key, /as (crd\/[^,]+)/);
}

/** The message of the halt, if there is one. */
async function run(rig, step) {
  await rig.startPlan('walk', { health: { stableFor: '0s', timeout: '2m' }, steps: [step] });
  let status;
  await until(async () => {
    status = await rig.tidegate.status('walk');
    return hasEnded(status) || status.phase === 'Halted' || status.stalled;
  }, 2000);
  return status.phase === 'Succeeded' ? [] : [messagesOf(status.waitingFor).join('; ')];
}

function helm(sandbox, namespace, ...args) {
  return sandbox.helm([...args, `--namespace=${namespace}`]);
}

function messagesOf(findings) {
  return findings.map(({ message }) => message);
}
