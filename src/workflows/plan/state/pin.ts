import type { Step } from '../../../plan/model.js';
import type { Pin } from '../../../protocol/units.js';
import type { RunContext } from '../driver.js';
import { type PinFields, RELIST, type StepProgress } from './fields.js';
import type { PlanStore } from './store.js';

type Writable = StepProgress & PinFields;

/** Returns the pin as it is stored. */
export function applyPin(run: RunContext, progress: Writable, step: Step, pin: Pin): Pin {
  dropPinNotes(run, progress);
  // When versions were first seen is kept with the step's observation.
  progress.pin = { ...pin, firstSeen: undefined };
  progress.pinned = step;
  progress.repin = undefined;
  if (progress.done === 0) progress.from = pin.from;
  for (const note of pin.notes) run.note(`${step.name}: ${note}`);
  return progress.pin;
}

export function requestRepin(progress: Writable): void {
  if (progress.pin) progress.repin = 'all';
}

/** For a step that sleeps before its first unit: its units are listed again when its window opens. */
export function relistAtNextWindow(run: PlanStore, progress: Writable): void {
  if (!progress.hasStarted && run.driverFor(progress).needsRelist?.(progress)) progress.repin ??= RELIST;
}

export function dropPinNotes(run: RunContext, { name, pin }: StepProgress): void {
  run.dropNotes((note) => pin?.notes.some((own) => note === `${name}: ${own}`) ?? false);
}
