import type { Reference, Service } from '../../plan/model.js';
import { slackApiIn } from '../../plan/policy/uses.js';
import { slashCommandIn, withChatHints } from '../../protocol/chat-hints.js';
import { mattermostButton, mattermostText, slackMessage, type ChatMessage } from '../../protocol/chat-message.js';
import type { Notification } from '../../protocol/notifications.js';
import { targetLines } from '../../protocol/status-view.js';
import { buttonSignature, webhookSignature } from '../../signing.js';

/** A request that is ready to send. All of it is secret. */
export interface WebhookRequest {
  address: string;
  json: string;
  authorization?: string;
  headers?: Record<string, string>;
}

export interface Sender {
  plan: string;
  env: NodeJS.ProcessEnv;
  resolve: (reference: Reference) => Promise<string>;
}

/** A bot token goes only to Slack, and a signing key nowhere, so a plan cannot have a secret sent where it likes. */
export async function buildRequest(
  service: Service,
  notification: Notification,
  { plan, env, resolve }: Sender,
): Promise<WebhookRequest> {
  const message = withChatHints(messageOf(notification), { slashCommand: slashCommandIn(env) });
  switch (service.kind) {
    case 'slack':
      return { address: await resolve(service.url), json: JSON.stringify(slackMessage(message)) };
    case 'slack-bot':
      return {
        address: `${slackApiIn(env)}/chat.postMessage`,
        authorization: `Bearer ${await resolve(service.token)}`,
        json: JSON.stringify({ channel: service.channel, ...slackMessage(message) }),
      };
    case 'mattermost': {
      const attachments = await mattermostAttachments(service, message, resolve);
      return {
        address: await resolve(service.url),
        json: JSON.stringify({ text: mattermostText(message), attachments }),
      };
    }
    case 'webhook': {
      const { id, lines, buttons, ...facts } = notification;
      const json = JSON.stringify({ id, plan, ...facts, text: lines.join('\n'), occasion: buttons?.[0]?.occasion });
      const timestamp = String(Math.floor(Date.now() / 1000));
      const signature = webhookSignature(await resolve(service.signingKey), { id, timestamp, body: json });
      const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature };
      return { address: await resolve(service.url), json, headers };
    }
  }
}

function messageOf(notification: Notification): ChatMessage {
  const { event, title, count, lines, buttons } = notification;
  return {
    title: count > 1 ? `${title} (${count} events)` : title,
    lines: [...lines, ...targetLines(notification)],
    verbatim: event === 'halted' ? lines.slice(2).filter(isLog) : [],
    buttons,
  };
}

/** After its heading and its first cause, a halt has the causes of other units, their logs, and its commands. */
function isLog(line: string): boolean {
  return !/^(\w+\/\S+|Commands): /.test(line);
}

async function mattermostAttachments(
  { buttons: settings }: Extract<Service, { kind: 'mattermost' }>,
  { buttons }: ChatMessage,
  resolve: Sender['resolve'],
): Promise<unknown[] | undefined> {
  if (!settings || !buttons) return undefined;
  const key = await resolve(settings.signingKey);
  const url = `${settings.chatops.replace(/\/$/, '')}/mattermost/actions`;
  return [{ actions: buttons.map((press) => mattermostButton(press, url, buttonSignature(key, press))) }];
}
