import { SocketModeReceiver } from '@slack/bolt';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, TidegateError } from '../protocol/errors.js';
import { TOO_MANY } from './command-handler.js';
import type { Services } from './services.js';
import type { Settings } from './settings.js';
import { createSlackApp, slackLogger, slackPrincipalIn, slackReply } from './slack-app.js';

const MAX_PAUSE_MS = 30_000;
const OPEN_WITHIN_MS = 10_000;
const REFUSED_TOKEN = /not_authed|invalid_auth|account_inactive|token_revoked|not_allowed_token_type|missing_scope/;

/** Stays connected until the signal aborts. The loop is ours, because Bolt's ends the process if the network is down. */
export async function serveSocketMode(
  { appToken, apiUrl }: NonNullable<Settings['slackSocket']>,
  services: Services,
  signal: AbortSignal,
): Promise<void> {
  const { handler, log } = services;
  const logger = slackLogger(log);
  const clientOptions = {
    ...(apiUrl && { slackApiUrl: apiUrl }),
    timeout: OPEN_WITHIN_MS,
    retryConfig: { retries: 0 },
  };
  const receiver = new SocketModeReceiver({
    appToken,
    logger,
    autoReconnectEnabled: false,
    installerOptions: { clientOptions },
  });
  createSlackApp(receiver, services, logger).use(async ({ body, ack, next }) => {
    const principal = slackPrincipalIn(body);
    if (principal && handler.admits(principal)) return next();
    await (ack as ((response: unknown) => Promise<void>) | undefined)?.(
      slackReply({ outcome: 'failed', lines: [TOO_MANY] }),
    );
  });
  const { client } = receiver;
  signal.addEventListener('abort', () => void client.disconnect());

  for (let failures = 0; !signal.aborted; failures++) {
    try {
      await client.start();
      failures = 0;
      log('Connected to Slack in Socket Mode.');
      await (signal.aborted ? client.disconnect() : new Promise((resolve) => client.once('disconnected', resolve)));
    } catch (error) {
      const [refusal] = REFUSED_TOKEN.exec(messageOf(error)) ?? [];
      if (refusal)
        throw new TidegateError(
          `Slack refuses SLACK_APP_TOKEN (${refusal}). Give an app-level token with connections:write.`,
        );
    }
    await sleep(Math.min(250 * 2 ** failures, MAX_PAUSE_MS), undefined, { signal }).catch(() => undefined);
  }
}
