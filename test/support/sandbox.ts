// What tests need of the sandbox. src/sandbox/sandbox.ts is its API; kubelets/settings.ts and kubelets/tasks.ts list
// the annotations and images that steer pods and nodes.
//
//     useSandbox((started) => (sandbox = started));
//     const { namespace, nodes, nodeSelector } = await isolate(sandbox, 'quorum', { count: 3 });
//     await sandbox.apply(pinnedStatefulSet({ name: 'db', namespace, nodes, start: '1s' }));
//     await untilReady(sandbox, namespace, 3);
import { afterAll, beforeAll } from '@jest/globals';
import { execa } from 'execa';
import { type SandboxOptions, startSandbox } from '../../src/sandbox/index.js';
import { namespace } from '../../src/sandbox/manifests.js';
import type { NodeOptions, Sandbox } from '../../src/sandbox/sandbox.js';
import { eventually } from './eventually.js';

export { DEFAULT_TEMPLATES, packageChart } from '../../src/sandbox/charts/chart.js';
export { ChartRepository } from '../../src/sandbox/charts/repository.js';
export type { Sandbox } from '../../src/sandbox/index.js';
export * from '../../src/sandbox/manifests.js';
export { isReady } from '../../src/sandbox/kubelets/pod-status.js';
export { trackReadyPods } from '../../src/sandbox/ready-pods.js';

/** A cluster with no Temporal, which is up for all the tests of a file. */
export function useSandbox(onStarted: (sandbox: Sandbox) => unknown, options?: SandboxOptions): void {
  let sandbox: Sandbox;
  beforeAll(async () => void onStarted((sandbox = await startSandbox(options))));
  afterAll(() => sandbox?.stop());
}

/**
 * A corner of a shared sandbox: the namespace NAME, and nodes NAME-1, NAME-2... labelled `pool=NAME`. Give workloads
 * the `nodeSelector`, or they land on other tests' nodes, and plans the `selector`.
 */
export async function isolate(sandbox: Sandbox, name: string, options: NodeOptions = {}) {
  const nodeSelector = { pool: name };
  await sandbox.apply(namespace(name));
  const nodes = await sandbox.addNodes({ prefix: name, ...options, labels: { ...nodeSelector, ...options.labels } });
  return { namespace: name, nodes, nodeSelector, selector: `pool=${name}` };
}

/** Runs one of the sandbox's commands as a plan would, and does not throw when it fails. */
export function runCommand(command: string[], { node = '', version = '' } = {}) {
  const [program, ...args] = command.map((word) => word.replace('{{node}}', node));
  return execa(program, args, { env: { TIDEGATE_VERSION: version }, reject: false });
}

/** Waits until exactly `count` pods of the namespace are Ready, and returns them. */
export function untilReady(sandbox: Sandbox, namespace: string, count: number, labels?: string) {
  return eventually(async () => {
    const pods = await sandbox.readyPods(namespace, labels);
    if (pods.length !== count) throw new Error(`${pods.length} pods are Ready in ${namespace}, not ${count}`);
    return pods;
  });
}
