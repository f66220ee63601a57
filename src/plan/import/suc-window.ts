import { DAY_NAMES, EVERY_DAY } from '../calendar/spelling.js';
import type { Mapping } from '../json.js';
import type { SucPlan } from './suc-plan.js';

const DAY_SECONDS = 86_400;
const PATH = ['spec', 'window'];

/** Windows that are open when the Plan's is. */
export function windowsOf({ spec: { window }, warn }: SucPlan): Mapping[] | undefined {
  if (!window) return undefined;
  const listed = EVERY_DAY.filter((day) => !window.days?.length || window.days.flat().includes(day));
  const days = listed.length === 7 ? undefined : listed.map((day) => DAY_NAMES[day - 1]?.slice(0, 3));
  const from = (window.startTime ?? 0) % DAY_SECONDS;
  const end = window.endTime ?? DAY_SECONDS;
  // The controller includes the last second, which matters only where the window would else be empty or leave a gap.
  const to = end === from || end === DAY_SECONDS - 1 ? end + 1 : end;
  const timeZone = window.timeZone === 'Local' ? 'UTC' : (window.timeZone ?? 'UTC');
  function between(opens: number, closes: number): Mapping {
    return { days, from: clock(opens), to: clock(closes), timeZone };
  }

  warn(PATH, 'the window is now checked before every node; the controller let a rollout run on past the close.');
  if (window.timeZone === 'Local')
    warn([...PATH, 'timeZone'], 'Local is taken as UTC. Name the zone if the controller ran in another.');
  if (end === from) warn(PATH, 'startTime equals endTime, so the window is open for one second. Lengthen it.');
  if (to > from || !days) return [between(from, to)];
  if (to === 0) return [between(from, DAY_SECONDS)];
  warn(
    PATH,
    `the controller reads this as 00:00 to ${clock(to)} and ${clock(from)} to 24:00 of each listed day, and that is kept. For one night instead, write one window from ${clock(from)} to ${clock(to)}.`,
  );
  return [between(0, to), between(from, DAY_SECONDS)];
}

function clock(seconds: number): string {
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts
    .map((part) => String(part).padStart(2, '0'))
    .join(':')
    .replace(/:00$/, '');
}
