import { Context } from '@temporalio/activity';
import { AlertmanagerSilence } from '../adapters/alertmanager/silences.js';
import { type Access, shownUrl } from '../adapters/http/access.js';
import { HttpClient } from '../adapters/http/client.js';
import type { Silence } from '../plan/model.js';
import { TidegateError } from '../protocol/errors.js';
import type { Unit } from '../protocol/units.js';
import { matchersFor } from '../rules/silence.js';
import type { Dependencies } from './dependencies.js';
import { accessOf } from './health/checks.js';
import { variablesOf } from './variables.js';

const RENEWALS_PER_LEASE = 3;

/** The first and the last return what went wrong, and do not fail for it. */
export interface SilenceActivities {
  openSilences: (unit: Unit) => Promise<string[]>;
  /** Runs until it is cancelled. A silence that has lapsed is made anew; one that a person has expired is not. */
  renewSilences: (unit: Unit) => Promise<void>;
  expireSilences: (unit: Unit) => Promise<string[]>;
}

export function silenceActivities(deps: Dependencies): SilenceActivities {
  const http = HttpClient.boundBy(deps, 'urls.silences');
  const leasesOf = (unit: Unit): Lease[] =>
    (unit.step.silence ?? []).flatMap((it, index) => leaseOf(deps, http, unit, [it, index]) ?? []);
  const troublesOf = async (unit: Unit, work: (lease: Lease) => Promise<string | undefined>): Promise<string[]> =>
    (await Promise.all(leasesOf(unit).map(work))).filter((trouble) => trouble !== undefined);
  return {
    openSilences: (unit) => troublesOf(unit, (lease) => lease.renew()),
    expireSilences: (unit) => troublesOf(unit, (lease) => lease.expire()),
    async renewSilences(unit) {
      await Promise.all(leasesOf(unit).map(keepRenewing));
    },
  };
}

async function keepRenewing(lease: Lease): Promise<never> {
  const context = Context.current();
  for (;;) {
    const trouble = await lease.renew();
    if (trouble) context.log.warn(trouble);
    await context.sleep(lease.settings.leaseMs / RENEWALS_PER_LEASE);
  }
}

function leaseOf(
  deps: Dependencies,
  http: HttpClient,
  unit: Unit,
  [settings, index]: [Silence, number],
): Lease | undefined {
  const { url, credentials } = settings;
  const variables = variablesOf(deps, unit);
  const matchers = matchersFor(settings.matchers, (name) => variables[`TIDEGATE_${name.toUpperCase()}`]);
  const comment = `Plan ${unit.ref.plan}, step ${unit.step.name}: ${unit.unit} (${unit.ticket}/${index + 1})`;
  let access: Access = {};
  let isRead = false;
  async function open(content: { matchers: Silence['matchers']; comment: string }): Promise<AlertmanagerSilence> {
    // Read once: the API server may be away by the next renewal.
    if (credentials && !isRead) access = await accessOf(deps, unit.ref, credentials);
    isRead = true;
    return new AlertmanagerSilence(http, { url, access }, content);
  }
  return matchers && new Lease(settings, () => open({ matchers, comment }));
}

class Lease {
  private heldUntil = 0;

  constructor(
    readonly settings: Silence,
    private readonly open: () => Promise<AlertmanagerSilence>,
  ) {}

  renew(): Promise<string | undefined> {
    const { leaseMs } = this.settings;
    return this.attempt('alerts were not silenced', async (silence) => {
      const askedAt = Date.now();
      const [stored] = await silence.find();
      if (!stored && Date.now() < this.heldUntil) this.heldUntil = Infinity;
      if (this.heldUntil === Infinity || Context.current().cancellationSignal.aborted) return;
      await silence.holdFor(leaseMs, stored);
      this.heldUntil = askedAt + leaseMs;
    });
  }

  expire(): Promise<string | undefined> {
    return this.attempt('a silence may last until its lease ends', (silence) => silence.expire());
  }

  private async attempt(
    effect: string,
    work: (silence: AlertmanagerSilence) => Promise<void>,
  ): Promise<string | undefined> {
    try {
      await work(await this.open());
      return undefined;
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      return `${effect} (Alertmanager at ${shownUrl(new URL(this.settings.url))}: ${error.message})`;
    }
  }
}
