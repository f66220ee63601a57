import { shownUrl } from '../adapters/http/access.js';
import { apiStatusOf } from '../adapters/kubernetes/api-errors.js';
import { PolicyRefusal } from '../adapters/policy.js';
import type { Plan } from '../plan/model.js';
import { readPlan } from '../plan/read.js';
import { commandsOf } from '../plan/steps/index.js';
import { messageOf, TidegateError, TransientError } from '../protocol/errors.js';
import type { ClusterName } from '../protocol/status.js';
import { few } from '../protocol/text.js';
import type { ResultRequest, StepResult } from '../protocol/units.js';
import { missingProgram, requireAllowed } from './commands.js';
import type { Dependencies } from './dependencies.js';
import { gateJudge, type GateRequest, type Judgement } from './gate.js';

export interface PlanActivities {
  /** An edit is also judged by the policy, since it may change what needs no new check, such as `notify`. */
  readPlan: (request: { document: unknown; isEdit?: boolean }) => Promise<Plan>;
  /** Finds what would make a step fail at once, and changes nothing. With `steps`, only those are looked at. */
  checkPlan: (request: { plan: Plan; run: string; cluster?: string; steps?: string[] }) => Promise<CheckedPlan>;
  judgeGate: (request: GateRequest) => Promise<Judgement>;
  observeStep: (request: ResultRequest) => Promise<StepResult>;
}

export interface CheckedPlan {
  cluster: string;
  clusterName?: Omit<ClusterName, 'uid'>;
  estimates: { name: string; total: number }[];
}

export function planActivities(deps: Dependencies, read = readPlan): PlanActivities {
  const { clusters, backendOf } = deps;
  return {
    readPlan({ document, isEdit }) {
      const plan = read(document);
      if (isEdit) requireAllowedPlan(deps, plan);
      return Promise.resolve(plan);
    },

    async checkPlan({ plan, run, cluster, steps }) {
      requireAllowedPlan(deps, plan);
      // Someone is waiting for this answer, so an outage is reported rather than retried.
      const uid = await asFinalError('', async () => cluster ?? clusters.get(plan.context).uid());
      const ref = { plan: plan.name, run, context: plan.context, cluster: uid };
      await asFinalError('', () => clusters.forRun(ref));
      const estimates = [];
      for (const step of plan.steps.filter(({ name }) => steps?.includes(name) ?? true)) {
        const { total } = await asFinalError(`Step ${step.name}: `, () => {
          for (const argv of commandsOf(step)) requireRunnable(deps, argv);
          return backendOf(step).check({ ref, step, plan });
        });
        estimates.push({ name: step.name, total });
      }
      const { context, server } = clusters.get(plan.context);
      return { cluster: uid, clusterName: { context, server: server && shownUrl(new URL(server)) }, estimates };
    },

    judgeGate: gateJudge(deps.calendars),

    async observeStep(request) {
      try {
        return await backendOf(request.step).observeResult(request);
      } catch (error) {
        // A failure here is a caveat that no `retry` lifts, so even a 401 or a 403 gets the time to pass.
        throw apiStatusOf(error) ? new TransientError(messageOf(error)) : error;
      }
    },
  };
}

function requireAllowedPlan({ policy, env }: Dependencies, plan: Plan): void {
  const refusals = policy
    .planRefusals(plan, env)
    .map(({ step, message }) => (step ? `Step ${step}: ${message}` : message));
  if (refusals.length > 0) throw new PolicyRefusal(few(refusals, '\n'));
}

function requireRunnable(deps: Dependencies, argv: readonly string[]): void {
  requireAllowed(deps, argv);
  const missing = missingProgram(deps, argv);
  if (missing !== undefined) throw new TidegateError(missing);
}

async function asFinalError<T>(place: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof TidegateError ? new TidegateError(`${place}${error.message}`) : error;
  }
}
