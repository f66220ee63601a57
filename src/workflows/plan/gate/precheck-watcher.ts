import {
  CancellationScope,
  isCancellation,
  patched,
  proxyActivities,
  proxyLocalActivities,
  sleep,
} from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import type { Precheck } from '../../../protocol/units.js';
import { idle, watching } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import type { PrecheckCall } from '../driver.js';

export interface PrecheckResult {
  precheck: Precheck;
  /** When it was requested. Set only while it is fresh enough to start a unit on. */
  askedAt?: number;
}

/** The digest of a precheck that could not be run. */
export const FAILED = 'failed';

const SUMMARY = 'Precheck the cluster';

const quick = proxyLocalActivities<Activities>({
  summary: SUMMARY,
  // A workflow answers no query while a local activity runs, so a slow cluster is left to an ordinary one.
  startToCloseTimeout: '1s',
  retry: { maximumAttempts: 1 },
});

/** Keeps the result of a step's precheck current, with one activity at a time that waits on watches. */
export class PrecheckWatcher {
  /** The request, as JSON, that the result or the running activity is for. */
  private key?: string;
  private scope?: CancellationScope;
  private isIdle = false;
  private result?: PrecheckResult;
  private untaken?: Precheck;

  constructor(private readonly onResult: () => void) {}

  /** The latest result, if it is for this request. */
  resultFor(call: PrecheckCall | undefined): PrecheckResult | undefined {
    return keyOf(call) === this.key ? this.result : undefined;
  }

  /** Takes a result that has just come, unless the request has changed since. */
  takeResult(call: PrecheckCall | undefined): Precheck | undefined {
    const { untaken } = this;
    this.untaken = undefined;
    if (!untaken || keyOf(call) === this.key) return untaken;
    this.stop();
    return undefined;
  }

  /** Runs a fresh precheck, unless one for this request is under way. */
  refresh(call: PrecheckCall | undefined): void {
    if (this.result || keyOf(call) !== this.key) this.stop();
    this.key = keyOf(call);
    if (!call || this.scope) return;
    const { request } = call;
    this.isIdle = false;
    this.start(Date.now(), async () => {
      if (call.isRemote || request.step.health.checks.length > 0) return call.send(slow(SUMMARY), request);
      return call.send(quick, request).catch((error: unknown) => {
        if (isCancellation(error)) throw error;
        return call.send(slow(SUMMARY), request);
      });
    });
  }

  /**
   * Waits for the result to change. Until then it is good for the status, but no longer for starting a unit. With
   * `isIdle` the gate is shut for long anyway. A running activity keeps its options, so a change of that replaces it.
   */
  watch(call: PrecheckCall | undefined, isIdle = false): void {
    const result = this.resultFor(call);
    if (!call || !result) return this.refresh(call);
    const { digest, obstacles } = result.precheck;
    result.askedAt = undefined;
    if (this.scope && (this.isIdle === isIdle || !patched('idle-heartbeats'))) return;
    this.scope?.cancel();
    this.isIdle = isIdle;
    const summary = obstacles[0] ? `Waiting: ${obstacles[0].message}` : 'Watching the cluster';
    this.start(undefined, async () => {
      if (digest === FAILED) await sleep('30s', { summary: 'Retry the precheck' });
      const activities = isIdle ? proxyActivities<Activities>(idle(summary)) : slow(summary);
      return call.send(activities, { ...call.request, known: digest === FAILED ? undefined : digest });
    });
  }

  stop(): void {
    this.scope?.cancel();
    this.scope = this.result = this.untaken = undefined;
  }

  private start(askedAt: number | undefined, send: () => Promise<Precheck>): void {
    const scope = new CancellationScope();
    this.scope = scope;
    void scope
      .run(send)
      .catch((error: unknown) => (isCancellation(error) ? undefined : failedPrecheck(error)))
      .then((precheck) => {
        if (!precheck || this.scope !== scope) return;
        this.scope = undefined;
        this.result = { precheck, askedAt };
        this.untaken = precheck;
        this.onResult();
      });
  }
}

function keyOf(call: PrecheckCall | undefined): string | undefined {
  return JSON.stringify(call?.request);
}

/** The gate fails closed: an error becomes an obstacle. */
function failedPrecheck(error: unknown): Precheck {
  const message = `the cluster cannot be judged: ${rootFailure(error).message}`;
  const clear = 'fix the cause; the gate checks again by itself';
  return { digest: FAILED, obstacles: [{ kind: 'health', key: 'health:unknown', message, clear }] };
}

function slow(summary: string): Activities {
  return proxyActivities<Activities>(watching(summary));
}
