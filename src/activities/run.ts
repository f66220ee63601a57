import type { RunStep, WaitStep } from '../plan/model.js';
import { SOAK_REPORTS_MS } from '../protocol/gate.js';
import type { Output, Precheck, PrecheckRequest, Unit } from '../protocol/units.js';
import { ofWholeCluster } from '../rules/health/cluster.js';
import type { StepBackend } from './backend.js';
import type { Dependencies } from './dependencies.js';
import { awaitRecovery, healthPrechecker, precheck, requireStillClear } from './health/verdicts.js';
import { runAction } from './hooks.js';
import { requireJobNamespaces } from './jobs.js';
import { secretsOfStep } from './named-secrets.js';

// `run` and `wait`, the steps that have no version to reach.

export interface RunActivities {
  precheckRun: (request: PrecheckRequest) => Promise<Precheck>;
  runOnce: (unit: Unit<RunStep>) => Promise<Output | undefined>;
  recoverRun: (unit: Unit<RunStep>) => Promise<string | undefined>;
  /** Its result also changes with each reporting period, which shows the plan that health is being watched. */
  precheckSoak: (request: PrecheckRequest) => Promise<Precheck>;
}

export function runActivities(deps: Dependencies): RunActivities {
  const precheckRun = (request: PrecheckRequest): Promise<Precheck> =>
    precheck(deps, request, healthPrechecker(deps, request));
  return {
    precheckRun,

    runOnce(unit) {
      const beforeStart = (): Promise<void> => requireStillClear(unit, () => precheckRun(unit));
      return runAction(deps, unit, { purpose: 'run', isMarked: true, beforeStart }, unit.step.run);
    },

    recoverRun: (unit) => awaitRecovery(deps, unit, () => Promise.resolve([])),

    precheckSoak(request) {
      const step = { ...request.step, health: ofWholeCluster(request.step.health) };
      const health = healthPrechecker(deps, { ...request, step });
      return precheck<Pick<Precheck, 'obstacles'> & { period?: number }>(deps, request, {
        ...health,
        look: async (cache, cluster) => ({
          ...(await health.look(cache, cluster)),
          period: Math.floor(Date.now() / SOAK_REPORTS_MS),
        }),
      });
    },
  };
}

export function runBackend(deps: Dependencies): StepBackend<RunStep | WaitStep> {
  return {
    async check({ ref, step }) {
      await requireJobNamespaces(await deps.clusters.forRun(ref), step);
      return { total: 1 };
    },
    observeResult: () => Promise.resolve({ caveats: [] }),
    secrets: (request) => secretsOfStep(deps, request),
    timeoutMs: (step, activity) =>
      step.kind === 'run' && activity === 'runOnce' ? step.run.timeoutMs : step.health.timeoutMs,
    contextOf: () => ({}),
  };
}
