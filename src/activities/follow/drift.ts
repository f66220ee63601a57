import type { RevisionRecord } from '../../adapters/helm/revision.js';
import type { Templating } from '../../adapters/helm/storage.js';
import { digestOf } from '../../plan/json.js';
import { type PendingWork, dueKey, type FollowEvent, type Observation } from '../../protocol/follow.js';
import { few } from '../../protocol/text.js';
import { describeDrift } from '../../rules/release/drift.js';
import { correctionsPausedUntil, type Finding, isDriftCheckDue, no, unknown, yes } from '../../rules/follow.js';
import { findDrift } from '../release/drift.js';
import { type ReleaseSnapshot, undecided } from './gaps.js';

/** The Drifted reasons of a completed check, which stay valid until the next check. */
const CHECKED = ['InSync', 'Drifted', 'PartlyChecked'];
const UNSETTLED = unknown('Unsettled', 'the newest revision is not the deployed one');

export interface DriftObservation {
  finding: Finding;
  kept?: Pick<Observation, 'lastDriftCheck' | 'driftKey'>;
  due?: PendingWork;
  remark?: string;
  events: FollowEvent[];
}

export async function observeDrift(
  snapshot: ReleaseSnapshot,
  record: RevisionRecord,
  seen: Pick<Observation, 'version' | 'revision' | 'checksum'>,
  afresh: boolean,
): Promise<DriftObservation> {
  const { step, state, last, pass: cycle } = snapshot;
  if (step.release.drift === 'off') return { finding: unknown('Disabled', 'the step sets drift: off'), events: [] };
  const kept = { lastDriftCheck: last?.lastDriftCheck, driftKey: last?.driftKey };
  if (state.newest !== state.current) return { finding: UNSETTLED, kept, events: [] };

  const standing = last?.conditions?.find(({ type, reason }) => type === 'Drifted' && CHECKED.includes(reason));
  const isDue = afresh || isDriftCheckDue(last, seen, { now: cycle.clock.now, everyMs: cycle.clock.driftIntervalMs });
  try {
    const result = standing && !isDue ? { finding: standing, kept, events: [] } : await check(snapshot, record);
    return result ? { ...result, ...correctionOf(snapshot, result, record) } : { finding: UNSETTLED, kept, events: [] };
  } catch (error) {
    return { ...undecided(snapshot, 'drift', 'Unreadable', error), kept, events: [] };
  }
}

/** Undefined if a helm began meanwhile, whose work would pass for drift. */
async function check(snapshot: ReleaseSnapshot, record: RevisionRecord): Promise<DriftObservation | undefined> {
  const { release, state, step, last, pass: cycle } = snapshot;
  const lastDriftCheck = new Date(cycle.clock.now).toISOString();
  if (release.templating) return judgedBy(snapshot, release.templating, lastDriftCheck);
  const { drifts, unchecked } = await findDrift(release, state, record);
  if (drifts.length === 0) {
    const finding =
      unchecked.length > 0
        ? unknown('PartlyChecked', `not compared: ${few(unchecked, '; ')}`)
        : no('InSync', 'the objects match the manifest');
    return { finding, kept: { lastDriftCheck }, events: [] };
  }
  if ((await release.read()).newest?.secret.uid !== state.newest?.secret.uid) return undefined;
  const detail = describeDrift(drifts);
  const driftKey = dueKey('drift', digestOf(drifts.map(({ object, paths }) => [object, paths])));
  const events: FollowEvent[] = driftKey === last?.driftKey ? [] : [{ event: 'drift', step: step.name, detail }];
  return { finding: yes('Drifted', detail), kept: { lastDriftCheck, driftKey }, events };
}

/** Argo CD has no stored manifest, and compares the objects itself. Undefined while it does so with another version. */
function judgedBy(
  { state, step, last }: ReleaseSnapshot,
  templating: Templating,
  lastDriftCheck: string,
): DriftObservation | undefined {
  const unsynced = state.current && templating.unsynced(state.current);
  if (!unsynced) return undefined;
  if (unsynced.length === 0)
    return { finding: no('InSync', `${templating.owner} is Synced`), kept: { lastDriftCheck }, events: [] };
  const detail = `${templating.owner} is OutOfSync: ${few(unsynced, ', ')}`;
  const driftKey = dueKey('drift', digestOf(unsynced));
  const events: FollowEvent[] = driftKey === last?.driftKey ? [] : [{ event: 'drift', step: step.name, detail }];
  return { finding: yes('Drifted', detail), kept: { lastDriftCheck, driftKey }, events };
}

function correctionOf(
  { step: { release }, corrections, pass: cycle }: ReleaseSnapshot,
  { kept, finding }: DriftObservation,
  { version }: RevisionRecord,
): Pick<DriftObservation, 'due' | 'remark'> {
  const key = kept?.driftKey;
  if (key === undefined || release.drift !== 'correct' || release.via) return {};
  const until = correctionsPausedUntil(corrections, key, cycle.clock.now);
  if (until === undefined) return { due: { work: 'drift', key, summary: finding.message, from: version } };
  return {
    remark: `something keeps undoing its correction, which rests until ${until}; stop that, or add driftIgnore`,
  };
}
