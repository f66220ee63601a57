import { setTimeout as sleep } from 'node:timers/promises';
import type { HttpClient } from '../adapters/http/client.js';
import type { Reply } from './command-handler.js';

/** Slack gives up after three seconds, the network's share included. */
const ACKNOWLEDGE_WITHIN_MS = 1800;
const LIMITS = { timeoutMs: 10_000, maxBytes: 2 ** 20 };
const PAUSES_MS = [0, 1000, 4000];

const WORKING: Reply = { outcome: 'answered', lines: ['Working on it. The answer follows.'] };

/** Sends replies that miss the HTTP response to the request's `response_url`. */
export class DeferredResponses {
  private readonly pending = new Set<Promise<void>>();

  constructor(
    private readonly http: HttpClient,
    private readonly log: (line: string) => void,
  ) {}

  /** The reply if it comes in time, and otherwise word that it will follow. */
  async inTime<T>(reply: Promise<Reply>, responseUrl: unknown, format: (reply: Reply) => T): Promise<T> {
    const quick = await Promise.race([reply, sleep(ACKNOWLEDGE_WITHIN_MS, undefined, { ref: false })]);
    if (!quick) this.send(reply.then(format), responseUrl);
    return format(quick ?? WORKING);
  }

  send(message: Promise<unknown>, responseUrl: unknown): void {
    const sending = message.then((json) => this.post(responseUrl, json)).finally(() => this.pending.delete(sending));
    this.pending.add(sending);
  }

  async allSent(): Promise<void> {
    await Promise.all(this.pending);
  }

  private async post(url: unknown, json: unknown): Promise<void> {
    if (typeof url !== 'string' || !/^https?:\/\//.test(url) || !URL.canParse(url))
      return this.log('An answer is lost: its request has no response_url.');
    let status: number | undefined;
    for (const pause of PAUSES_MS) {
      await sleep(pause);
      const request = { url: new URL(url), json: JSON.stringify(json), ...LIMITS };
      status = (await this.http.send(request).catch(() => undefined))?.status;
      if (status !== undefined && status < 300) return;
      if (status !== undefined && status < 500 && status !== 429) break;
    }
    // The address lets its holder post, so it stays out of the log.
    this.log(
      `An answer is lost: its response_url ${status === undefined ? 'cannot be reached' : `answers ${status}`}.`,
    );
  }
}
