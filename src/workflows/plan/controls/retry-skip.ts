import { accept, reject, type Control, type Ack } from '../../../protocol/controls.js';
import { namesStep } from '../../../protocol/suspensions.js';
import { plural } from '../../../protocol/text.js';
import { failureKey, haltingFailures, skippedNodes, subjectOf } from '../state/derived.js';
import type { PlanRun } from '../run.js';
import type { Failure, PlanState, StepProgress } from '../state/fields.js';

const MAX_SKIPPED = 1000;

interface Target {
  progress: StepProgress;
  failure: Failure;
}

export function retry(state: PlanState, control: Control): Ack {
  const targets = targetsOf(state, control);
  if (targets.length === 0) return reject(nothingFailed(control));
  for (const target of targets) {
    const { progress, failure } = target;
    const isDeferred = progress.deferred.includes(failure);
    forget(target);
    if (failure.stalePin) progress.repin = 'all';
    if (failure.node && progress.pending !== undefined) progress.pending += 1;
    if (failure.node && !isDeferred) (progress.leftovers ??= []).push({ ...failure, message: '' });
  }
  return accept(`retrying ${namesOf(targets)}`);
}

export function skip(state: PlanState, control: Control): Ack {
  const targets = [...targetsOf(state, control), ...waitingTarget(state, control)];
  if (targets.length === 0) return reject(nothingFailed(control));
  const refusal = targets.map((target) => whyNotSkip(target, control)).find(Boolean);
  if (refusal !== undefined) return reject(refusal);

  return skipAll(state, targets, control);
}

/** Makes again the skips that a Reset has undone, each as soon as its unit is not running. */
export function redoSkips(run: PlanRun, progress: StepProgress): void {
  const { state } = run;
  for (const redone of state.skipsToRedo?.filter(({ step }) => step === progress.name) ?? []) {
    const { unit, ignore } = redone;
    const isNode = unit.startsWith('node/');
    if (progress.active.some((other) => other.unit === unit) || (!isNode && progress.next !== unit)) continue;
    state.skipsToRedo = state.skipsToRedo?.filter((other) => other !== redone);
    const name = unit.slice('node/'.length);
    if (progress.abandoned || skippedNodes(progress).includes(name) || state.ignoredNodes.includes(name)) continue;
    const failed = [...progress.failures, ...progress.deferred, ...(progress.leftovers ?? [])].find(
      (other) => other.unit === unit,
    );
    const failure = failed ?? { of: 'unit', unit, message: '', since: new Date().toISOString() };
    const { message, skipped } = skipAll(state, [{ progress, failure }], { ignore });
    run.record({
      event: 'skip',
      by: 'temporal',
      accepted: true,
      skipped,
      detail: `${message}, as it was before the Reset`,
    });
    run.changed();
  }
}

function skipAll(state: PlanState, targets: Target[], control: Pick<Control, 'uncordon' | 'ignore'>): Ack {
  const abandoned = new Set<StepProgress>();
  for (const target of targets) {
    if (target.failure.unit?.startsWith('node/')) skipNode(state, target, control);
    else for (const progress of withDependants(state, target.progress)) abandoned.add(progress);
    forget(target);
  }
  abandoned.forEach(abandonStep);
  const names = [...abandoned].map(({ name }) => name).join(', ');
  const skipped = targets.flatMap(({ progress, failure: { unit } }) =>
    unit === undefined ? [] : [{ step: progress.name, unit, ignore: control.ignore }],
  );
  return { ...accept(`skipped ${namesOf(targets)}${names && `; what is left of ${names} is abandoned`}`), skipped };
}

/** A later step on the same release would jump the skipped hop, and the rest of a group's item would run without it. */
function withDependants(state: PlanState, skipped: StepProgress): StepProgress[] {
  const itemOf = ({ name }: StepProgress): string => name.slice(0, name.lastIndexOf('/') + 1);
  const given = [skipped];
  for (const later of state.steps.slice(state.steps.indexOf(skipped) + 1)) {
    const subject = subjectOf(state, later);
    const buildsOn = (earlier: StepProgress): boolean =>
      (subject !== 'nodes' && subject === subjectOf(state, earlier)) ||
      (itemOf(later) !== '' && itemOf(later) === itemOf(earlier));
    if (!later.ended && later.active.length === 0 && given.some(buildsOn)) given.push(later);
  }
  return given;
}

function targetsOf({ steps }: PlanState, { unit, step, failedBy }: Control): Target[] {
  return steps
    .filter(({ name }) => step === undefined || namesStep(step, name))
    .flatMap((progress) => {
      // A deferred node can be named at any time; unnamed, only what halts the step is meant.
      const failures = unit === undefined ? haltingFailures(progress) : [...progress.failures, ...progress.deferred];
      return failures
        .filter((failure) => unit === undefined || failure.unit === unit)
        .filter(({ since }) => failedBy === undefined || since <= failedBy)
        .map((failure) => ({ progress, failure }));
    });
}

/** The unit that the gate is holding can be skipped too, but only by name. */
function waitingTarget({ steps }: PlanState, { unit, at }: Control): Target[] {
  const progress = steps.find(
    ({ ended, next, active, failures, deferred, leftovers = [] }) =>
      !ended &&
      unit !== undefined &&
      (next === unit || leftovers.some((other) => other.unit === unit)) &&
      ![...active, ...failures, ...deferred].some((other) => other.unit === unit),
  );
  const leftover = progress?.leftovers?.find((other) => other.unit === unit);
  return progress ? [{ progress, failure: leftover ?? { of: 'unit', unit, message: '', since: at } }] : [];
}

function whyNotSkip({ progress, failure }: Target, { uncordon, ignore }: Control): string | undefined {
  if (failure.of === 'check')
    return 'the plan has not passed its first check; fix the cause and retry, or edit the plan';
  if (uncordon && ignore) return 'give --uncordon or --ignore, not both';
  if (progress.skipped.count >= MAX_SKIPPED) return `a step can skip at most ${MAX_SKIPPED} nodes; narrow its selector`;
  if (failure.leftCordoned && !uncordon && !ignore) {
    return `${failure.unit} is cordoned and its upgrade is not verified; add --uncordon to put it back in service, or --ignore to leave it cordoned and out of the budget`;
  }
  return undefined;
}

function skipNode(
  state: PlanState,
  { progress, failure }: Target,
  { uncordon = false, ignore }: Pick<Control, 'uncordon' | 'ignore'>,
): void {
  const { unit = '', node } = failure;
  const name = unit.slice('node/'.length);
  if (ignore) state.ignoredNodes.push(name);
  // A survey counts only the ignored nodes that it finds, and a deleted one it cannot.
  if (ignore && !node?.deleted) {
    progress.ignored = { count: progress.ignored.count + 1, names: [name, ...progress.ignored.names] };
  } else {
    progress.skipped = { count: progress.skipped.count + 1, names: [...progress.skipped.names, unit] };
  }
  if (node) progress.toRelease.push({ node, uncordon, why: 'skip' });
  const wasInLine = ![...progress.failures, ...progress.deferred].includes(failure);
  if (wasInLine && progress.pending) progress.pending -= 1;
  if (progress.next === unit) progress.next = undefined;
}

/** A path is never advanced by a skip: the hop that is left out may be the one that holds the migration. */
function abandonStep(progress: StepProgress): void {
  const { pin, next, estimate } = progress;
  progress.abandoned = true;
  progress.unfinished = undefined;
  decline(progress);
  const count = pin?.kind === 'release' ? pin.hops.length : estimate;
  progress.skipped = { count, names: next === undefined ? [] : [next] };
}

/** Following would otherwise find the same work due at once. */
function decline(progress: StepProgress): void {
  const { pin, round, repin, hasStarted, declined = [] } = progress;
  // Other work may have fallen due since the pinned work failed. Before any has started, the pin is an earlier round's.
  const pinned = pin?.kind === 'release' && (hasStarted || !repin) ? (pin.keys ?? []) : [];
  const keys = [...declined, ...pinned, ...(round?.due ? [round.due.key] : [])];
  const latestOfEachKind = new Map(keys.map((key) => [key.split(':')[0], key]));
  progress.declined = [...latestOfEachKind.values()];
}

function forget({ progress, failure }: Target): void {
  progress.result = undefined;
  progress.failures = progress.failures.filter((other) => other !== failure);
  progress.deferred = progress.deferred.filter((other) => other !== failure);
  progress.leftovers = progress.leftovers?.filter((other) => other !== failure);
  progress.reasons = progress.reasons.filter(({ key }) => key !== failureKey(progress, failure));
}

function nothingFailed({ unit }: Control): string {
  return unit === undefined ? 'nothing has failed' : `${unit} has not failed`;
}

function namesOf(targets: Target[]): string {
  if (targets.length > 5) return plural(targets.length, 'unit');
  return targets.map(({ progress, failure }) => failure.unit ?? `step ${progress.name}`).join(', ');
}
