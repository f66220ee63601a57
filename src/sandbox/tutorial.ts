import { symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { builtFile } from '../built-file.js';
import { RELEASE, WORKERS } from './practice.js';
import type { Sandbox } from './sandbox.js';

/** Gives a sandbox with replaceable nodes what docs/tutorial.md needs: a goal, a catalog, and `tidegate` in its `bin`. */
export async function prepareTutorial({ folder, bin, charts }: Sandbox): Promise<void> {
  await writeFile(join(folder, 'catalog.yaml'), catalogFor(charts.url));
  await writeFile(join(folder, 'goal.yaml'), goalFor(charts.url));
  await symlink(builtFile('cli/main.js'), join(bin, 'tidegate'));
}

/** No version supports both 1.32 and 1.34, so a route must take turns between the release and the control plane. */
function catalogFor(repository: string): string {
  return `apiVersion: tidegate/v1
kind: Catalog
spec:
  addons:
    - chart: ${RELEASE.name}
      repository: ${repository}
      supports:
        - { version: "1.7.*", kubernetes: "1.29 - 1.32" }
        - { version: "1.8.*", kubernetes: "1.31 - 1.33" }
        - { version: "1.9.*", kubernetes: "1.33 - 1.34" }
`;
}

function goalFor(repository: string): string {
  return `apiVersion: tidegate/v1
kind: UpgradePlan
metadata:
  name: catch-up
spec:
  context: sandbox
  health:
    stableFor: 1s
  steps:
    - name: control-plane
      controlPlane:
        version: "1.34"
        command: [tidegate, sandbox, control-plane, "{{version}}"]
    - name: workers
      approval: once
      nodes:
        selector: pool=${WORKERS.pool}
        version: "1.34"
        skipMinors: true
        job: { image: sandbox/upgrade, backoffLimit: 0 }
    - name: ${RELEASE.name}
      release:
        name: ${RELEASE.name}
        namespace: ${RELEASE.namespace}
        repository: ${repository}
        chart: ${RELEASE.name}
        version: "1.9.*"
        path: every-minor
`;
}
