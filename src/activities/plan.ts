import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { Plan, Step } from '../plan/model.js';
import { readPlan } from '../plan/read.js';
import { readAllPlans } from '../protocol/all-plans.js';
import { Problem } from '../protocol/errors.js';
import type { GateFacts, Verdict } from '../protocol/gate.js';
import { PHASE_ATTRIBUTE } from '../protocol/ids.js';
import type { Suspension } from '../protocol/suspensions.js';
import type { RunRef } from '../protocol/units.js';
import { estimateFinish } from '../rules/estimate.js';
import { judgeGate } from '../rules/gate.js';
import type { Dependencies } from './dependencies.js';
import type { NodeActivities } from './nodes/index.js';
import type { ReleaseActivities } from './releases/index.js';

const SEARCHABLE_TRUST_MS = 300_000;
const TEMPORAL_DEADLINE_MS = 5000;

export interface PlanActivities {
  readPlan: (request: { document: unknown }) => Promise<Plan>;
  /** Finds what would make a step fail at once, and changes nothing. With `steps`, only those are looked at. */
  checkPlan: (request: { plan: Plan; run: string; cluster?: string; steps?: string[] }) => Promise<CheckedPlan>;
  judgeGate: (request: { facts: GateFacts; now: number; workLeftMs?: number }) => Promise<Judgement>;
}

export interface CheckedPlan {
  cluster: string;
  estimates: { name: string; total: number }[];
}

export interface Judgement {
  verdict: Verdict;
  allPlansSuspensions: Suspension[];
  searchable: boolean;
  estimatedFinish?: string;
}

type StepChecks = Pick<NodeActivities & ReleaseActivities, 'checkNodeStep' | 'checkReleaseStep'>;

export function planActivities({ clusters }: Pick<Dependencies, 'clusters'>, checks: StepChecks): PlanActivities {
  const isSearchable = searchableProbe();
  return {
    readPlan: ({ document }) => Promise.resolve(readPlan(document)),

    async checkPlan({ plan, run, cluster, steps }) {
      // Someone is waiting for this answer, so an outage is reported rather than ridden out.
      const uid = await asProblem('', async () => cluster ?? clusters.get(plan.context).uid());
      const ref = { plan: plan.name, run, context: plan.context, cluster: uid };
      await asProblem('', () => clusters.forRun(ref));
      const estimates = [];
      for (const step of plan.steps.filter(({ name }) => steps?.includes(name) ?? true)) {
        const { total } = await asProblem(`Step ${step.name}: `, () => checkStep(checks, ref, plan, step));
        estimates.push({ name: step.name, total });
      }
      return { cluster: uid, estimates };
    },

    async judgeGate({ facts, now, workLeftMs }) {
      const { client } = Context.current();
      const [{ suspensions }, searchable] = await client.withDeadline(Date.now() + TEMPORAL_DEADLINE_MS, () =>
        Promise.all([readAllPlans(client, now), isSearchable(client)]),
      );
      const verdict = judgeGate({ ...facts, suspensions: [...facts.suspensions, ...suspensions] }, now);
      const finish = workLeftMs === undefined ? undefined : estimateFinish(facts.schedule, now, workLeftMs);
      const estimatedFinish = finish === undefined ? undefined : new Date(finish).toISOString();
      return { verdict, allPlansSuspensions: suspensions, searchable, estimatedFinish };
    },
  };
}

function checkStep(checks: StepChecks, ref: RunRef, plan: Plan, step: Step): Promise<{ total: number }> {
  if (step.kind === 'nodes') return checks.checkNodeStep({ ref, step });
  const { name, namespace } = step.release;
  const installedEarlier = plan.steps
    .slice(0, plan.steps.indexOf(step))
    .some(
      (other) =>
        other.kind === 'release' &&
        other.release.install &&
        other.release.name === name &&
        other.release.namespace === namespace,
    );
  return checks.checkReleaseStep({ ref, step, installedEarlier });
}

async function asProblem<T>(place: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof Problem ? new Problem(`${place}${error.message}`) : error;
  }
}

/** Setting an attribute that is not registered would wedge the workflow. Any client may filter by one, so ask that way. */
function searchableProbe(): (client: Client) => Promise<boolean> {
  let known: { answer: Promise<boolean>; at: number } | undefined;
  return (client) => {
    if (!known || Date.now() - known.at > SEARCHABLE_TRUST_MS) {
      const answer = client.workflow.count(`${PHASE_ATTRIBUTE} = 'Halted'`).then(
        () => true,
        () => false,
      );
      known = { answer, at: Date.now() };
    }
    return known.answer;
  };
}
