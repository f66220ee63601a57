import { ActivityCancellationType, CancellationScope, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { Unit } from '../protocol/units.js';
import { longRunning } from './activity-options.js';
import { rootFailure } from './failures.js';

/** The Alertmanager silences of one unit. Whatever goes wrong with them is a note, and never holds or fails the unit. */
export class UnitSilences {
  private readonly scope = new CancellationScope();
  private readonly notes = new Set<string>();

  private constructor(private readonly unit: Unit) {}

  /** They are not cancelled with the unit, whose upgrade may go on after an abort. */
  static open(unit: Unit): Promise<UnitSilences> {
    return CancellationScope.nonCancellable(() => new UnitSilences(unit).open());
  }

  private async open(): Promise<this> {
    const { unit } = this;
    await this.note(brief('Silence alerts').openSilences(unit));
    const cancellationType = ActivityCancellationType.TRY_CANCEL;
    const { renewSilences } = proxyActivities<Activities>({ ...longRunning('Renew the silences'), cancellationType });
    this.scope.run(() => renewSilences(unit)).catch(() => undefined);
    return this;
  }

  /** Returns the notes. */
  async close(): Promise<string[]> {
    this.scope.cancel();
    // Where none could be made, that none could be expired says nothing more.
    const hasFailed = this.notes.size > 0;
    const expiring = brief('Expire the silences').expireSilences(this.unit);
    await (hasFailed ? expiring.catch(() => undefined) : this.note(expiring));
    return [...this.notes];
  }

  private async note(troubles: Promise<string[]>): Promise<void> {
    const failed = (error: unknown): string[] => [`its silences failed: ${rootFailure(error).message}`];
    for (const trouble of await troubles.catch(failed)) this.notes.add(trouble);
  }
}

function brief(summary: string): Activities {
  return proxyActivities<Activities>({ summary, startToCloseTimeout: '20s', retry: { maximumAttempts: 2 } });
}
