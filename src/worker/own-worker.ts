import { appendFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { loadPolicy } from '../adapters/policy.js';
import { tidegateHome } from '../home.js';
import type { Fleet } from '../plan/fleet/model.js';
import type { Plan } from '../plan/model.js';
import type { TemporalTarget } from '../temporal/target.js';
import type { RunningWorker } from '../temporal/worker.js';
import { onlyCommandsOf } from './allowed-commands.js';
import { installLogging } from './logging.js';
import { startWorker } from './worker.js';

const MAX_LOG_BYTES = 10 * 2 ** 20;

/** The worker inside `tidegate run`. It logs to a file, since the terminal shows progress. */
export async function startOwnWorker({
  plan,
  policy: path,
  ...where
}: {
  target: TemporalTarget;
  taskQueue: string;
  plan: Plan | Fleet;
  /** The path of a policy. */
  policy?: string;
  unitsMayRun?: Promise<void>;
}): Promise<RunningWorker> {
  const policy = await loadPolicy(path, onlyCommandsOf(plan));
  const home = tidegateHome();
  const log = join(home, 'worker.log');
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) renameSync(log, `${log}.1`);
  installLogging({ level: 'INFO', format: 'text', write: (line) => appendFileSync(log, line, { mode: 0o600 }) });
  return startWorker({ ...where, env: process.env, home, policy });
}
