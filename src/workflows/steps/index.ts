import type { Drivers } from '../plan/driver.js';
import { nodesDriver } from './nodes/driver.js';
import { releaseDriver } from './release/driver.js';

/** The kinds of step that the plan workflow runs. */
export const DRIVERS = { nodes: nodesDriver, release: releaseDriver } satisfies Drivers;
