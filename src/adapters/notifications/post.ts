import { messageOf, TransientError, TidegateError } from '../../protocol/errors.js';
import type { Delivery } from '../../protocol/notifications.js';
import { shownUrl } from '../http/access.js';
import { isBusy, retryAfterMs, type HttpClient, type HttpResponse } from '../http/client.js';
import { describeStatus } from '../http/failures.js';
import { PolicyRefusal } from '../policy.js';
import { Redactor } from '../redaction.js';
import type { WebhookRequest } from './requests.js';

const ANSWER_WITHIN_MS = 10_000;
const MAX_ANSWER_BYTES = 2 ** 20;
const PASSING_SLACK_ERRORS = /^(rate_?limited|internal_error|fatal_error|service_unavailable|request_timeout)$/;

/** One try. A webhook's address is its password, so no problem holds any part of it. */
export async function post(
  http: HttpClient,
  { address, json, authorization, headers }: WebhookRequest,
): Promise<Delivery> {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new TidegateError('its address is not a URL; begin it with https://');
  }
  const url = new URL(address);
  const limits = { timeoutMs: ANSWER_WITHIN_MS, maxBytes: MAX_ANSWER_BYTES };
  try {
    const response = await http.send({ url, json, headers, access: { authorization }, ...limits });
    return deliveryOf(response, authorization === undefined ? undefined : slackErrorIn(response));
  } catch (error) {
    // It names the host alone, without which nobody could allow it.
    if (error instanceof PolicyRefusal) throw error;
    const problem = new Redactor([url.host, url.hostname, url.pathname, url.search]).redact(
      messageOf(error).replaceAll(shownUrl(url), 'its address'),
    );
    return { result: error instanceof TransientError ? 'later' : 'refused', problem };
  }
}

function deliveryOf(response: HttpResponse, slackError: string | undefined): Delivery {
  const { status } = response;
  if (status >= 200 && status < 300 && slackError === undefined) return { result: 'sent' };
  const answer = `it answers ${slackError ?? describeStatus(status)}`;
  if (isBusy(status) || PASSING_SLACK_ERRORS.test(slackError ?? '')) {
    return { result: 'later', problem: answer, retryAfterMs: retryAfterMs(response) };
  }
  return { result: 'refused', problem: `${answer}; check the address or token, and the channel` };
}

/** Slack's Web API answers 200 also when it refuses. */
function slackErrorIn({ body }: HttpResponse): string | undefined {
  const text = body.toString();
  return /"ok"\s*:\s*false/.test(text) ? (/"error"\s*:\s*"([a-z_]{1,60})"/.exec(text)?.[1] ?? 'an error') : undefined;
}
