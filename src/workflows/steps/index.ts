import type { Drivers } from '../plan/driver.js';
import { nodesDriver } from './nodes/driver.js';
import { controlPlaneDriver, nodePoolDriver } from './provider/driver.js';
import { releaseDriver } from './release/driver.js';
import { runDriver } from './run/driver.js';
import { waitDriver } from './wait/driver.js';

/** The kinds of step that the plan workflow runs. */
export const DRIVERS = {
  nodes: nodesDriver,
  release: releaseDriver,
  controlPlane: controlPlaneDriver,
  nodePool: nodePoolDriver,
  run: runDriver,
  wait: waitDriver,
} satisfies Drivers;
