import { type OneUnitPin, type OneUnitStep, unitNameOf } from '../../protocol/steps/one-unit.js';
import type { StepDriver } from '../plan/driver.js';
import type { StepProgress } from '../plan/state/fields.js';

export interface OneUnitProgress<S extends OneUnitStep = OneUnitStep> extends StepProgress {
  readonly pin?: OneUnitPin;
  readonly pinned?: S;
  /** The unit that failed last, until one is done. */
  failedUnit?: string;
}

/** What the drivers of all kinds that have a single unit share. */
export const oneUnitDriver = {
  subject: ({ name }) => name,

  pin: (_run, _progress, { kind }) => Promise.resolve({ kind, isDue: true, notes: [] }),

  onPinned({ pinned }, { isDue, from, version }) {
    if (!isDue || !pinned) return { summary: `already at ${from}` };
    return { summary: version === undefined ? unitNameOf(pinned) : `${from} → ${version}`, next: unitNameOf(pinned) };
  },

  target: ({ version }) => version,

  counts: ({ pin, active, failures }) => ({
    toCome: pin && Number(pin.isDue && active.length === 0 && !failures.some(({ of }) => of === 'unit')),
  }),

  onUnitEnded(_run, progress, { unit }, { result }): undefined {
    if (result === 'failed') progress.failedUnit = unit;
    if (result !== 'done' || !progress.pin) return;
    progress.pin.isDue = false;
    progress.failedUnit = undefined;
  },

  onAbandoned(progress) {
    progress.failedUnit = undefined;
    return 1;
  },

  unfinishedWork: ({ failedUnit }) => (failedUnit === undefined ? [] : [failedUnit]),

  takeOver(successor, removed) {
    successor.failedUnit ??= removed.failedUnit;
  },
} satisfies Partial<StepDriver<OneUnitStep, OneUnitProgress>>;
