import * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import { NOTIFICATION_EVENTS, type NotificationEvent } from '../../protocol/notification-events.js';
import { digestOf } from '../json.js';
import type { Destination, Reference, Service } from '../model.js';
import { choice, field, type Field, matching, textField } from './fields.js';
import { secretRef, url } from './names.js';
import { block, either, exactlyOne, list, optionalList } from './structure.js';

const MAX_DESTINATIONS = 10;

// No error here quotes what was written, which may be the secret itself.

const variable = textField('variable', (name) => {
  if (/^TIDEGATE_NOTIFY_[A-Z0-9_]{1,100}$/.test(name)) return name;
  throw new UsageError(
    "a plan may read only the worker's variables that are named TIDEGATE_NOTIFY_*, in upper case. Rename the variable.",
  );
});

const inline = field<never>({ type: 'null', not: {} }, () => {
  throw new UsageError(
    'the plan is stored in Temporal, so this must be a reference. Write {env: TIDEGATE_NOTIFY_NAME} or {secret: namespace/name}.',
  );
});

const place = block(
  {
    env: variable.optional().describe('A variable of the worker, named `TIDEGATE_NOTIFY_*`.'),
    secret: secretRef.optional().describe("A Secret in the plan's cluster."),
    key: matching('key', /^[-\w.]{1,253}$/, 'Use letters, digits, "-", "_" and ".".')
      .optional()
      .describe("The key in the Secret. Default: the setting's name (`url`, `token` or `signingKey`)."),
  },
  (keys) => {
    exactlyOne(keys, 'env', 'secret');
    if (keys.has('env') && keys.has('key')) keys.complain('key goes with secret, not with env. Remove it.', 'key');
  },
).meta({ id: 'reference' });

function reference(defaultKey: string): Field<Reference> {
  return either(inline, place).transform(({ env = '', secret, key = defaultKey }) =>
    secret ? { secret, key } : { env },
  );
}

const slack = block(
  {
    url: reference('url').optional().describe('The address of an incoming webhook.'),
    token: reference('token').optional().describe('A bot token with `chat:write`, in place of `url`.'),
    channel: matching('channel', /^#?[-\p{L}\p{N}_.]{1,80}$/u, 'Give its id, as in C0123ABCD, or its name.')
      .optional()
      .describe('The id or name of the channel, for use with `token`.'),
  },
  (keys) => {
    exactlyOne(keys, 'url', 'token');
    if (keys.has('token') && !keys.has('channel')) keys.complain('a bot token needs a channel. Add channel.');
    if (keys.has('url') && keys.has('channel'))
      keys.complain('an incoming webhook posts to its own channel. Remove this, or use token.', 'channel');
  },
).transform(({ url: address, token, channel = '' }): Service => {
  if (token) return { kind: 'slack-bot', token, channel };
  return address ? { kind: 'slack', url: address } : z.NEVER;
});

const mattermost = block({
  url: reference('url').describe('The address of an incoming webhook.'),
  buttons: block({
    chatops: url('http', 'https').describe('Where Mattermost reaches `tidegate chatops`.'),
    signingKey: reference('signingKey').describe('The key that `tidegate chatops` has as `MATTERMOST_BUTTON_KEY`.'),
  })
    .optional()
    .describe('Adds buttons to the messages.'),
}).transform((written): Service => ({ kind: 'mattermost', ...written }));

const webhook = block({
  url: reference('url').describe('The address to POST to.'),
  signingKey: reference('signingKey').describe('The key that signs each request.'),
}).transform((written): Service => ({ kind: 'webhook', ...written }));

/** A list of destinations for these events. */
export function notifyOf(known: readonly NotificationEvent[]): Field<Destination[] | undefined> {
  const destination = block(
    {
      slack: slack.optional().describe('Posts to Slack.'),
      mattermost: mattermost.optional().describe('Posts to Mattermost.'),
      webhook: webhook.optional().describe('Posts signed JSON.'),
      events: list(choice(...known))
        .min(1, 'this lists no event. Add one, or remove the key to hear of all.')
        .optional()
        .describe('The events to send. Default: all.'),
    },
    (keys) => exactlyOne(keys, 'slack', 'mattermost', 'webhook'),
  )
    .meta({ id: 'destination' })
    .transform(({ events = [...known], ...services }): Destination => {
      const service = services.slack ?? services.mattermost ?? services.webhook;
      return service ? { id: digestOf(service).slice(0, 12), service, events } : z.NEVER;
    });

  return optionalList(destination, MAX_DESTINATIONS);
}

export const notify = notifyOf(NOTIFICATION_EVENTS);
