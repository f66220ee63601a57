import { parseDuration } from '../../protocol/duration.js';
import { messageOf, UsageError } from '../../protocol/errors.js';
import type { KubeletSimulation } from '../kubelets/pod.js';
import { TASK_NAMES, type TaskResult } from '../kubelets/tasks.js';
import type { Provider } from '../provider/provider.js';
import type { CommandRequest, ProviderAction } from './client.js';

/** Each returns the line that its command prints. */
const PROVIDER_ACTIONS = new Map<string, (provider: Provider, request: CommandRequest) => Promise<string>>(
  Object.entries({
    'control-plane': upgradeControlPlane,
    'add-machine': addMachine,
    'remove-machine': removeMachine,
    'roll-pool': rollPool,
  } satisfies Record<ProviderAction, unknown>),
);

export async function performCommand(
  provider: Provider,
  simulation: KubeletSimulation,
  request: CommandRequest,
): Promise<TaskResult> {
  const action = PROVIDER_ACTIONS.get(request.action);
  if (action) return { exitCode: 0, log: await action(provider, request) };
  const node = simulation.nodes.get(request.node ?? '');
  const name = TASK_NAMES.find((it) => it === request.action);
  if (!node) return { exitCode: 2, log: `the sandbox has no node "${request.node}"` };
  if (!name) return { exitCode: 2, log: `the task must be one of ${TASK_NAMES.join(', ')}` };
  return node.perform({ name, version: request.version || undefined });
}

async function upgradeControlPlane({ upgrades }: Provider, request: CommandRequest): Promise<string> {
  const { event, done } = upgrades.request(versionOf(request));
  if (request.wait) {
    await done;
    return `The control plane runs ${event.version}.`;
  }
  inBackground(done);
  return event.event === 'upgrade'
    ? `The control plane is being upgraded to ${event.version}.`
    : `The control plane runs ${event.version}, or is being upgraded to it.`;
}

async function addMachine({ machines }: Provider, request: CommandRequest): Promise<string> {
  const { prefix, labels = [], joinsAfter = '0s' } = request;
  const joinsAfterMs = parseDuration(joinsAfter);
  if (joinsAfterMs === undefined) {
    throw new UsageError(`joinsAfter: ${JSON.stringify(joinsAfter)} is no duration. Write one such as 2s.`);
  }
  const version = versionOf(request);
  const { name } = await machines.add({
    version,
    prefix,
    labels: Object.fromEntries(labels.map(pairOf)),
    joinsAfterMs,
  });
  return `Added the machine ${name} at ${version}.`;
}

async function removeMachine({ machines }: Provider, request: CommandRequest): Promise<string> {
  const { node = '', replace } = request;
  const successor = replace ? machines.successorOf(node, versionOf(request)) : undefined;
  await machines.remove(node);
  if (!successor) return `Removed the machine ${node}.`;
  const { name } = await machines.add(successor);
  return `Replaced the machine ${node} with ${name} at ${successor.version}.`;
}

async function rollPool({ pools }: Provider, request: CommandRequest): Promise<string> {
  const { selector = '' } = request;
  const version = versionOf(request);
  inBackground((await pools.roll(selector, version)).done);
  return `The nodes that match "${selector}" are being replaced with ones at ${version}.`;
}

function versionOf({ action, version }: CommandRequest): string {
  if (version) return version;
  throw new UsageError(`The sandbox's ${action} command got no version. Set TIDEGATE_VERSION to one such as 1.32.`);
}

function pairOf(label: string): [string, string] {
  const [, key, value = ''] = /^([^=]+)=(.*)$/.exec(label) ?? [];
  if (key) return [key, value];
  throw new UsageError(`The label ${JSON.stringify(label)} is not KEY=VALUE. Write one such as pool=workers.`);
}

/** The command has returned by the time this fails, so the cause goes to the sandbox's own output. */
function inBackground(work: Promise<void>): void {
  work.catch((error: unknown) => process.stderr.write(`${messageOf(error)}\n`));
}
