import { LRUCache } from 'lru-cache';
import { readCalendar } from '../../plan/calendar/ical/freezes.js';
import type { Calendar, CalendarReading } from '../../plan/model.js';
import { calendarUses } from '../../plan/policy/uses.js';
import { messageOf } from '../../protocol/errors.js';
import { HttpClient } from '../http/client.js';
import { type Policy, UNRESTRICTED } from '../policy.js';
import { oneLine } from '../redaction.js';
import { readSource } from './source.js';

const CONTENTS_LAST_MS = 60_000;
const FAILURE_LASTS_MS = 10_000;
const MAX_CALENDARS = 200;
const MAX_CAUSE_LENGTH = 500;

interface Cached {
  reading: Promise<CalendarReading>;
  askedAt: number;
  /** Infinity while it is being read, so that callers share one request. */
  lastsMs: number;
}

/** Reads plans' calendars. The gate is judged many times for each unit, so a reading is kept for a short while. */
export class Calendars {
  readonly #http: HttpClient;
  readonly #cache = new LRUCache<string, Cached>({ max: MAX_CALENDARS });

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly policy: Policy = UNRESTRICTED,
  ) {
    this.#http = HttpClient.boundBy({ env, policy }, 'urls.calendars');
  }

  /** One reading for each, which holds any error. `now` is the caller's clock, and also tells a reading's age. */
  read(calendars: readonly Calendar[], now: number): Promise<CalendarReading[]> {
    return Promise.all(calendars.map((calendar) => this.#cached(calendar, now)));
  }

  #cached(calendar: Calendar, now: number): Promise<CalendarReading> {
    const key = JSON.stringify(calendar);
    const known = this.#cache.get(key);
    if (known && Math.abs(now - known.askedAt) < known.lastsMs) return known.reading;

    const began = performance.now();
    const reading = this.#fresh(calendar, now).then((result) => {
      cached.lastsMs = 'error' in result ? performance.now() - began + FAILURE_LASTS_MS : CONTENTS_LAST_MS;
      return result;
    });
    const cached: Cached = { reading, askedAt: now, lastsMs: Infinity };
    this.#cache.set(key, cached);
    return reading;
  }

  async #fresh(calendar: Calendar, now: number): Promise<CalendarReading> {
    try {
      this.policy.require(...calendarUses(calendar.source, this.env));
      return { calendar, ...readCalendar(await readSource(calendar.source, this.#http, this.env), calendar, now) };
    } catch (error) {
      return { calendar, error: oneLine(messageOf(error), MAX_CAUSE_LENGTH) };
    }
  }
}
