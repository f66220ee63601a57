import type { Client, WorkflowHandle } from '@temporalio/client';
import { join } from 'node:path';
import { findProgram } from '../../src/adapters/programs/index.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { keylessWorkflowsOf } from '../../src/temporal/client.js';
import { startDevServer } from '../../src/worker/embedded/dev-server.js';
import { eventually } from './eventually.js';

export type TestTemporal = Awaited<ReturnType<typeof startTemporal>>;

/**
 * A real Temporal dev server on free loopback ports, with the namespace `default` and the search attribute
 * TidegatePhase. It dies with this process.
 *
 * - `ui`: also serve the web UI, at `uiUrl`.
 * - `stock`: Temporal's own settings, without the latency tuning.
 * - `persistent`: keep state in a SQLite file, so that it survives `kill()` and `restart()`.
 * - `settings`: more dynamic settings, each as `key=value`.
 */
export async function startTemporal({ ui = false, stock = false, persistent = false, settings = [] } = {}) {
  const scratch = await scratchFolder('temporal');
  const options = {
    program: await findProgram('temporal'),
    folder: scratch.path,
    database: persistent ? join(scratch.path, 'temporal.db') : undefined,
    ui,
    lowLatency: !stock,
    settings,
  };
  let server = await startDevServer(options);
  const { address, uiUrl, ports } = server;
  return {
    address,
    uiUrl,
    /** What points the CLI at this server. */
    env: { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: 'default' },
    /** An outage, until `restart()`. */
    kill: () => server.process.stop(),
    /** Kills the server if it runs, and starts it at the same address. */
    async restart() {
      await server.process.stop();
      server = await startDevServer({ ...options, preferredPorts: ports });
      if (server.address !== address) throw new Error(`Another process took ${address} while Temporal was down`);
    },
    /** Ends the server for good, and removes its files. */
    async stop() {
      await server.process.stop();
      await scratch.remove();
    },
  };
}

/** All the text in the histories, descriptions and listings of the workflows whose ids hold `idPart`, as Temporal has it. */
export async function storedText(client: Client, idPart: string) {
  const workflows = keylessWorkflowsOf(client);
  const texts = [];
  for await (const { workflowId, runId, raw } of workflows.list()) {
    if (!workflowId.includes(idPart)) continue;
    const handle = workflows.getHandle(workflowId, runId);
    texts.push(textsIn([raw, (await handle.describe()).raw, await handle.fetchHistory()]));
  }
  return texts.flat().join('\n');
}

function textsIn(value) {
  if (ArrayBuffer.isView(value)) return [Buffer.from(value).toString()];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [String(value)];
}

/**
 * A following plan's run id and history length, once only its observer is pending. A cancelled activity learns of that
 * at its next heartbeat, so it adds events for seconds after its step has ended.
 */
export function idleHistoryLength(handle: WorkflowHandle) {
  return eventually(async () => {
    const { runId, historyLength, raw } = await handle.describe();
    const pending = raw.pendingActivities.map(({ activityType }) => activityType.name).join(', ');
    if (pending !== 'followPlan') throw new Error(`The pending activities are: ${pending}`);
    return !raw.pendingWorkflowTask && `${runId}: ${historyLength}`;
  });
}
