// The process behind `tidegate sandbox up`: daemon.js CLUSTER_FOLDER OUTCOME_FILE
import { rename, writeFile } from 'node:fs/promises';
import { messageOf } from '../protocol/errors.js';
import type { Outcome } from './control.js';
import { startSandbox } from './index.js';
import { seed, writePlan } from './practice.js';

const [folder, outcomeFile = ''] = process.argv.slice(2);

async function publish(outcome: Outcome): Promise<void> {
  await writeFile(`${outcomeFile}.draft`, JSON.stringify(outcome));
  await rename(`${outcomeFile}.draft`, outcomeFile);
}

try {
  const sandbox = await startSandbox({ folder });
  process.once('SIGTERM', () => void sandbox.stop().finally(() => process.exit(0)));
  await seed(sandbox);
  const { kubeconfig, bin, charts } = sandbox;
  await publish({ kubeconfig, repository: charts.url, plan: await writePlan(sandbox), bin });
} catch (error) {
  await publish({ error: messageOf(error) });
  process.exit(1);
}
