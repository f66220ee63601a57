import type { HopUnit } from '../../../protocol/units.js';
import type { ReleaseDependencies } from '../../release/live-release.js';
import type { Deployed } from '../../release/upgrade.js';
import { awaitFlux, type FluxWait } from './ready-wait.js';
import { type ReconcileBaseline, commitHop, prepareCommit } from './commit.js';

export interface FluxActivities {
  prepareCommit: (unit: HopUnit) => Promise<{ isDeployed: boolean }>;
  commitHop: (unit: HopUnit) => Promise<ReconcileBaseline>;
  awaitFlux: (wait: FluxWait) => Promise<Deployed>;
}

export function fluxActivities(deps: ReleaseDependencies): FluxActivities {
  return {
    prepareCommit: (unit) => prepareCommit(deps, unit),
    commitHop: (unit) => commitHop(deps, unit),
    awaitFlux: (wait) => awaitFlux(deps, wait),
  };
}
