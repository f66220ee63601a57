import { CancellationScope, condition, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { watching } from '../activity-options.js';
import { applyReports } from './clusters.js';
import { applyHealth } from './soak.js';
import { clustersOf } from './state.js';
import type { FleetStore } from './store.js';

const { observeFleet } = proxyActivities<Activities>(watching("Watch the clusters' plans"));

/**
 * Waits for a control, a timer, or a change in a plan or a monitor. One that a control may have outdated is dropped, so every
 * report is of a poll that began after the fleet's last decision was stored.
 */
export async function awaitChange(run: FleetStore): Promise<void> {
  const seen = run.changes;
  const hasChanged = (): boolean => run.changes !== seen;
  const clusters = clustersOf(run.state).map(({ cluster }) => cluster);
  const plans = clusters
    .filter(({ revision, done, problem }) => revision !== undefined && !done && problem === undefined)
    .map(({ name, report, slot }) => ({
      name,
      known: slot === 'revoked' ? undefined : report?.digest,
      hasSlot: slot === 'held' || undefined,
    }));
  const soaks = clusters
    .filter(({ monitored }) => monitored !== undefined)
    .map(({ name, health }) => ({ name, known: health?.digest }));
  if (plans.length + soaks.length === 0) return condition(hasChanged);

  const scope = new CancellationScope();
  const observed = await scope
    .run(() => Promise.race([observeFleet({ fleet: run.state.fleet.name, plans, soaks }), condition(hasChanged)]))
    .finally(() => scope.cancel());
  if (!observed || hasChanged()) return;
  applyReports(run, observed.plans);
  applyHealth(run, observed.soaks);
}
