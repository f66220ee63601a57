import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findProgram } from '../adapters/programs/index.js';
import { WORKERS } from './practice.js';
import type { Sandbox } from './sandbox.js';
import { minorOf } from './versions.js';

/** Writes the plan that takes a sandbox with replaceable nodes to the next minor, and returns its path. */
export async function writeClusterPlan(sandbox: Sandbox): Promise<string> {
  const version = `1.${minorOf(sandbox.versions.server) + 1}`;
  const snapshot = join(sandbox.folder, `etcd-before-${version}.db`);
  const backup = [await findProgram('etcdctl'), `--endpoints=${sandbox.etcdUrl}`, 'snapshot', 'save', snapshot];
  const file = join(sandbox.folder, 'cluster.yaml');
  await writeFile(
    file,
    `apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: cluster
spec:
  context: sandbox
  health:
    stableFor: 1s
  steps:
    - name: backup
      run:
        command: ${flowSequence(backup)}
    - name: control-plane
      controlPlane:
        version: "${version}"
        command: ${flowSequence(sandbox.controlPlaneCommand())}
    - name: workers
      nodes:
        selector: pool=${WORKERS.pool}
        version: "${version}"
        replace:
          add:
            command: ${flowSequence(sandbox.addMachineCommand({ labels: WORKERS }))}
          remove:
            command: ${flowSequence(sandbox.removeMachineCommand())}
    - name: soak
      wait: 10s
`,
  );
  return file;
}

function flowSequence(words: string[]): string {
  return `[${words.map((word) => JSON.stringify(word)).join(', ')}]`;
}
