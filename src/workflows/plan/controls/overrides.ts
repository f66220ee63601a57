import { accept, type Ack, type Control, OVERRIDE_LASTS_MS, reject } from '../../../protocol/controls.js';
import { OVERRIDABLE_IN_UNIT, type Reason } from '../../../protocol/reasons.js';
import { describeReason } from '../../../protocol/status.js';
import { namesStep } from '../../../protocol/suspensions.js';
import type { ActiveUnit, Override, OverrideFields, PlanState, StepProgress, WaiverFields } from '../state/fields.js';
import { dropReasons, standingReasons } from '../state/reasons.js';
import type { PlanStore } from '../state/store.js';

const MAX_OVERRIDES = 20;

export function override(run: PlanStore, { past, message, by, at, until, step, unit }: Control): Ack {
  const state: PlanState & OverrideFields = run.state;
  if (!past) return reject('an override must say what it passes, as in {"past": ["window"], "message": "why"}');
  if (message === undefined) return reject('an override needs a message that says why');
  if (state.overrides.length >= MAX_OVERRIDES) return reject(`${MAX_OVERRIDES} overrides are unused already`);

  const isInUnit = ({ kind }: Reason): boolean => kind === OVERRIDABLE_IN_UNIT;
  const named = state.steps.filter(({ name }) => namesStep(step ?? name, name));
  const steps = named.filter(({ next }) => unit === undefined || unit === next);
  const atGate = steps.flatMap(({ reasons }) => reasons).filter((one) => past.includes(one.kind) && !isInUnit(one));
  const blocked: (ActiveUnit & WaiverFields) | undefined = named
    .flatMap(({ active }) => active)
    .filter((active) => past.includes(OVERRIDABLE_IN_UNIT) && (unit === undefined || unit === active.unit))
    .find(({ reasons }) => reasons.some(isInUnit));
  const inUnit = blocked?.reasons.filter(isInUnit) ?? [];
  if (atGate.length + inUnit.length === 0) {
    const standing = [...new Set(standingReasons(state).map(({ kind }) => kind))].join(', ') || 'none';
    return reject(`no reason of kind ${past.join(' or ')} holds ${unit ?? 'the next unit'}; standing: ${standing}`);
  }

  if (blocked) blocked.waived = [...blocked.waived, ...inUnit.map(({ key }) => key)];
  if (atGate.length > 0) {
    const lapses = until ?? new Date((state.isPatched ? Date.now() : Date.parse(at)) + OVERRIDE_LASTS_MS).toISOString();
    const keys = atGate.map(({ key }) => key);
    state.overrides = [...state.overrides, { by, message, past, until: lapses, keys, step, unit }];
    for (const progress of steps) dropReasons(progress, (reason) => atGate.includes(reason));
  }
  return accept(`one unit may pass ${[...atGate, ...inUnit].map(describeReason).join('; ')}`);
}

/** The overrides that the step's next unit may use. */
export function overridesFor({ overrides }: PlanState, { name, next }: StepProgress): Override[] {
  return overrides.filter(({ step = name, unit = next }) => namesStep(step, name) && unit === next);
}

export function dropOverrides(state: OverrideFields, gone: readonly Override[]): void {
  state.overrides = state.overrides.filter((one) => !gone.includes(one));
}

export function expireOverrides(run: PlanStore): void {
  const lapsed = run.state.overrides.filter(({ until }) => Date.parse(until) <= Date.now());
  for (const { by, until, past } of lapsed) {
    run.record({ at: until, event: 'lapsed', detail: `the override by ${by} past ${past.join(', ')} lapsed unused` });
  }
  dropOverrides(run.state, lapsed);
}
