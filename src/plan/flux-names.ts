import { createHash } from 'node:crypto';
import type { ObjectRef } from './model.js';

const MAX_RELEASE_NAME_LENGTH = 53;

export interface ReleaseNames {
  releaseName: string;
  /** Where the release's objects go. */
  targetNamespace: string;
  /** Where Helm keeps its records of it. */
  storageNamespace: string;
}

/** The Helm release that a HelmRelease stands for, by Flux's defaults. */
export function releaseNamesOf({ name, namespace }: ObjectRef, spec: Partial<ReleaseNames>): ReleaseNames {
  return {
    releaseName: shortened(spec.releaseName || (spec.targetNamespace ? `${spec.targetNamespace}-${name}` : name)),
    targetNamespace: spec.targetNamespace || namespace,
    storageNamespace: spec.storageNamespace || namespace,
  };
}

function shortened(name: string): string {
  if (name.length <= MAX_RELEASE_NAME_LENGTH) return name;
  return `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
}

/** The fields that may hold a chart's version, by kind. Flux goes by the first that is set. */
export const VERSION_FIELDS: Record<string, string[] | undefined> = {
  HelmRelease: ['spec.chart.spec.version'],
  HelmChart: ['spec.version'],
  OCIRepository: ['spec.ref.digest', 'spec.ref.semver', 'spec.ref.tag'],
};
