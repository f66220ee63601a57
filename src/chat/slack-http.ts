import { isValidSlackRequest, type Receiver } from '@slack/bolt';
import { headerOf, objectIn, Refusal, requireFresh, type Endpoint, type Request } from './request-guard.js';
import type { Services } from './services.js';
import { createSlackApp, slackLogger, slackPrincipalIn } from './slack-app.js';

/** Our own server receives, because Bolt's limits no body, and accepts replays and timestamps from the future. */
const RECEIVED_BY_US: Receiver = {
  init: () => undefined,
  start: () => Promise.resolve(),
  stop: () => Promise.resolve(),
};

export function slackEndpoint(signingSecret: string, services: Services): Endpoint {
  const { guard, log } = services;
  const app = createSlackApp(RECEIVED_BY_US, services, slackLogger(log));
  return async (request) => {
    const signature = verifiedSignature(signingSecret, request);
    const body = payloadOf(request);
    if (body.type === 'url_verification') return { status: 200, json: { challenge: body.challenge } };
    if (body.command === undefined && body.type !== 'block_actions') return { status: 200 };
    // Slack only wants to hear that an earlier try has arrived.
    if (guard.hasSeen(signature) && headerOf(request, 'x-slack-retry-num') !== '') return { status: 200 };
    guard.admit(slackPrincipalIn(body), signature);

    let json: unknown;
    await app.processEvent({ body, ack: (response: unknown) => Promise.resolve(void (json = response)) });
    return { status: 200, json };
  };
}

function verifiedSignature(signingSecret: string, request: Request): string {
  const [timestamp, signature] = [
    headerOf(request, 'x-slack-request-timestamp'),
    headerOf(request, 'x-slack-signature'),
  ];
  requireFresh(timestamp);
  const headers = { 'x-slack-request-timestamp': Number(timestamp), 'x-slack-signature': signature };
  // Bolt overlooks a tail after the digest, by which one signature could be passed off as many.
  if (/^v0=[0-9a-f]{64}$/.test(signature) && isValidSlackRequest({ signingSecret, headers, body: request.body }))
    return signature;
  throw new Refusal(401, 'The signature is wrong. Check SLACK_SIGNING_SECRET.');
}

function payloadOf(request: Request): Record<string, unknown> {
  if (headerOf(request, 'content-type').startsWith('application/json')) return objectIn(request.body);
  const form = Object.fromEntries(new URLSearchParams(request.body));
  return form.payload === undefined ? form : objectIn(form.payload);
}
