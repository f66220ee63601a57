import type { ReleaseStep } from '../../../plan/model.js';
import type { Hop, HopPullRequest, ReleasePin } from '../../../protocol/steps/release.js';
import type { Seen } from '../../../protocol/units.js';
import type { StepProgress } from '../../plan/state/fields.js';

export interface ReleaseProgress extends StepProgress {
  /** Its `from` and `hops` move on as hops are done. */
  readonly pin?: ReleasePin;
  readonly pinned?: ReleaseStep;
  /** What was deployed when the step began. */
  before?: Seen;
  /** The version of the hop that failed last, or that others have published, until it is done. */
  unfinished?: string;
  /** The revision from which the walk began. It outlasts a new pin, and ends with the walk's last hop. */
  firstRevision?: number;
  /** The last hop that was done. */
  reached?: Hop;
  /** The last pull request that the step has opened, and the idempotency key of the one that it is opening. */
  pullRequest?: HopPullRequest;
  proposalKey?: string;
  /** The hop whose pull request is in place. */
  proposed?: string;
  /** What was last recorded of a hop that was found in Git before its unit. */
  noticed?: string;
}
