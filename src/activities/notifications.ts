import { Context } from '@temporalio/activity';
import { HttpClient } from '../adapters/http/client.js';
import { post } from '../adapters/notifications/post.js';
import { buildRequest } from '../adapters/notifications/requests.js';
import type { Destination, Reference, Service } from '../plan/model.js';
import { serviceUses } from '../plan/policy/uses.js';
import { messageOf, TidegateError, TransientError } from '../protocol/errors.js';
import { notificationsSignal } from '../protocol/messages.js';
import {
  type Delivery,
  DELIVERY_WORKFLOW,
  type DeliveryTarget,
  deliveryWorkflowId,
  type Notification,
} from '../protocol/notifications.js';
import type { Dependencies } from './dependencies.js';

export interface NotificationActivities {
  handOverNotices: (
    request: Omit<DeliveryTarget, 'destination'> & { destinations: Destination[]; notices: Notification[] },
  ) => Promise<void>;
  deliverNotice: (request: { route: DeliveryTarget; notice: Notification }) => Promise<Delivery>;
}

type Needs = Pick<Dependencies, 'clusters' | 'env' | 'policy'>;

export function notificationActivities(deps: Needs): NotificationActivities {
  const { env } = deps;
  const http = HttpClient.boundBy(deps, 'urls.notifications');

  async function tryToDeliver(
    { plan, context, destination }: DeliveryTarget,
    notification: Notification,
  ): Promise<Delivery> {
    const resolve = (reference: Reference): Promise<string> => valueOf(deps, context, reference);
    try {
      deps.policy.require(...serviceUses(destination.service, env));
      return await post(http, await buildRequest(destination.service, notification, { plan, env, resolve }));
    } catch (error) {
      return { result: error instanceof TransientError ? 'later' : 'refused', problem: messageOf(error) };
    }
  }

  return {
    async handOverNotices({ destinations, notices: notifications, ...sender }) {
      const { client, info } = Context.current();
      const { taskQueue } = info;
      for (const destination of destinations) {
        const wanted = notifications.filter(({ event }) => destination.events.includes(event));
        if (wanted.length === 0) continue;
        await client.workflow.signalWithStart(DELIVERY_WORKFLOW, {
          workflowId: deliveryWorkflowId(sender.plan, taskQueue, destination),
          taskQueue,
          args: [{ route: { ...sender, destination } satisfies DeliveryTarget }],
          staticSummary: `Notifications of plan ${sender.plan}`,
          signal: notificationsSignal,
          signalArgs: [wanted],
        });
      }
    },

    async deliverNotice({ route, notice: notification }) {
      const delivery = await tryToDeliver(route, notification);
      if (delivery.result === 'sent') return delivery;
      const problem = `could not notify ${describeService(route.destination.service)}: ${delivery.problem}`;
      Context.current().log.warn(problem);
      return { ...delivery, problem };
    },
  };
}

async function valueOf({ clusters, env }: Needs, context: string | undefined, reference: Reference): Promise<string> {
  // The schema checks this too, but the delivery workflow can be started without a plan.
  if ('env' in reference && !reference.env.startsWith('TIDEGATE_NOTIFY_')) {
    throw new TidegateError('only variables named TIDEGATE_NOTIFY_* may be read; rename it');
  }
  const value =
    'env' in reference
      ? env[reference.env]
      : (await clusters.get(context).readSecret(reference.secret))?.[reference.key];
  if (value?.trim()) return value.trim();
  throw new TidegateError(`${describeReference(reference)} is missing or empty; set it`);
}

function describeService(service: Service): string {
  if (service.kind === 'slack-bot') return `slack (channel ${service.channel})`;
  return `${service.kind} (${describeReference(service.url)})`;
}

function describeReference(reference: Reference): string {
  if ('env' in reference) return `the worker's ${reference.env}`;
  return `key ${reference.key} of Secret ${reference.secret.namespace}/${reference.secret.name}`;
}
