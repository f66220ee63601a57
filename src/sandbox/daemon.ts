// The process behind `tidegate sandbox up`: daemon.js CLUSTER_FOLDER OUTCOME_FILE [KUBERNETES_VERSION]
import { rename, writeFile } from 'node:fs/promises';
import { messageOf } from '../protocol/errors.js';
import { writeClusterPlan } from './cluster-plan.js';
import type { Outcome } from './control.js';
import { startSandbox } from './index.js';
import { seed, writePlan } from './practice.js';
import { prepareTutorial } from './tutorial.js';
import { hasNextMinor } from './versions.js';

const [folder, outcomeFile = '', kubernetes] = process.argv.slice(2);

async function publish(outcome: Outcome): Promise<void> {
  await writeFile(`${outcomeFile}.draft`, JSON.stringify(outcome));
  await rename(`${outcomeFile}.draft`, outcomeFile);
}

try {
  const sandbox = await startSandbox({ folder, kubernetes });
  process.once('SIGTERM', () => void sandbox.stop().finally(() => process.exit(0)));
  const replaceable = kubernetes !== undefined && hasNextMinor(kubernetes);
  await seed(sandbox, { replaceable });
  const { kubeconfig, bin, charts, commandUrl, versions } = sandbox;
  const plan = await writePlan(sandbox);
  const clusterPlan = replaceable ? await writeClusterPlan(sandbox) : undefined;
  if (replaceable) await prepareTutorial(sandbox);
  await publish({
    kubeconfig,
    repository: charts.url,
    plan,
    clusterPlan,
    bin,
    commandUrl,
    firstVersion: versions.server,
  });
} catch (error) {
  await publish({ error: messageOf(error) });
  process.exit(1);
}
