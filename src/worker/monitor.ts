import type { Logger } from '@temporalio/worker';
import { createServer } from 'node:http';
import type { Tidegate } from '../client/tidegate.js';
import { listenAt, type ListenAddress } from '../listen.js';
import { messageOf } from '../protocol/errors.js';
import type { EntryListener } from './audit-sink.js';
import { workerEvents } from './events.js';
import { Metrics } from './metrics.js';

/** Under Prometheus's default timeout, so that a silent Temporal reads as not ready and not as a dead worker. */
const PLANS_WITHIN_MS = 8000;
const TEXT = 'text/plain; charset=utf-8';

export interface MonitorOptions {
  address: ListenAddress;
  tidegate: Tidegate;
  taskQueue: string;
  log: Logger;
  isPolling: () => boolean;
}

export interface Monitor {
  url: string;
  onEntry: EntryListener;
  close: () => void;
}

interface Answer {
  status: number;
  body: string;
  type?: string;
}

/** Serves a worker's /healthz, /readyz and /metrics. */
export async function startMonitor({ address, tidegate, taskQueue, log, isPolling }: MonitorOptions): Promise<Monitor> {
  const metrics = new Metrics(taskQueue);
  workerEvents.on('delivery', (end) => metrics.countDelivery(end, Date.now()));
  workerEvents.on('workflowTaskFailure', () => metrics.countTaskFailure());
  const ping = shared(() => tidegate.ping());
  const readPlans = shared(() =>
    tidegate.list({ taskQueue, withinMs: PLANS_WITHIN_MS }).then(
      ({ plans }) => plans,
      (error: unknown) => void log.warn('The plans cannot be read for /metrics', { error }),
    ),
  );

  async function answer(path: string | undefined): Promise<Answer> {
    if (path === '/healthz') return { status: 200, body: 'ok\n' };
    if (path === '/readyz') {
      if (!isPolling()) return { status: 503, body: 'The worker is starting or stopping.\n' };
      await ping();
      return { status: 200, body: 'ok\n' };
    }
    if (path !== '/metrics') return { status: 404, body: 'Served here: /healthz, /readyz and /metrics.\n' };
    const plans = await readPlans();
    return {
      status: 200,
      body: await metrics.render({ isReady: isPolling(), plans }, Date.now()),
      type: metrics.contentType,
    };
  }

  const server = createServer({ requestTimeout: 10_000, headersTimeout: 10_000 }, (request, response) => {
    void answer(request.url?.split('?')[0])
      .catch((error: unknown): Answer => ({ status: 503, body: `${messageOf(error)}\n` }))
      .then(({ status, body, type = TEXT }) => response.writeHead(status, { 'content-type': type }).end(body));
  });
  return {
    url: await listenAt(server, address),
    onEntry: (plan, entry) => metrics.count(plan, entry),
    close: () => server.close().closeAllConnections(),
  };
}

/** Lets concurrent callers share one call. */
function shared<T>(read: () => Promise<T>): () => Promise<T> {
  let reading: Promise<T> | undefined;
  return () => (reading ??= read().finally(() => (reading = undefined)));
}
