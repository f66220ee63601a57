import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { Press } from './protocol/chat-message.js';

// What the worker signs and the chat server checks.

export const MIN_KEY_LENGTH = 16;
const BASE64_KEY_PREFIX = 'whsec_';

/** The `webhook-signature` of the Standard Webhooks specification. The timestamp is in epoch seconds. */
export function webhookSignature(
  key: string,
  { id, timestamp, body }: Record<'id' | 'timestamp' | 'body', string>,
): string {
  const bytes = key.startsWith(BASE64_KEY_PREFIX) ? Buffer.from(key.slice(BASE64_KEY_PREFIX.length), 'base64') : key;
  return `v1,${createHmac('sha256', bytes).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
}

/** Mattermost signs nothing, but hides a button's context from users, so the context carries this. */
export function buttonSignature(key: string, { verb, plan, occasion: waitId }: Press): string {
  return createHmac('sha256', key)
    .update(JSON.stringify([verb, plan, waitId]))
    .digest('hex');
}

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** In constant time. */
export function isSameSecret(a: string, b: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(a)), Buffer.from(sha256(b)));
}
