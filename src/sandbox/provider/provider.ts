import type { ControlPlane } from '../control-plane.js';
import type { Kubelets } from '../kubelets/kubelets.js';
import { ControlPlaneUpgrades } from './control-plane-upgrades.js';
import { Machines } from './machines.js';
import { Pools } from './pools.js';

/** What a cloud provider does for a cluster. */
export interface Provider {
  upgrades: ControlPlaneUpgrades;
  machines: Machines;
  pools: Pools;
}

export function createProvider(controlPlane: ControlPlane, kubelets: Kubelets): Provider {
  const machines = new Machines(kubelets);
  return {
    upgrades: new ControlPlaneUpgrades(controlPlane),
    machines,
    pools: new Pools(kubelets.simulation, machines),
  };
}
