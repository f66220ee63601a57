import type { Plan } from '../../../plan/model.js';
import type { PlanState, StepProgress } from './fields.js';

export function initialState(plan: Plan, run: string, startedAt: string): PlanState {
  return {
    plan,
    run,
    startedAt,
    searchable: false,
    steps: plan.steps.map(({ name }) => initialProgress(name)),
    suspensions: [],
    allPlansSuspensions: [],
    overrides: [],
    edits: [],
    receipts: [],
    notes: [],
    counters: { suspensions: 0, tickets: 0 },
  };
}

export function initialProgress(name: string): StepProgress {
  return {
    name,
    estimate: 0,
    done: 0,
    skipped: { count: 0, names: [] },
    slots: 1,
    active: [],
    failures: [],
    deferred: [],
    approvals: [],
    obstacles: [],
    reasons: [],
    timing: { units: 0, ms: 0 },
  };
}
