import {
  condition,
  continueAsNew,
  getExternalWorkflowHandle,
  proxyActivities,
  proxySinks,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { DeliveryEnd, DeliverySinks } from '../protocol/delivery-sink.js';
import { fleetWorkflowId, planWorkflowId } from '../protocol/ids.js';
import { notificationsSignal, undeliveredSignal } from '../protocol/messages.js';
import { type Delivery, type DeliveryTarget, enqueue, type Notification } from '../protocol/notifications.js';
import { rootFailure } from './failures.js';

const MAX_TRIES = 14;
const MAX_BACKOFF_MS = 300_000;
const USEFUL_FOR_MS = 86_400_000;
const IDS_KEPT = 100;
/** Slack accepts a message a second. After a burst, delivery slows down, and what waits is merged. */
const PAUSE_MS = 1000;
const BURST = 8;
const PAUSE_AFTER_BURST_MS = 15_000;

const { deliverNotice } = proxyActivities<Activities>({
  summary: 'Post a notification',
  startToCloseTimeout: '30s',
  retry: { maximumAttempts: 1 },
});

const { deliverySink } = proxySinks<DeliverySinks>();

/**
 * Delivers one plan's notifications to one destination, in order, and ends when there are none. It outlives the plan.
 */
export async function deliverNotices({
  route,
  waiting = [],
}: {
  route: DeliveryTarget;
  waiting?: Notification[];
}): Promise<void> {
  let queue = waiting;
  let seen: string[] = [];
  setHandler(notificationsSignal, (notifications) => {
    queue = notifications.filter(({ id }) => !seen.includes(id)).reduce(enqueue, queue);
    seen = [...seen, ...notifications.map(({ id }) => id)].slice(-IDS_KEPT);
  });
  const isUrgent = (): boolean => queue.some(({ event }) => event === 'finished' || event === 'halted');

  let sent = 0;
  for (let notification = queue.shift(); notification; notification = queue.shift()) {
    const result = await deliver(route, notification);
    if (!workflowInfo().unsafe.isReplaying) {
      deliverySink.record({ plan: route.plan, service: route.destination.service.kind, result });
    }
    if (notification.event !== 'finished') await sleep(PAUSE_MS, { summary: 'Pause between messages' });
    if (++sent >= BURST && queue.length > 0) await condition(isUrgent, PAUSE_AFTER_BURST_MS);
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof deliverNotices>({ route, waiting: queue });
  }
}

async function deliver(route: DeliveryTarget, notification: Notification): Promise<DeliveryEnd['result']> {
  for (let tries = 1; tries <= MAX_TRIES && Date.now() - Date.parse(notification.at) < USEFUL_FOR_MS; tries++) {
    const delivery = await deliverNotice({ route, notice: notification }).catch((error: unknown): Delivery => ({
      result: 'later',
      problem: rootFailure(error).message,
    }));
    if (delivery.result === 'sent') return 'sent';
    const { result, problem, retryAfterMs = 0 } = delivery;
    if (result === 'refused' || tries === MAX_TRIES) await tellPlan(route, problem);
    if (result === 'refused') return 'failed';
    const backoffMs = Math.min(1000 * 2 ** (tries - 1), MAX_BACKOFF_MS);
    await sleep(Math.min(Math.max(backoffMs, retryAfterMs), USEFUL_FOR_MS), { summary: 'Wait to try again' });
  }
  return 'failed';
}

/** Reports a failed delivery to the plan, unless that has ended. The worker logs it too. */
async function tellPlan({ plan, isFleet }: DeliveryTarget, problem: string): Promise<void> {
  await getExternalWorkflowHandle((isFleet ? fleetWorkflowId : planWorkflowId)(plan))
    .signal(undeliveredSignal, problem)
    .catch(() => undefined);
}
