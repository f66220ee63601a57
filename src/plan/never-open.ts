import { openingsFrom } from './calendar/openings.js';
import { offsetAt } from './calendar/zone.js';
import type { ValidationIssue, Path } from './validation.js';
import type { Window } from './model.js';

/** Windows repeat, so any date will do. A fixed one keeps a plan's validity from depending on the clock. */
const REFERENCE = Date.UTC(2027, 0, 1);
const LAST_LOOK = Date.UTC(2029, 0, 1);
const MAX_CLOCK_CHANGE_MS = 2 * 3_600_000;
const PLAN_WINDOWS: Path = ['spec', 'windows'];

/** Finds windows that never open: by themselves, for their `minRemaining`, or where a step's meet the plan's. */
export function findNeverOpen(plan: Window[], steps: { windows: Window[]; path: Path }[]): ValidationIssue[] {
  const ofPlan = findInList(plan, PLAN_WINDOWS);
  // The steps of a group share one place in the file, and mostly their windows too.
  const distinct = new Map(steps.map((step) => [JSON.stringify(step), step]));
  const ofSteps = [...distinct.values()].flatMap(({ windows, path }) => {
    const own = findInList(windows, path);
    if (own.length > 0 || ofPlan.length > 0 || plan.length === 0 || windows.length === 0) return own;
    if (opens([plan, windows], true)) return [];
    const cause = opens([plan, windows], false) ? 'for less than minRemaining' : 'at no time';
    return [
      {
        path,
        message: `this step can never start: its windows and the plan's are both open ${cause}. Make them overlap more.`,
      },
    ];
  });
  return [...ofPlan, ...ofSteps];
}

function findInList(windows: Window[], path: Path): ValidationIssue[] {
  const dead = windows.flatMap((window, index) =>
    opens([[window]], false)
      ? []
      : [
          {
            path: [...path, index],
            message: 'this window can never open: no such date or time exists. Check its day and month.',
          },
        ],
  );
  if (dead.length > 0 || windows.length === 0 || opens([windows], true)) return dead;
  const message =
    'the window can never open for a unit: it is no longer than minRemaining. Lengthen it, or lower minRemaining.';
  return [{ path: [...path, 0, 'minRemaining'], message }];
}

/** An opening that is long enough for `minRemaining` only on the night when the clocks go back does not count. */
function opens(windowSets: Window[][], honourMinRemaining: boolean): boolean {
  const windows = windowSets.flat();
  const needed = honourMinRemaining ? Math.max(...windows.map((window) => window.minRemainingMs)) : 0;
  for (const span of openingsFrom({ windowSets, freezes: [] }, REFERENCE, honourMinRemaining)) {
    const isStretched = ({ timeZone }: Window): boolean =>
      offsetAt(timeZone, span.opens) > offsetAt(timeZone, span.closes + needed);
    if (needed === 0 || span.closes - span.opens > MAX_CLOCK_CHANGE_MS || !windows.some(isStretched)) return true;
    if (span.opens > LAST_LOOK) break;
  }
  return false;
}
