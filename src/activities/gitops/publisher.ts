import type { HopUnit } from '../../protocol/steps/release.js';
import { unitEnds } from '../unit-ending.js';

/** Puts a release's version where its deployer reads it. */
export interface Publisher {
  /** Throws unless a hop between these versions could be published. It changes nothing. */
  check(hop: { from?: string; to?: string }): Promise<void>;
  /** Whether the hop's version is published. Ends the unit if the version is neither that nor the hop's start. */
  isPublished(unit: HopUnit): Promise<boolean>;
  /** Publishes the hop's version, unless that is done already. */
  publish(unit: HopUnit, options: PublishOptions): Promise<PublishedBy>;
}

export interface PublishOptions {
  /** The idempotency key, by which a retried activity finds its own publication. */
  key: string;
  /** The last checks. If it throws, nothing is published. */
  beforePublish: () => Promise<void>;
}

/** This try of the activity, an earlier one, or another attempt or person. */
export type PublishedBy = 'us' | 'earlier-try' | 'others';

/** Ends a unit whose release, or published version, is not where its pin expects it. */
export function changedByOthers(finding: string, { from, hop }: HopUnit): Error {
  const message =
    `${finding}, but the hop is from ${from} to ${hop.version}: someone has changed it; ` +
    'once Git and the release agree, retry to plan the hops anew';
  return unitEnds({ result: 'failed', message, stalePin: true });
}
