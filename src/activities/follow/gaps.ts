import type { RevisionRecord } from '../../adapters/helm/revision.js';
import type { ReleaseStep } from '../../plan/model.js';
import { messageOf } from '../../protocol/errors.js';
import { type PendingWork, dueKey, type FollowedStep, type Work } from '../../protocol/follow.js';
import { type Finding, no, unknown } from '../../rules/follow.js';
import { planAgedHops, type AgedHops } from '../../rules/hops/age.js';
import { changesValues } from '../../rules/values/merge.js';
import { checksumOf } from '../release/checksum.js';
import { walkBy } from '../release/hops.js';
import type { LiveRelease, ReleaseState } from '../release/live-release.js';
import { resolveValues } from '../release/values.js';
import type { ReconcileCycle } from './cycle.js';

/** A release as one reconcile cycle read it. */
export interface ReleaseSnapshot extends FollowedStep<ReleaseStep> {
  pass: ReconcileCycle;
  release: LiveRelease;
  state: ReleaseState;
}

/** The work and the condition by which a release differs from its step. Both are absent when it does not. */
export interface Gap {
  finding?: Finding;
  due?: PendingWork;
}

export async function versionGap(snapshot: ReleaseSnapshot): Promise<Gap & Omit<AgedHops, 'hops'>> {
  const { pass: cycle, release, state, last } = snapshot;
  const { minimumAgeMs } = release.spec;
  const from = state.deployed?.version;
  try {
    const source = await release.chartSource();
    await cycle.refresh(source);
    const query = { ...release.hopQuery(state.deployed), maxAgeMs: Infinity };
    const ages = { minimumAgeMs, firstSeen: last?.firstSeen, now: cycle.clock.now };
    const { hops, ...rest } = await walkBy(cycle.deps.charts, source, query, (request) => planAgedHops(request, ages));
    const target = hops.at(-1)?.version;
    if (target === undefined) return rest;
    const summary = `${from ?? 'nothing'} is deployed, and ${target} is due`;
    const due: PendingWork = { work: 'version', key: dueKey('version', target), summary, from };
    return { ...rest, finding: no('UpgradeDue', summary), due };
  } catch (error) {
    return { ...undecided(snapshot, 'version', 'VersionsUnknown', error), firstSeen: last?.firstSeen };
  }
}

/** Judged against what is deployed, so that it holds after any crash, and whoever made the revision. */
export async function valuesGap(
  snapshot: ReleaseSnapshot,
  record: RevisionRecord,
): Promise<Gap & { checksum?: string }> {
  const { release, state, last } = snapshot;
  try {
    const declared = await resolveValues(release);
    const checksum = await checksumOf(release, declared, record.version);
    if (release.spec.via || !changesValues(declared, record)) return { checksum };
    const summary = `the values differ from those of revision ${state.current?.number}`;
    const due: PendingWork = { work: 'values', key: dueKey('values', checksum), summary, from: record.version };
    return { checksum, finding: no('ValuesChanged', summary), due };
  } catch (error) {
    return release.spec.via
      ? {}
      : { ...undecided(snapshot, 'values', 'ValuesUnknown', error), checksum: last?.checksum };
  }
}

/**
 * The result when a repository or values cannot be read. Pending work is kept, or every outage would void its approval.
 */
export function undecided(
  { last }: ReleaseSnapshot,
  work: Work,
  reason: string,
  error: unknown,
): Required<Pick<Gap, 'finding'>> & Gap {
  return { finding: unknown(reason, messageOf(error)), due: last?.due?.work === work ? last.due : undefined };
}
