import {
  ActivityCancellationType,
  CancellationScope,
  isCancellation,
  proxyActivities,
  proxyLocalActivities,
  sleep,
} from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import type { NodesPrecheck, NodesPrecheckRequest, ReleasePrecheckRequest, Precheck } from '../../../protocol/units.js';
import { longRunning } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';

export type PrecheckRequest = NodesPrecheckRequest | ReleasePrecheckRequest;

export interface Sighting {
  precheck: Precheck | NodesPrecheck;
  /** Set while the survey is good enough to start a unit on: when it was asked for. */
  askedAt?: number;
}

const getCached = proxyLocalActivities<Activities>({
  summary: 'Look at the cluster',
  // A workflow answers no query while a local activity runs, so a slow cluster is left to an ordinary one.
  startToCloseTimeout: '1s',
  retry: { maximumAttempts: 1 },
});

/** Keeps one step's view of the cluster current, with one activity at a time that waits on watches. */
export class WatchSession {
  private key?: string;
  private scope?: CancellationScope;
  private seen?: Sighting;
  private content?: Precheck;

  constructor(private readonly onSighting: () => void) {}

  /** The answer to the latest question, if it has come. */
  get sighting(): Sighting | undefined {
    return this.seen;
  }

  /** An answer that has just come, once, and only if it is to the question that would be asked now. */
  newsOf(request: PrecheckRequest | undefined): Precheck | undefined {
    const { content } = this;
    this.content = undefined;
    if (!content || JSON.stringify(request) === this.key) return content;
    this.stop();
    return undefined;
  }

  /** Drops an answer, or a look under way, that was for another question. */
  ask(request: PrecheckRequest | undefined): void {
    const key = JSON.stringify(request);
    if (key !== this.key) this.stop();
    this.key = key;
  }

  /** Takes a fresh look, unless one is under way. */
  look(request: PrecheckRequest): void {
    if (this.seen) this.stop();
    if (this.scope) return;
    const askedAt = Date.now();
    this.precheck(askedAt, async () => {
      if (request.step.health.checks.length > 0) return send(watching('Look at the cluster'), request);
      return send(getCached, request).catch((error: unknown) => {
        if (isCancellation(error)) throw error;
        return send(watching('Look at the cluster'), request);
      });
    });
  }

  /** Waits for the answer to change. What is known until then is good for status, but no longer for starting a unit. */
  watch(request: PrecheckRequest): void {
    if (!this.seen) return this.look(request);
    const { digest, obstacles } = this.seen.precheck;
    this.seen.askedAt = undefined;
    if (this.scope) return;
    const summary = obstacles[0] ? `Waiting: ${obstacles[0].message}` : 'Watching the cluster';
    this.precheck(undefined, async () => {
      if (digest === FAILED) await sleep('30s', { summary: 'Look at the cluster again' });
      return send(watching(summary), { ...request, known: digest === FAILED ? undefined : digest });
    });
  }

  stop(): void {
    this.scope?.cancel();
    this.scope = undefined;
    this.seen = this.content = undefined;
  }

  private precheck(askedAt: number | undefined, take: () => Promise<Precheck>): void {
    const scope = new CancellationScope();
    this.scope = scope;
    void scope
      .run(take)
      .catch((error: unknown) => (isCancellation(error) ? undefined : failedSurvey(error)))
      .then((precheck) => {
        if (!precheck || this.scope !== scope) return;
        this.scope = undefined;
        this.seen = { precheck, askedAt };
        this.content = precheck;
        this.onSighting();
      });
  }
}

const FAILED = 'failed';

/** Whether a unit could start, as far as the cluster goes. A hop's obstacles are for the gate to judge. */
export function offersWork({ precheck }: Sighting): boolean {
  return 'offers' in precheck ? precheck.offers.length > 0 : precheck.digest !== FAILED;
}

/** Doubt shuts the gate. */
function failedSurvey(error: unknown): Precheck {
  const message = `the cluster cannot be judged: ${rootFailure(error).message}`;
  return {
    digest: FAILED,
    obstacles: [
      { kind: 'health', key: 'health:unknown', message, clear: 'fix the cause; the gate looks again by itself' },
    ],
  };
}

function watching(summary: string): Activities {
  return proxyActivities<Activities>({
    ...longRunning(summary),
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}

function send(
  activities: Pick<Activities, 'surveyNodes' | 'surveyRelease'>,
  request: PrecheckRequest,
): Promise<Precheck> {
  return 'hop' in request ? activities.surveyRelease(request) : activities.surveyNodes(request);
}
