import { CancellationScope, condition, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { enqueue, type Notice } from '../../protocol/notifications.js';
import type { AuditEntry } from '../../protocol/status.js';
import { rootFailure } from '../failures.js';
import { findNews, type Told } from './notification-events.js';
import type { PlanRun } from './run.js';
import { targetOf } from './status.js';

export interface Notices {
  told: Told;
  count: number;
  waiting: Notice[];
  /** Kept until the couriers have them, so that continue-as-new loses none. */
  leaving?: Notice[];
}

const { handOverNotices } = proxyActivities<Activities>({
  summary: 'Hand notifications to their couriers',
  startToCloseTimeout: '10s',
  retry: { initialInterval: '200ms', maximumAttempts: 5 },
});

/** Hands a plan's news to workflows of their own, so that the plan talks only to Temporal, and never waits for chat. */
export class Notifier {
  private isBusy = false;

  constructor(private readonly run: PlanRun) {}

  consider(entries: AuditEntry[]): void {
    const { state } = this.run;
    const wanted = state.plan.notify?.flatMap(({ events }) => events) ?? [];
    if (wanted.length === 0) return;
    const notices = (state.notices ??= { told: { occasions: [], suspensions: [] }, count: 0, waiting: [] });
    for (const news of findNews(state, entries, notices.told).filter(({ event }) => wanted.includes(event))) {
      const stamp = { id: `${state.run}-${++notices.count}`, at: new Date().toISOString(), count: 1 };
      notices.waiting = enqueue(notices.waiting, { ...news, ...stamp, ...targetOf(state) });
    }
    if (!this.isBusy) void CancellationScope.nonCancellable(() => this.handOver(notices));
  }

  async handedOver(): Promise<void> {
    if (this.isBusy) await condition(() => !this.isBusy);
  }

  private async handOver(notices: Notices): Promise<void> {
    this.isBusy = true;
    while (notices.leaving ?? notices.waiting.length > 0) {
      const { name: plan, context, notify: destinations = [] } = this.run.state.plan;
      notices.leaving ??= notices.waiting.splice(0);
      await handOverNotices({ plan, context, destinations, notices: notices.leaving }).catch((error: unknown) =>
        this.run.note(`a notification was lost: ${rootFailure(error).message}`),
      );
      notices.leaving = undefined;
    }
    this.isBusy = false;
  }
}
