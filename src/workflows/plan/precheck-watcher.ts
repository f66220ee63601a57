import {
  ActivityCancellationType,
  CancellationScope,
  isCancellation,
  proxyActivities,
  proxyLocalActivities,
  sleep,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { NodeSurvey, NodeSurveyRequest, ReleaseSurveyRequest, Survey } from '../../protocol/units.js';
import { patient } from '../activity-options.js';
import { rootFailure } from '../failures.js';

export type SurveyRequest = NodeSurveyRequest | ReleaseSurveyRequest;

export interface Sighting {
  survey: Survey | NodeSurvey;
  /** Set while the survey is good enough to start a unit on: when it was asked for. */
  askedAt?: number;
}

const glance = proxyLocalActivities<Activities>({
  summary: 'Look at the cluster',
  // A workflow answers no query while a local activity runs, so a slow cluster is left to an ordinary one.
  startToCloseTimeout: '1s',
  retry: { maximumAttempts: 1 },
});

/** Keeps one step's view of the cluster current, with one activity at a time that waits on watches. */
export class Lookout {
  private key?: string;
  private scope?: CancellationScope;
  private seen?: Sighting;
  private news?: Survey;

  constructor(private readonly onSighting: () => void) {}

  /** The answer to the latest question, if it has come. */
  get sighting(): Sighting | undefined {
    return this.seen;
  }

  /** An answer that has just come, once, and only if it is to the question that would be asked now. */
  newsOf(request: SurveyRequest | undefined): Survey | undefined {
    const { news } = this;
    this.news = undefined;
    if (!news || JSON.stringify(request) === this.key) return news;
    this.stop();
    return undefined;
  }

  /** Drops an answer, or a look under way, that was for another question. */
  ask(request: SurveyRequest | undefined): void {
    const key = JSON.stringify(request);
    if (key !== this.key) this.stop();
    this.key = key;
  }

  /** Takes a fresh look, unless one is under way. */
  look(request: SurveyRequest): void {
    if (this.seen) this.stop();
    if (this.scope) return;
    const askedAt = Date.now();
    this.survey(askedAt, async () => {
      if (request.step.health.checks.length > 0) return send(watching('Look at the cluster'), request);
      return send(glance, request).catch((error: unknown) => {
        if (isCancellation(error)) throw error;
        return send(watching('Look at the cluster'), request);
      });
    });
  }

  /** Waits for the answer to change. What is known until then is good for status, but no longer for starting a unit. */
  watch(request: SurveyRequest): void {
    if (!this.seen) return this.look(request);
    const { digest, obstacles } = this.seen.survey;
    this.seen.askedAt = undefined;
    if (this.scope) return;
    const summary = obstacles[0] ? `Waiting: ${obstacles[0].message}` : 'Watching the cluster';
    this.survey(undefined, async () => {
      if (digest === FAILED) await sleep('30s', { summary: 'Look at the cluster again' });
      return send(watching(summary), { ...request, known: digest === FAILED ? undefined : digest });
    });
  }

  stop(): void {
    this.scope?.cancel();
    this.scope = undefined;
    this.seen = this.news = undefined;
  }

  private survey(askedAt: number | undefined, take: () => Promise<Survey>): void {
    const scope = new CancellationScope();
    this.scope = scope;
    void scope
      .run(take)
      .catch((error: unknown) => (isCancellation(error) ? undefined : failedSurvey(error)))
      .then((survey) => {
        if (!survey || this.scope !== scope) return;
        this.scope = undefined;
        this.seen = { survey, askedAt };
        this.news = survey;
        this.onSighting();
      });
  }
}

const FAILED = 'failed';

/** Whether a unit could start, as far as the cluster goes. A hop's obstacles are for the gate to judge. */
export function offersWork({ survey }: Sighting): boolean {
  return 'offers' in survey ? survey.offers.length > 0 : survey.digest !== FAILED;
}

/** Doubt shuts the gate. */
function failedSurvey(error: unknown): Survey {
  const message = `the cluster cannot be judged: ${rootFailure(error).message}`;
  return {
    digest: FAILED,
    obstacles: [
      { kind: 'health', key: 'health:unknown', message, clear: 'mend the cause; the gate looks again by itself' },
    ],
  };
}

function watching(summary: string): Activities {
  return proxyActivities<Activities>({ ...patient(summary), cancellationType: ActivityCancellationType.TRY_CANCEL });
}

function send(activities: Pick<Activities, 'surveyNodes' | 'surveyRelease'>, request: SurveyRequest): Promise<Survey> {
  return 'hop' in request ? activities.surveyRelease(request) : activities.surveyNodes(request);
}
