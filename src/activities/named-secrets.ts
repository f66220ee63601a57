import { tolerate } from '../adapters/kubernetes/api-errors.js';
import type { Cluster } from '../adapters/kubernetes/clusters.js';
import type { ObjectRef, Step } from '../plan/model.js';
import { actionsOf, kindOf } from '../plan/steps/index.js';
import type { RunRef } from '../protocol/units.js';
import { secretsOf } from '../rules/nodes/job.js';
import type { Dependencies } from './dependencies.js';

/** The values of the Secrets that a step's Jobs, checks and Git access name. One that we may not read is left out. */
export async function namedSecrets(cluster: Cluster, step: Step): Promise<string[]> {
  const data = await Promise.all(secretsNamedBy(step).map((secret) => cluster.readSecret(secret).catch(tolerate(403))));
  return data.flatMap((values) => Object.values(values ?? {}));
}

/** The same for a run's cluster, which is not asked if the step names none. */
export async function secretsOfStep(deps: Dependencies, { ref, step }: { ref: RunRef; step: Step }): Promise<string[]> {
  return secretsNamedBy(step).length === 0 ? [] : namedSecrets(await deps.clusters.forRun(ref), step);
}

function secretsNamedBy(step: Step): ObjectRef[] {
  const jobs = actionsOf(step).flatMap((action) => (action.kind === 'job' ? [action.job] : []));
  return [
    ...jobs.flatMap((job) => secretsOf(job).map((name) => ({ namespace: job.namespace, name }))),
    ...step.health.checks.flatMap((check) => ('credentials' in check ? (check.credentials ?? []) : [])),
    ...(step.silence ?? []).flatMap(({ credentials }) => credentials ?? []),
    ...(kindOf(step).secrets?.(step) ?? []),
  ];
}
