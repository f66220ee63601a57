import type { Policy } from '../adapters/policy.js';
import { plansOf } from '../plan/fleet/cluster-plan.js';
import type { Fleet } from '../plan/fleet/model.js';
import type { Calendar, CalendarReading, Plan } from '../plan/model.js';
import { isCalendarFile } from '../protocol/calendars.js';
import { calendarWarnings, pastFreezeWarnings, unreadableReasons, withEvents } from '../rules/schedule/calendars.js';

/** A plan's schedules, as a worker would find them at some time. */
export interface ReadSchedules {
  /** The plan, with its calendars' events among the freezes of every schedule. */
  plan: Plan;
  /** A sentence for each calendar that cannot be read, and would shut the gate. */
  unreadable: string[];
  warnings: string[];
  /** Events from this instant on were left out. Infinity if there are none. */
  cutAt: number;
}

export async function readSchedules(
  plan: Plan,
  env: NodeJS.ProcessEnv,
  now: number,
  policy?: Policy,
): Promise<ReadSchedules> {
  const { schedule } = plan;
  const readings = await read(schedule.calendars ?? [], env, now, policy);
  const steps = plan.steps.map((step) => ({ ...step, schedule: withEvents(step.schedule, readings) }));
  return {
    plan: { ...plan, schedule: withEvents(schedule, readings), steps },
    unreadable: unreadableReasons(schedule, readings).map(({ message }) => `The ${message}.`),
    warnings: [...pastFreezeWarnings(schedule, now), ...calendarWarnings(readings, now)],
    cutAt: Math.min(...readings.map((reading) => ('error' in reading ? Infinity : (reading.cutAt ?? Infinity)))),
  };
}

/** What can be said without the network. A file that cannot be read is only a warning, since the worker may have it. */
export async function scheduleWarnings(given: Plan | Fleet, now: number): Promise<string[]> {
  const distinct = new Map(plansOf(given).map((plan) => [JSON.stringify(plan.schedule), plan]));
  return [...new Set((await Promise.all([...distinct.values()].map((plan) => warningsOf(plan, now)))).flat())];
}

async function warningsOf(plan: Plan, now: number): Promise<string[]> {
  const calendars = plan.schedule.calendars?.filter(({ source }) => isCalendarFile(source));
  const { unreadable, warnings } = await readSchedules({ ...plan, schedule: { ...plan.schedule, calendars } }, {}, now);
  return [...unreadable, ...warnings];
}

async function read(
  calendars: Calendar[],
  env: NodeJS.ProcessEnv,
  now: number,
  policy?: Policy,
): Promise<CalendarReading[]> {
  if (calendars.length === 0) return [];
  // Loaded late, so that the quick commands stay quick for a plan that has no calendar.
  const { Calendars } = await import('../adapters/calendars/calendars.js');
  return new Calendars(env, policy).read(calendars, now);
}
