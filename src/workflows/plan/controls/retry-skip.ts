import {
  accept,
  type Ack,
  contradictionIn,
  type Control,
  reject,
  type SkippedUnit,
} from '../../../protocol/controls.js';
import { namesStep } from '../../../protocol/suspensions.js';
import { plural } from '../../../protocol/text.js';
import { declinePendingWork } from '../follow/pending-work.js';
import { concurrencyKeyOf, failureKey, haltingFailures } from '../state/derived.js';
import { dropFailures } from '../state/failures.js';
import type { Failure, RedoFields, StepProgress } from '../state/fields.js';
import { markAbandoned, setResult } from '../state/lifecycle.js';
import { requestRepin } from '../state/pin.js';
import { dropReasons } from '../state/reasons.js';
import type { PlanStore } from '../state/store.js';
import { setNext, setSkipped } from '../state/tally.js';

interface Target {
  progress: StepProgress;
  failure: Failure;
}

export function retry(run: PlanStore, control: Control): Ack {
  const targets = targetsOf(run, control);
  if (targets.length === 0) return reject(nothingFailed(control));
  for (const target of targets) {
    const { progress, failure } = target;
    run.driverFor(progress).onRetry?.(progress, failure);
    forget(target);
    if (failure.stalePin) requestRepin(progress);
  }
  return accept(`retrying ${namesOf(targets)}`);
}

export function skip(run: PlanStore, control: Control): Ack {
  const targets = [...targetsOf(run, control), ...waitingTarget(run, control)];
  if (targets.length === 0) return reject(nothingFailed(control));
  const refusal = targets.map((target) => whyNotSkip(run, target, control)).find(Boolean);
  return refusal === undefined ? skipAll(run, targets, control) : reject(refusal);
}

export function queueSkipsToRedo(state: RedoFields, skips: readonly SkippedUnit[]): void {
  state.skipsToRedo = skips;
}

/** Makes again the skips that a Reset has undone, each as soon as its unit is not running. */
export function redoSkips(run: PlanStore, progress: StepProgress): void {
  const state: RedoFields = run.state;
  for (const redone of state.skipsToRedo?.filter(({ step }) => step === progress.name) ?? []) {
    const { unit, ignore } = redone;
    const isDue = run.driverFor(progress).skipping !== undefined || progress.next === unit;
    if (!isDue || progress.active.some((other) => other.unit === unit)) continue;
    state.skipsToRedo = state.skipsToRedo?.filter((other) => other !== redone);
    if (progress.abandoned || [...progress.skipped.names, ...run.ignored].includes(unit)) continue;
    const known = [...progress.failures, ...progress.deferred, ...queuedIn(run, progress)];
    const since = new Date().toISOString();
    const failure = known.find((other) => other.unit === unit) ?? { of: 'unit', unit, message: '', since };
    const { message, skipped } = skipAll(run, [{ progress, failure }], { ignore });
    const detail = `${message}, as it was before the Reset`;
    run.record({ event: 'skip', by: 'temporal', accepted: true, skipped, detail });
    run.changed();
  }
}

function skipAll(run: PlanStore, targets: Target[], flags: Partial<Control>): Ack {
  const abandoned = new Set<StepProgress>();
  for (const target of targets) {
    if (!skipUnit(run, target, flags))
      for (const progress of withDependants(run, target.progress)) abandoned.add(progress);
    forget(target);
  }
  for (const progress of abandoned) abandonStep(run, progress);
  const names = [...abandoned].map(({ name }) => name).join(', ');
  const skipped = targets.flatMap(({ progress, failure: { unit } }) =>
    unit === undefined ? [] : [{ step: progress.name, unit, ignore: flags.ignore }],
  );
  return { ...accept(`skipped ${namesOf(targets)}${names && `; what is left of ${names} is abandoned`}`), skipped };
}

/** False if the failure is of no unit, or of one that later units build on: the one left out may hold a migration. */
function skipUnit(run: PlanStore, { progress, failure }: Target, flags: Partial<Control>): boolean {
  const { skipping } = run.driverFor(progress);
  const { unit } = failure;
  if (!skipping || unit === undefined) return false;
  const { count, names } = progress.skipped;
  if (skipping.skip(run, progress, failure, flags) === 'skipped') setSkipped(progress, count + 1, [...names, unit]);
  if (progress.next === unit) setNext(progress, undefined);
  return true;
}

function abandonStep(run: PlanStore, progress: StepProgress): void {
  const { next, estimate } = progress;
  markAbandoned(progress);
  declinePendingWork(progress);
  setSkipped(progress, run.driverFor(progress).onAbandoned?.(progress) ?? estimate, next === undefined ? [] : [next]);
}

/** A step, and the later ones that build on it: sequential steps on the same subject, and the rest of a group's item. */
function withDependants(run: PlanStore, skipped: StepProgress): StepProgress[] {
  const { steps } = run.state;
  const itemOf = ({ name }: StepProgress): string => name.slice(0, name.lastIndexOf('/') + 1);
  const given = [skipped];
  for (const later of steps.slice(steps.indexOf(skipped) + 1)) {
    const isSequential = !run.driverFor(later).skipping;
    const buildsOn = (earlier: StepProgress): boolean =>
      (isSequential && concurrencyKeyOf(run, later) === concurrencyKeyOf(run, earlier)) ||
      (itemOf(later) !== '' && itemOf(later) === itemOf(earlier));
    if (!later.ended && later.active.length === 0 && given.some(buildsOn)) given.push(later);
  }
  return given;
}

function targetsOf(run: PlanStore, { unit, step, failedBy }: Control): Target[] {
  return run.state.steps
    .filter(({ name }) => step === undefined || namesStep(step, name))
    .flatMap((progress) => {
      // A deferred unit can be named at any time; unnamed, only what halts the step is meant.
      const failures =
        unit === undefined ? haltingFailures(run, progress) : [...progress.failures, ...progress.deferred];
      return failures
        .filter((failure) => unit === undefined || failure.unit === unit)
        .filter(({ since }) => failedBy === undefined || since <= failedBy)
        .map((failure) => ({ progress, failure }));
    });
}

/** A unit that waits at the gate can be skipped too, but only by name. */
function waitingTarget(run: PlanStore, { unit, at }: Control): Target[] {
  const isIt = (other: { unit?: string }): boolean => other.unit === unit;
  const progress = run.state.steps.find(
    (other) =>
      !other.ended &&
      unit !== undefined &&
      (other.next === unit || queuedIn(run, other).some(isIt)) &&
      ![...other.active, ...other.failures, ...other.deferred].some(isIt),
  );
  if (!progress) return [];
  return [{ progress, failure: queuedIn(run, progress).find(isIt) ?? { of: 'unit', unit, message: '', since: at } }];
}

function queuedIn(run: PlanStore, progress: StepProgress): readonly Failure[] {
  return run.driverFor(progress).skipping?.queued(progress) ?? [];
}

function whyNotSkip(run: PlanStore, { progress, failure }: Target, control: Control): string | undefined {
  if (failure.of === 'check')
    return 'the plan has not passed its first check; fix the cause and retry, or edit the plan';
  return contradictionIn(control) ?? run.driverFor(progress).skipping?.refusal(progress, failure, control);
}

function forget({ progress, failure }: Target): void {
  setResult(progress, undefined);
  dropFailures(progress, (other) => other === failure);
  dropReasons(progress, ({ key }) => key === failureKey(progress, failure));
}

function nothingFailed({ unit }: Control): string {
  return unit === undefined ? 'nothing has failed' : `${unit} has not failed`;
}

function namesOf(targets: Target[]): string {
  if (targets.length > 5) return plural(targets.length, 'unit');
  return targets.map(({ progress, failure }) => failure.unit ?? `step ${progress.name}`).join(', ');
}
