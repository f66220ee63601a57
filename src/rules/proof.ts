import type { Obstacle } from '../protocol/reasons.js';

/** What the cluster shows of an upgrade that a provider carries out. */
export interface Proof {
  /** The versions that run, in words. */
  versions?: string;
  /** All that was seen runs the target or a later version, ready or not. */
  isAtVersion: boolean;
  isBeyond: boolean;
  /** Empty once the upgrade is proved. The first sums up the rest. */
  lacks: Obstacle[];
}
