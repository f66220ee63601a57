import { IANAZone } from 'luxon';
import type { Application, SyncWindow } from '../../adapters/argocd/objects.js';
import { parseCron } from '../../plan/calendar/cron.js';
import { DAY_MS } from '../../plan/calendar/spans.js';
import { matchesGlob } from '../../plan/glob.js';

// Sync windows, judged as Argo CD judges them. It tells nobody when one holds an automated sync back.

const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1, us: 0, µs: 0, ns: 0 };
const MAX_DAYS = 3660;

export interface Closure {
  cause: 'deny' | 'no-allow' | 'invalid';
  windows: SyncWindow[];
}

/** Why the Application may not be synced now; undefined if it may. */
export function closureOf(
  all: readonly SyncWindow[],
  application: Application,
  { now, isManual }: { now: number; isManual: boolean },
): Closure | undefined {
  const judged = all.filter((it) => appliesTo(it, application)).map((it) => ({ it, isActive: isActive(it, now) }));
  const having = (isWanted: boolean | undefined, kind?: string): SyncWindow[] =>
    judged.filter(({ it, isActive }) => isActive === isWanted && (kind ?? it.kind) === it.kind).map(({ it }) => it);
  if (having(undefined).length > 0) return { cause: 'invalid', windows: having(undefined) };
  const denying = having(true, 'deny');
  if (denying.length === 0 && having(true, 'allow').length > 0) return undefined;
  const windows = denying.length > 0 ? denying : having(false, 'allow');
  if (windows.every(({ manualSync }) => isManual && manualSync)) return undefined;
  return { cause: denying.length > 0 ? 'deny' : 'no-allow', windows };
}

function appliesTo(window: SyncWindow, { metadata, spec: { destination = {} } }: Application): boolean {
  const subjects: [string[] | undefined, string[]][] = [
    [window.applications, [metadata.name]],
    [window.clusters, [destination.name, destination.server].flatMap((it) => it || [])],
    [window.namespaces, [destination.namespace ?? '']],
  ];
  const verdicts = subjects.flatMap(([globs, names]) =>
    globs?.length ? [globs.some((glob) => names.some((name) => matches(glob, name)))] : [],
  );
  return verdicts.includes(true) && !(window.andOperator && verdicts.includes(false));
}

/** To Argo CD a slash, as in a server's address, is a character like any other. */
function matches(glob: string, name: string): boolean {
  return matchesGlob(glob.replaceAll('/', ' '), name.replaceAll('/', ' '));
}

/** Undefined if it cannot be read. Argo CD applies the zone's offset of now to the whole window, and UTC for a bad zone. */
function isActive({ schedule = '', duration = '', timeZone = '' }: SyncWindow, now: number): boolean | undefined {
  const lengthMs = millisecondsIn(duration);
  const cron = cronOf(schedule);
  if (lengthMs === undefined || !cron) return undefined;
  const wall = now + (IANAZone.create(timeZone).offset(now) || 0) * 60_000;
  const today = Math.floor(wall / DAY_MS);
  for (let day = today; day >= Math.max(Math.floor((wall - lengthMs) / DAY_MS), today - MAX_DAYS); day -= 1) {
    const latest = cron.firesOn(day) ? cron.times.findLast((time) => day * DAY_MS + time <= wall) : undefined;
    if (latest !== undefined) return day * DAY_MS + latest > wall - lengthMs;
  }
  return false;
}

function cronOf(schedule: string): ReturnType<typeof parseCron> | undefined {
  try {
    return schedule.trim().startsWith('@') ? undefined : parseCron(schedule);
  } catch {
    return undefined;
  }
}

/** A duration as Go writes it. */
function millisecondsIn(text: string): number | undefined {
  const parts = [...text.matchAll(/(\d+(?:\.\d*)?|\.\d+)(h|ms|m|s|us|µs|ns)/g)];
  if (text !== '0' && (text === '' || parts.map(([whole]) => whole).join('') !== text)) return undefined;
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}
