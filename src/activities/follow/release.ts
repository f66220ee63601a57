import type { RevisionRecord } from '../../adapters/helm/revision.js';
import type { ReleaseStep } from '../../plan/model.js';
import { messageOf } from '../../protocol/errors.js';
import {
  type PendingWork,
  dueKey,
  type FollowedStep,
  type FollowEvent,
  type Observation,
} from '../../protocol/follow.js';
import { few } from '../../protocol/text.js';
import { conditionsOf, type Finding, firstDue, no, testedBy, testOutcome } from '../../rules/follow.js';
import { TESTS_DISABLED, unknown, yes } from '../../rules/follow.js';
import { LiveRelease, type ReleaseState } from '../release/live-release.js';
import { unreadyNow } from '../release/workloads.js';
import { type Gap, type ReleaseSnapshot, valuesGap, versionGap } from './gaps.js';
import type { StepObservation } from './loop.js';
import type { ReconcileCycle } from './cycle.js';
import { observeDrift } from './drift.js';

/** Observes one release. Unless a drift check is due, it only reads: no helm, download, render or dry run. */
export async function observeRelease(
  cycle: ReconcileCycle,
  followed: FollowedStep<ReleaseStep>,
  afresh: boolean,
): Promise<StepObservation> {
  const { step, last } = followed;
  try {
    const release = await LiveRelease.open(cycle.deps, cycle.ref, step.release);
    const state = await release.read();
    release.requireFit(state);
    const snapshot = { ...followed, pass: cycle, release, state };
    return await (state.deployed ? observeDeployed(snapshot, state.deployed, afresh) : observeAbsent(snapshot));
  } catch (error) {
    const unreachable = unknown('Unreadable', messageOf(error));
    const conditions = conditionsOf({
      released: unreachable,
      workload: unreachable,
      tested: unreachable,
      drifted: unreachable,
    });
    return { observation: { ...last, step: step.name, conditions }, events: [] };
  }
}

async function observeDeployed(
  snapshot: ReleaseSnapshot,
  record: RevisionRecord,
  afresh: boolean,
): Promise<StepObservation> {
  const { step, state, declined } = snapshot;
  const revision = state.current?.number ?? 0;
  const [versions, values, workload] = await Promise.all([
    versionGap(snapshot),
    valuesGap(snapshot, record),
    workloadOf(snapshot, record),
  ]);
  const seen = { version: record.version, revision, checksum: values.checksum };
  const drift = await observeDrift(snapshot, record, seen, afresh);
  const { newest, events } = detectForeignRevision(snapshot);
  const released =
    unsettled(state) ?? shortfallOf([versions, values]) ?? deployedAs(record, revision, newest?.isForeign);
  const tested = step.release.test ? testedBy(record.hooks, revision) : TESTS_DISABLED;
  const test = workload.status === 'True' ? testDue(snapshot, record, revision) : undefined;
  const observation: Observation = {
    step: step.name,
    ...seen,
    ...drift.kept,
    conditions: conditionsOf({ released, workload, tested, drifted: drift.finding }),
    newest,
    firstSeen: versions.firstSeen,
    remark: [versions.held, drift.remark].filter(Boolean).join('; ') || undefined,
    // While a revision is pending, the earlier pending work is kept.
    due: state.pending ? snapshot.last?.due : firstDue([versions.due, values.due, drift.due, test], declined),
  };
  return { observation, events: [...events, ...drift.events] };
}

async function observeAbsent(snapshot: ReleaseSnapshot): Promise<StepObservation> {
  const { step, state, release, declined } = snapshot;
  const absent = no('NotInstalled', `${release.title} is not installed`);
  const moot = unknown(absent.reason, absent.message);
  const released = unsettled(state) ?? absent;
  const conditions = conditionsOf({ released, workload: absent, tested: moot, drifted: moot });
  const install = step.release.install && !state.pending ? await versionGap(snapshot) : undefined;
  const { newest, events } = detectForeignRevision(snapshot);
  return { observation: { step: step.name, conditions, newest, due: firstDue([install?.due], declined) }, events };
}

function unsettled({ pending, newest, current }: ReleaseState): Finding | undefined {
  if (pending) return unknown('InProgress', `revision ${pending.number} is ${pending.status}`);
  if (newest?.status !== 'failed') return undefined;
  const rest = current ? `, and revision ${current.number} still counts as deployed` : '';
  return no('UpgradeFailed', `revision ${newest.number} failed${rest}`);
}

function shortfallOf(gaps: Gap[]): Finding | undefined {
  const findings = gaps.flatMap(({ finding }) => finding ?? []);
  return findings.find(({ status }) => status === 'False') ?? findings[0];
}

function deployedAs({ version }: RevisionRecord, revision: number, isForeign = false): Finding {
  const message = `${version} is deployed as revision ${revision}`;
  return isForeign ? yes('ForeignRevision', `${message}, which someone else made`) : yes('Deployed', message);
}

function detectForeignRevision({ step, state, last, release }: ReleaseSnapshot): {
  newest: Observation['newest'];
  events: FollowEvent[];
} {
  const { revisions, newest } = state;
  const known = last?.newest;
  if (!newest) return { newest: { number: 0, isForeign: false }, events: [] };
  if (known?.number === newest.number) return { newest: known, events: [] };
  // Lower numbers than before are those of a release that was removed and installed again.
  const since = known && known.number < newest.number ? known.number : 0;
  const foreign = known && !step.release.via ? revisions.filter(({ number, mark }) => number > since && !mark) : [];
  return {
    newest: { number: newest.number, isForeign: foreign.includes(newest) },
    events: foreign.map(({ number }) => ({
      event: 'noticed',
      step: step.name,
      detail: `revision ${number} of ${release.title} was made by someone else`,
    })),
  };
}

async function workloadOf({ release, step }: ReleaseSnapshot, record: RevisionRecord): Promise<Finding> {
  try {
    const lacks = (await unreadyNow(release, record, step.health.ignore)).map(({ message }) => message);
    return lacks.length === 0 ? yes('Available', 'every workload is available') : no('Unavailable', few(lacks, '; '));
  } catch (error) {
    return unknown('Unreadable', messageOf(error));
  }
}

function testDue(
  { step: { release }, state }: ReleaseSnapshot,
  record: RevisionRecord,
  revision: number,
): PendingWork | undefined {
  // `helm test` takes the newest revision, deployed or not.
  if (!release.test || release.via || state.newest !== state.current) return undefined;
  if (testOutcome(record.hooks) !== 'untested') return undefined;
  const summary = `revision ${revision} has not been tested`;
  return { work: 'test', key: dueKey('test', revision), summary, from: record.version };
}
