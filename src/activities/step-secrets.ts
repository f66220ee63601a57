import { ChartRepositories } from '../adapters/charts/repositories.js';
import type { Step } from '../plan/model.js';
import type { RunRef } from '../protocol/units.js';
import type { Dependencies } from './dependencies.js';
import { LiveRelease } from './release/live-release.js';
import { secretsOf } from './release/values.js';
import { namedSecrets, secretsNamedBy } from './named-secrets.js';

/** What to hide in the output of anything that a step runs: all that the step refers to, and all that its release holds. */
export async function stepSecrets(deps: Dependencies, { ref, step }: { ref: RunRef; step: Step }): Promise<string[]> {
  if (step.kind === 'nodes') {
    return secretsNamedBy(step).length === 0 ? [] : namedSecrets(await deps.clusters.forRun(ref), step);
  }
  const release = await LiveRelease.open({ ...deps, charts: new ChartRepositories(deps) }, ref, step.release);
  const { current, newest, revisions } = await release.read();
  const [named, held] = await Promise.all([
    namedSecrets(release.cluster, step),
    secretsOf(release, [current, newest, revisions.at(-2)]),
  ]);
  return [...named, ...held];
}
