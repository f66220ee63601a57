import {
  accept,
  OVERRIDE_LASTS_MS,
  readControl,
  reject,
  RUN_HAS_ENDED,
  type Control,
  type Ack,
  type Verb,
} from '../../../protocol/controls.js';
import type { Reason } from '../../../protocol/reasons.js';
import { describeReason } from '../../../protocol/status.js';
import {
  addSuspension,
  inForce,
  liftSuspensions,
  namesStep,
  suspensionReason,
  type Suspension,
} from '../../../protocol/suspensions.js';
import { bindToWait } from './wait-ids.js';
import { retry, skip } from './retry-skip.js';
import type { PlanRun } from '../run.js';
import { mayWork } from '../state/derived.js';
import type { PlanState } from '../state/fields.js';
import { standingReasons } from '../status/status.js';

const MAX_OVERRIDES = 20;
const APPROVALS_KEPT = 600;
const WAIT_HAS_ENDED = 'what this was posted for is no longer waiting, so nothing was done';

/**
 * Each is synchronous, so that controls take effect in the order they were sent and none is lost to continue-as-new.
 * Each also updates the reasons that it adds or clears: a query can be answered before the gate has been judged again.
 */
const REDUCERS: Record<Verb, (state: PlanState, control: Control) => Ack> = {
  suspend,
  resume,
  approve,
  override,
  retry,
  skip,
  abort,
};

export function applyControl(run: PlanRun, verb: Verb, payload: unknown): void {
  const control = readControl(verb, payload, Date.now(), run.state.isPatched ? 'now' : 'sent');
  const { requestId, at, by, message, step, unit, until } = control;
  if (run.ackFor(requestId)) return;
  const bound = bindToWait(run.state, control);
  const ack = refusalOf(run.state, control) ?? (bound ? REDUCERS[verb](run.state, bound) : reject(WAIT_HAS_ENDED));
  run.keepAck(requestId, ack);
  run.noteAnswer(verb, by, ack);
  const { accepted, message: detail, suspensions, skipped } = ack;
  run.record({ at, event: verb, by, message, step, unit, until, accepted, detail, suspensions, skipped });
  run.changed();
}

function refusalOf(state: PlanState, { verb, step, faults }: Control): Ack | undefined {
  if (state.endedAt) return reject(RUN_HAS_ENDED);
  if (state.abort) return reject('the plan is being aborted');
  if (verb === 'abort' && step !== undefined) return reject('abort ends the whole run, so it takes no step; see skip');
  return faults.length > 0 && verb !== 'suspend' ? reject(faults.join('; ')) : undefined;
}

function suspend(state: PlanState, control: Control): Ack {
  const { step } = control;
  // Someone wants something stopped. If we cannot tell what, we stop everything.
  const understood =
    step === undefined || state.plan.steps.some(({ name }) => namesStep(step, name))
      ? control
      : { ...control, step: undefined, faults: [...control.faults, `there is no step ${step}`] };
  state.counters.suspensions += 1;
  const standing = inForce(state.suspensions, Date.parse(control.at));
  const { suspensions, ack } = addSuspension(standing, understood, `s${state.counters.suspensions}`);
  adoptSuspensions(state, suspensions);
  return ack;
}

function resume(state: PlanState, control: Control): Ack {
  const { suspensions, ack } = liftSuspensions(inForce(state.suspensions, Date.parse(control.at)), control);
  adoptSuspensions(state, suspensions);
  if (inForce(state.allPlansSuspensions, Date.now()).length === 0) return ack;
  return { ...ack, message: `${ack.message}; all plans are suspended: tidegate resume --all` };
}

function adoptSuspensions(state: PlanState, suspensions: Suspension[]): void {
  const reasonOf = (suspension: Suspension): Reason => suspensionReason(state.plan.name, suspension);
  const added = suspensions.filter((suspension) => !state.suspensions.includes(suspension));
  const lifted = state.suspensions
    .filter((suspension) => !suspensions.includes(suspension))
    .map((one) => reasonOf(one).key);
  state.suspensions = suspensions;
  const holders = [
    ...state.steps.filter((progress) => mayWork(state, progress)),
    ...(state.following ? [state.following] : []),
  ];
  for (const holder of holders) {
    const holding = added.filter(
      ({ step }) => step === undefined || ('name' in holder && namesStep(step, holder.name)),
    );
    holder.reasons = [...holder.reasons.filter(({ key }) => !lifted.includes(key)), ...holding.map(reasonOf)];
  }
}

function approve(state: PlanState, { unit, step, by }: Control): Ack {
  const wanted = state.steps.flatMap((progress) =>
    progress.reasons.filter(({ kind }) => kind === 'approval').map((reason) => ({ progress, reason })),
  );
  const matching = wanted.filter(
    ({ progress, reason }) =>
      (unit === undefined || unit === (reason.unit ?? progress.next)) &&
      (step === undefined || namesStep(step, progress.name)),
  );
  const pending = wanted.map(({ reason }) => reason.message).join('; ');
  const [match, another] = matching;
  if (!match) return reject(pending ? `that is not what is waiting: ${pending}` : 'nothing is waiting for approval');
  if (another) return reject(`name one with --unit or NAME/STEP: ${pending}`);

  const { progress, reason } = match;
  progress.approvals = [...progress.approvals, { subject: reason.unit ?? progress.name, by }].slice(-APPROVALS_KEPT);
  progress.reasons = progress.reasons.filter((other) => other !== reason);
  return accept(`approved ${reason.unit ?? `step ${progress.name}`}`);
}

function override(state: PlanState, { past, message, by, at, until, step, unit }: Control): Ack {
  if (!past) return reject('an override must say what it passes, as in {"past": ["window"], "message": "why"}');
  if (message === undefined) return reject('an override needs a message that says why');
  if (state.overrides.length >= MAX_OVERRIDES) return reject(`${MAX_OVERRIDES} overrides are unused already`);

  const named = state.steps.filter(({ name }) => namesStep(step ?? name, name));
  const steps = named.filter(({ next }) => unit === undefined || unit === next);
  const atGate = steps.flatMap(({ reasons }) => reasons).filter(({ kind }) => past.includes(kind) && kind !== 'drain');
  // A blocked drain belongs to a unit that is under way, so that unit is the one let past.
  const draining = named
    .flatMap(({ active }) => active)
    .filter((active) => past.includes('drain') && (unit === undefined || unit === active.unit))
    .find(({ reasons }) => reasons.some(({ kind }) => kind === 'drain'));
  const inDrain = draining?.reasons.filter(({ kind }) => kind === 'drain') ?? [];
  if (atGate.length + inDrain.length === 0) {
    const standing = [...new Set(standingReasons(state).map(({ kind }) => kind))].join(', ') || 'none';
    return reject(`no reason of kind ${past.join(' or ')} holds ${unit ?? 'the next unit'}; standing: ${standing}`);
  }

  draining?.waived.push(...inDrain.map(({ key }) => key));
  if (atGate.length > 0) {
    const lapses = until ?? new Date((state.isPatched ? Date.now() : Date.parse(at)) + OVERRIDE_LASTS_MS).toISOString();
    state.overrides.push({ by, message, past, until: lapses, keys: atGate.map(({ key }) => key), step, unit });
    for (const progress of steps) progress.reasons = progress.reasons.filter((reason) => !atGate.includes(reason));
  }
  return accept(`one unit may pass ${[...atGate, ...inDrain].map(describeReason).join('; ')}`);
}

function abort(state: PlanState, { by, at, message, unit }: Control): Ack {
  const known = state.steps.flatMap(({ next, active, failures, deferred }) => [
    next,
    ...[...active, ...failures, ...deferred].map((other) => other.unit),
  ]);
  if (unit !== undefined && !known.includes(unit)) return reject(`${unit} is not running, failed or next`);
  state.abort = { by, at, message };
  const running = state.steps.flatMap(({ active }) => active.map((other) => other.unit));
  if (running.length === 0) return accept('aborted');
  return accept(`aborting: a drain stops now, an upgrade is left to finish (${running.slice(0, 10).join(', ')})`);
}
