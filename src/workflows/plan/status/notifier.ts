import { CancellationScope, condition, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import { enqueue } from '../../../protocol/notifications.js';
import type { AuditEntry } from '../../../protocol/status.js';
import { rootFailure } from '../../failures.js';
import type { NotificationState, NotifierFields, PlanState } from '../state/fields.js';
import type { PlanStore } from '../state/store.js';
import { deriveNotifications } from './notifications.js';
import { targetOf } from './status.js';

const { handOverNotices } = proxyActivities<Activities>({
  summary: 'Queue notifications for delivery',
  startToCloseTimeout: '10s',
  retry: { initialInterval: '200ms', maximumAttempts: 5 },
});

/** Passes notifications to delivery workflows, so that the plan talks only to Temporal, and never waits for chat. */
export class Notifier {
  private isBusy = false;

  constructor(private readonly run: PlanStore) {}

  consider(entries: AuditEntry[]): void {
    const state: PlanState & NotifierFields = this.run.state;
    const wanted = state.plan.notify?.flatMap(({ events }) => events) ?? [];
    if (wanted.length === 0) return;
    const notifications = (state.notices ??= { told: { occasions: [], suspensions: [] }, count: 0, waiting: [] });
    for (const content of deriveNotifications(this.run, entries, notifications.told).filter(({ event }) =>
      wanted.includes(event),
    )) {
      const stamp = { id: `${state.run}-${++notifications.count}`, at: new Date().toISOString(), count: 1 };
      notifications.waiting = enqueue(notifications.waiting, { ...content, ...stamp, ...targetOf(this.run) });
    }
    if (!this.isBusy) void CancellationScope.nonCancellable(() => this.flush(notifications));
  }

  async flushed(): Promise<void> {
    if (this.isBusy) await condition(() => !this.isBusy);
  }

  private async flush(notifications: NotificationState): Promise<void> {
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
