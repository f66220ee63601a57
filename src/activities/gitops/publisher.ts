import type { HopUnit, ReleasePrecheck } from '../../protocol/steps/release.js';
import { unitEnds } from '../unit-ending.js';

/** The two versions of a hop. */
export type Move = Pick<HopUnit, 'from' | 'hop'>;

/** Puts a release's version where its deployer reads it. */
export interface Publisher {
  /** Throws unless a hop between these versions could be published. Returns what it could not check. */
  check(hop: { from?: string; to?: string }): Promise<string[]>;
  /** Where a hop stands that has yet to start. It changes nothing, and is cheap enough to poll. */
  observe(next: Move & Pick<HopUnit, 'pullRequest'>): Promise<Standing>;
  /** Publishes the hop's version, unless that is done already. */
  publish(unit: HopUnit, options: PublishOptions): Promise<PublishedBy>;
}

export type Standing = Omit<ReleasePrecheck, 'digest'>;

export interface PublishOptions {
  /** The idempotency key, by which a retried activity finds its own publication. */
  key: string;
  /** The checks that take time, and then the gate, at the last moment. If either throws, nothing is published. */
  preflight: () => Promise<void>;
  permit: () => Promise<void>;
}

/** This try of the activity, an earlier one, or another attempt or person. */
export type PublishedBy = 'us' | 'earlier-try' | 'others';

/** Ends a unit whose release, or published version, is not where its pin expects it. */
export function changedByOthers(finding: string, move: Move): Error {
  return stalePin(describeChange(finding, move));
}

export function describeChange(finding: string, { from, hop }: Move): string {
  return (
    `${finding}, but the hop is from ${from} to ${hop.version}: someone has changed it; ` +
    'once Git and the release agree, retry to plan the hops anew'
  );
}

export function stalePin(message: string): Error {
  return unitEnds({ result: 'failed', message, stalePin: true });
}
