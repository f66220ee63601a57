// A plan's state in memory, with the real drivers and no Temporal.
import { readPlan } from '../../src/plan/read.js';
import { initialState } from '../../src/workflows/plan/state/initial.js';
import { PlanStore } from '../../src/workflows/plan/state/store.js';
import { DRIVERS } from '../../src/workflows/steps/index.js';

export const NOW = '2027-01-04T12:00:00.000Z';

const SETTINGS = {
  nodes: { version: 'v1.34.3', job: { image: 'upgrade' } },
  release: { name: 'app', namespace: 'app', repository: 'https://charts.example', chart: 'app', version: '1.*' },
};

export const NODES_PIN = { kind: 'nodes', roster: 'r', rosterKey: 'r', version: 'v1.34.3', total: 3, notes: [] };
export const releasePin = (...versions) => ({
  kind: 'release',
  from: '1.0.0',
  hops: versions.map((version) => ({ version })),
  notes: [],
});

/** `steps` maps each step's name to its kind, any of its `settings`, and the fields of its progress. */
export function storeOf(steps, state = {}) {
  const entries = Object.entries(steps).map(([name, { kind, settings, ...progress }]) => ({
    written: { name, [kind]: typeof settings === 'string' ? settings : { ...SETTINGS[kind], ...settings } },
    progress: structuredClone(progress),
  }));
  const spec = { steps: entries.map(({ written }) => written) };
  const plan = readPlan({ apiVersion: 'tidegate/v1', kind: 'UpgradePlan', metadata: { name: 'p' }, spec });
  const initial = initialState(plan, 'run', NOW);
  for (const [index, { progress }] of entries.entries())
    Object.assign(initial.steps[index], progress, progress.pin && { pinned: plan.steps[index] });
  return new PlanStore({ ...initial, isPatched: true, cluster: 'uid', ...structuredClone(state) }, DRIVERS, 'queue');
}

export const activeUnit = (unit, more = {}) => ({ unit, ticket: 't', since: 0, reasons: [], waived: [], ...more });
export const failure = (unit, more = {}) => ({ of: 'unit', unit, message: 'broken', since: NOW, ...more });
export const reason = (kind, more = {}) => ({ kind, key: `${kind}:x`, message: `a ${kind}`, since: NOW, ...more });
