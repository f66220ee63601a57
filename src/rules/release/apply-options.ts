import type { ApplyOptions } from '../../adapters/helm/commands.js';
import type { ManifestObject } from '../../adapters/helm/manifest.js';
import type { ReleaseStep } from '../../plan/model.js';

/** How helm is to apply these objects of a step's release. */
export function applyOptionsOf(
  step: ReleaseStep,
  objects: readonly ManifestObject[],
  isServerSide: boolean,
): ApplyOptions {
  const { wait = true, forceConflicts = false } = step.release;
  return { waits: wait && !ignoresAny(step, objects), forcesConflicts: forceConflicts && isServerSide };
}

/**
 * Whether Helm's wait, which is for all of a release or for none, would include something that `health.ignore` names.
 * A DaemonSet has a pod on an ignored node too.
 */
export function ignoresAny({ health, release }: ReleaseStep, objects: readonly ManifestObject[]): boolean {
  const ignoresNodes = health.ignore.some((entry) => entry.startsWith('node/'));
  return objects.some(({ kind, metadata: { name, namespace } }) => {
    const entries = [name, `${namespace || release.namespace}/${name}`].map((key) => `${kind.toLowerCase()}/${key}`);
    return entries.some((entry) => health.ignore.includes(entry)) || (ignoresNodes && kind === 'DaemonSet');
  });
}
