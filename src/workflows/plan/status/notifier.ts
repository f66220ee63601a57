import { CancellationScope, condition, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import { enqueue, type Notification } from '../../../protocol/notifications.js';
import type { AuditEntry } from '../../../protocol/status.js';
import { rootFailure } from '../../failures.js';
import { deriveNotifications, type AlreadyNotified } from './notifications.js';
import type { PlanRun } from '../run.js';
import { targetOf } from './status.js';

export interface NotificationState {
  told: AlreadyNotified;
  count: number;
  waiting: Notification[];
  /** Kept until the couriers have them, so that continue-as-new loses none. */
  leaving?: Notification[];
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
    const notifications = (state.notices ??= { told: { occasions: [], suspensions: [] }, count: 0, waiting: [] });
    for (const content of deriveNotifications(state, entries, notifications.told).filter(({ event }) =>
      wanted.includes(event),
    )) {
      const stamp = { id: `${state.run}-${++notifications.count}`, at: new Date().toISOString(), count: 1 };
      notifications.waiting = enqueue(notifications.waiting, { ...content, ...stamp, ...targetOf(state) });
    }
    if (!this.isBusy) void CancellationScope.nonCancellable(() => this.handOver(notifications));
  }

  async handedOver(): Promise<void> {
    if (this.isBusy) await condition(() => !this.isBusy);
  }

  private async handOver(notifications: NotificationState): Promise<void> {
    this.isBusy = true;
    while (notifications.leaving ?? notifications.waiting.length > 0) {
      const { name: plan, context, notify: destinations = [] } = this.run.state.plan;
      notifications.leaving ??= notifications.waiting.splice(0);
      await handOverNotices({ plan, context, destinations, notices: notifications.leaving }).catch((error: unknown) =>
        this.run.note(`a notification was lost: ${rootFailure(error).message}`),
      );
      notifications.leaving = undefined;
    }
    this.isBusy = false;
  }
}
