import { isSameSecret, webhookSignature } from '../signing.js';
import type { ChatCommand, Reply } from './command-handler.js';
import { headerOf, objectIn, Refusal, requireFresh, type Endpoint } from './request-guard.js';
import type { Services } from './services.js';
import type { Settings } from './settings.js';

const STATUSES: Record<Reply['outcome'], number> = {
  answered: 200,
  accepted: 200,
  queued: 202,
  'bad-input': 400,
  forbidden: 403,
  rejected: 422,
  failed: 503,
};

/** For any other bot or pipeline. Requests are signed as Standard Webhooks are, and the key's name is the author. */
export function signedJsonEndpoint(keys: Settings['keys'], { handler, guard }: Services): Endpoint {
  return async (request) => {
    const signed = {
      id: headerOf(request, 'webhook-id'),
      timestamp: headerOf(request, 'webhook-timestamp'),
      body: request.body,
    };
    requireFresh(signed.timestamp);
    const given = headerOf(request, 'webhook-signature').split(' ');
    const signer = keys
      .map(({ id, key }) => ({ id, signature: webhookSignature(key, signed) }))
      .find(({ signature }) => given.some((one) => isSameSecret(one, signature)));
    if (!signer) throw new Refusal(401, 'The signature is wrong. Check the key, and sign ID.TIMESTAMP.BODY.');
    if (!/^[\w-]{1,200}$/.test(signed.id))
      throw new Refusal(400, 'webhook-id must be letters, digits, "-" and "_". Give each command its own.');

    const principal = guard.admit({ id: signer.id, author: signer.id }, signer.signature);
    const delivery = `${signed.id} ${request.body}`;
    const { outcome, title, lines, result } = await handler.answer({
      principal,
      delivery,
      what: commandIn(request.body),
    });
    return { status: STATUSES[outcome], json: { outcome, text: [title ?? [], lines].flat().join('\n'), result } };
  };
}

function commandIn(body: string): ChatCommand['what'] {
  const { text, occasion: waitId, ...others } = objectIn(body);
  const isWaitId = waitId === undefined || (typeof waitId === 'string' && waitId.trim() !== '');
  if (typeof text === 'string' && isWaitId && Object.keys(others).length === 0) return { text, occasion: waitId };
  throw new Refusal(400, 'The body takes "text", and optionally "occasion", both strings. Send {"text": "status"}.');
}
