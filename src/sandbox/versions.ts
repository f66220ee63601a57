import { UsageError } from '../protocol/errors.js';

/** The one release of each minor that the sandbox can run. conda-forge has no build of 1.26 to 1.28. */
const RELEASES = ['v1.29.4', 'v1.30.3', 'v1.31.4', 'v1.32.3', 'v1.33.4', 'v1.34.3'];

/** 32 for `1.32`, `v1.32` and `v1.32.3`, and NaN for what is no Kubernetes version. */
export function minorOf(version: string): number {
  return Number(/^v?1\.(\d+)(?:\.\d+(?:[-+][\w.+-]+)?)?$/.exec(version)?.[1]);
}

/** Whether the sandbox has a release of the minor after this version's. */
export function hasNextMinor(version: string): boolean {
  return findRelease(minorOf(version) + 1) !== undefined;
}

function findRelease(minor: number): string | undefined {
  return RELEASES.find((release) => minorOf(release) === minor);
}

/** The release, such as `v1.32.3`, that `1.32`, `v1.32` or `v1.32.3` asks for. */
export function releaseOf(version: string): string {
  const release = withPatch(version).replace(/^v?/, 'v');
  if (RELEASES.includes(release)) return release;
  const offered = RELEASES.map((it) => `1.${minorOf(it)} (${it})`).join(', ');
  throw new UsageError(`The sandbox has no Kubernetes ${JSON.stringify(version)}. Choose one of ${offered}.`);
}

/** Gives a bare minor the patch of its release, or else 0. Any other version stays as it is. */
export function withPatch(version: string): string {
  if (!/^v?1\.\d+$/.test(version)) return version;
  return findRelease(minorOf(version)) ?? `v1.${minorOf(version)}.0`;
}
