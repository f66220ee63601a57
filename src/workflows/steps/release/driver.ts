import type { ReleaseStep } from '../../../plan/model.js';
import { isFollowed } from '../../../protocol/follow.js';
import { isAsleep } from '../../../protocol/reasons.js';
import {
  type HopUnit,
  hopUnitName,
  type ReleasePin,
  type ReleasePrecheckRequest,
  type ReleaseResultRequest,
  releaseWorkflowId,
} from '../../../protocol/steps/release.js';
import { plural, pluralWas } from '../../../protocol/text.js';
import { boundedRetry } from '../../activity-options.js';
import type { StepDriver } from '../../plan/driver.js';
import { dropPinNotes } from '../../plan/state/pin.js';
import { closePullRequest, forgetPullRequest, noteGit, pullRequestOf, pullRequestTasks } from './pull-request.js';
import type { ReleaseProgress } from './state.js';

/** A release step: one unit for each hop, each building on the one before. */
export const releaseDriver: StepDriver<ReleaseStep, ReleaseProgress> = {
  subject: ({ release }) => `${release.namespace}/${release.name}`,

  pin({ ref, state: { plan } }, { unfinished, firstRevision, observed, round }, step) {
    const work = round && (round.due?.work ?? ('none' as const));
    const isWatched = round !== undefined || (plan.follow !== undefined && isFollowed(step, plan.steps));
    const following = isWatched ? { work, firstSeen: observed?.firstSeen } : undefined;
    return boundedRetry(`Pin the hops of ${step.name}`).pinRelease({ ref, step, unfinished, firstRevision, following });
  },

  onPinned(progress, pin) {
    const { from: version, fromAppVersion: appVersion, fromRevision: revision } = pin;
    if (progress.done === 0) progress.before = { version, appVersion, revision };
    progress.proposed = undefined;
    progress.firstRevision = pin.hops.length > 0 ? (progress.firstRevision ?? revision) : undefined;
    return { summary: describePin(pin), next: nextHopName(progress) };
  },

  target: ({ hops, from }) => hops.at(-1)?.version ?? from,

  counts({ pin, active, failures }) {
    const taken = active.length + failures.filter(({ of }) => of === 'unit').length;
    return { toCome: pin && Math.max(0, pin.hops.length - taken) };
  },

  precheck(_run, progress, base) {
    const { pin, reasons } = progress;
    const hop = pin?.hops[0];
    if (!pin || !hop) return undefined;
    const git = pin.watchesGit && { from: pin.from, pullRequest: pullRequestOf(progress), isAsleep: isAsleep(reasons) };
    const request: ReleasePrecheckRequest = { ...base, hop, git };
    return {
      request,
      isRemote: pin.watchesGit,
      send: (activities, sent: ReleasePrecheckRequest) => activities.surveyRelease(sent),
    };
  },

  onPrecheck: (progress, result, run) => void noteGit(run, progress, result),

  tasks: pullRequestTasks,

  cleanUp: (run, progress) =>
    closePullRequest(run, progress, 'The step that opened it has ended, or its run was aborted.'),

  startUnit(progress, _unit, base) {
    const { pin, unfinished, firstRevision } = progress;
    const hop = pin?.hops[0];
    if (!pin || !hop) throw new Error(`Step ${base.step.name} has no hop to start.`);
    const { release } = base.step;
    const isRetry = unfinished === hop.version || undefined;
    const { from, fromRevision: pinnedRevision, integers } = pin;
    const keepRevision = firstRevision ?? pinnedRevision;
    const pullRequest = pullRequestOf(progress);
    const input: HopUnit = { ...base, hop, from, keepRevision, pinnedRevision, integers, isRetry, pullRequest };
    const title = `release ${release.namespace}/${release.name}`;
    return { workflowType: 'upgradeRelease', workflowId: releaseWorkflowId(base.ref.cluster, release), title, input };
  },

  onUnitEnded(run, progress, _unit, { result }) {
    const { pin } = progress;
    progress.proposed = undefined;
    if (result === 'failed') progress.unfinished = pin?.hops[0]?.version;
    if (result !== 'done' || !pin) return undefined;
    // The pin's notes were about the release as it was before this hop.
    dropPinNotes(run, progress);
    progress.unfinished = progress.noticed = undefined;
    forgetPullRequest(progress);
    progress.reached = pin.hops.shift();
    pin.from = progress.reached?.version;
    if (pin.hops.length === 0) progress.firstRevision = undefined;
    return nextHopName(progress);
  },

  onAbandoned(progress) {
    progress.unfinished = progress.firstRevision = undefined;
    return progress.pin?.hops.length;
  },

  unfinishedWork: ({ unfinished }) => (unfinished ? [`the hop to ${unfinished}`] : []),

  isMidway: ({ firstRevision }) => firstRevision !== undefined,

  takeOver(successor, removed) {
    successor.unfinished ??= removed.unfinished;
    successor.firstRevision = removed.firstRevision ?? successor.firstRevision;
  },

  resultRequest: ({ pin }): Partial<ReleaseResultRequest> => ({ wasBeyond: pin?.isBeyond || undefined }),

  status: ({ pin, before, reached, result }, { release }) => ({
    ...(pin?.isBeyond && { to: release.version }),
    chart: release.chart,
    before,
    // Flux may add build metadata to the version that it deploys.
    digest: reached?.version.split('+')[0] === result?.version?.split('+')[0] ? reached?.digest : undefined,
  }),

  caveats({ abandoned, pin, skipped, result }) {
    const reached = result?.version ? `, and the release is at ${result.version}` : '';
    if (abandoned && pin) return [`${pluralWas(skipped.count, 'hop')} skipped${reached}`];
    return pin?.caveat !== undefined && pin.hops.length === 0 ? [pin.caveat] : [];
  },
};

function nextHopName({ pin, pinned }: ReleaseProgress): string | undefined {
  const hop = pin?.hops[0];
  return hop && pinned && hopUnitName(pinned.release.name, hop);
}

function describePin({ hops, from }: ReleasePin): string {
  const [first, second] = hops;
  if (!first) return `already at ${from}`;
  if (first.purpose && !second) return `${first.purpose} at ${from}`;
  return `${plural(hops.length, 'hop')}: ${[from ?? 'not installed', ...hops.map(({ version }) => version)].join(' → ')}`;
}
