import type { NodeFacts } from '../health/facts.js';
import { isControlPlane } from './order.js';

const VERSION = /^v?(\d+)\.(\d+)(?:\.(\d+))?(?:-((?:alpha|beta|rc)[.\d]*))?(?:[-+](.+))?$/i;

interface Version {
  major: number;
  minor: number;
  /** Absent from a bare minor. */
  patch?: number;
  prerelease?: string;
  /** A distribution's own part, such as `k3s1`, `rke2r1` or `eks-a1b2`. Image tags spell its `+` as `-`. */
  build?: string;
}

function parse(text: string): Version | undefined {
  const [, major, minor, patch, prerelease, build] = VERSION.exec(text) ?? [];
  if (major === undefined) return undefined;
  return {
    major: Number(major),
    minor: Number(minor),
    patch: patch === undefined ? undefined : Number(patch),
    prerelease,
    build,
  };
}

export function isKubernetesVersion(text: string): boolean {
  return parse(text) !== undefined;
}

/**
 * Above 0 when `running` is beyond `target`, and NaN when either is unreadable. A target without a patch or a build
 * takes any. A build that cannot be ordered against the target's has not reached it.
 */
export function compareToTarget(running: string, target: string): number {
  const [a, b] = [parse(running), parse(target)];
  if (!a || !b) return NaN;
  const byNumber = a.major - b.major || a.minor - b.minor || (b.patch === undefined ? 0 : (a.patch ?? 0) - b.patch);
  if (byNumber !== 0) return byNumber;
  if (!a.prerelease !== !b.prerelease) return a.prerelease ? -1 : 1;
  return naturally(a.prerelease, b.prerelease) || compareBuilds(a.build, b.build);
}

function compareBuilds(running = '', target = ''): number {
  if (target === '' || running === target || isUnreported(running, target)) return 0;
  const isOrdered = !isHash(running) && !isHash(target) && lettersOf(running) === lettersOf(target);
  return isOrdered ? naturally(running, target) : -1;
}

/** A revision that only the release's name has: the `.0` of `k0s.0`, or a package's `1.1`. */
function isUnreported(running: string, target: string): boolean {
  if (running === '') return /^\d[.\d]*$/.test(target);
  return /\D$/.test(running) && target.startsWith(running) && /^\.\d+$/.test(target.slice(running.length));
}

/** A commit id, as in EKS's `eks-5308cf7` and OpenShift's `f67aeb3`. GKE's `gke.1014001` is a number. */
function isHash(build: string): boolean {
  return /^eks-[\da-f]{7,}$|(^|[-.+])g?(?=\d*[a-f])[\da-f]{7,}($|[-.+])/.test(build);
}

function lettersOf(build: string): string {
  return build.replace(/[^a-z]/gi, '').toLowerCase();
}

/** Whether a kubelet's version says nothing of the revision in the target's. */
export function hidesRevision(running: string, target: string): boolean {
  const [a, b] = [parse(running), parse(target)];
  return compareToTarget(running, target) === 0 && isUnreported(a?.build ?? '', b?.build ?? '');
}

/** The lowest version that a target stands for, as an API server spells it: `1.34` gives `v1.34.0`. */
export function lowestOf(target: string): string {
  return `v${target.replace(/^v/i, '')}${parse(target)?.patch === undefined ? '.0' : ''}`;
}

export function oldestOf(versions: readonly string[]): string | undefined {
  return versions.toSorted((a, b) => compareToTarget(a, b) || 0)[0];
}

export function hasReached(running: string, target: string): boolean {
  return compareToTarget(running, target) >= 0;
}

/** How many minors `target` is ahead of `running`; NaN when either is unreadable. */
export function minorsBehind(running: string, target: string): number {
  const [a, b] = [parse(running), parse(target)];
  if (!a || !b) return NaN;
  return a.major === b.major ? b.minor - a.minor : (b.major - a.major) * Infinity;
}

/** Whether a kubelet or kube-proxy would lag too far behind that API server: three minors, or two if it is below 1.25. */
export function isTooOldFor(running: string, apiServer: string): boolean {
  return minorsBehind(running, apiServer) > (minorsBehind(running, 'v1.25') > 0 ? 2 : 3);
}

/** Why the control plane cannot go to `target`, given all the nodes that are not ignored. */
export function controlPlaneRefusal(
  nodes: readonly NodeFacts[],
  target: string,
  apiServer: string,
): string | undefined {
  if (!(minorsBehind(apiServer, target) > 0)) return undefined;
  const between = minorsAfter(apiServer, target).slice(0, -1);
  if (between.length > 0) {
    return `The API server runs ${apiServer}, so ${target} would skip a minor version. First upgrade it to ${between.join(', then ')}.`;
  }
  const old = nodes.find((node) => isTooOldFor(node.kubeletVersion, target));
  if (!old) return undefined;
  return `The kubelet of ${old.name} runs ${old.kubeletVersion}, which is too old for an API server at ${target}. First upgrade it, or add node/${old.name} to health.ignore.`;
}

/** Why Kubernetes' skew policy forbids taking these nodes to `target`, with the steps that are needed first. */
export function skewRefusal(
  pending: readonly NodeFacts[],
  target: string,
  apiServer: string,
  workersMaySkip = false,
): string | undefined {
  const unreadable = pending.find((node) => node.everReady && !isKubernetesVersion(node.kubeletVersion));
  if (unreadable) {
    return `Node ${unreadable.name} reports the kubelet version "${unreadable.kubeletVersion}", which cannot be compared with ${target}. Add node/${unreadable.name} to health.ignore.`;
  }
  const [oldest] = pending
    .filter((node) => minorsBehind(node.kubeletVersion, target) > 1 && (isControlPlane(node) || !workersMaySkip))
    .sort((a, b) => compareToTarget(a.kubeletVersion, b.kubeletVersion));
  if (oldest) {
    const between = minorsAfter(oldest.kubeletVersion, target).slice(0, -1);
    if (between.length === 0)
      return `Node ${oldest.name} runs ${oldest.kubeletVersion}, and ${target} is of another major version. Check the step's version.`;
    const otherwise = isControlPlane(oldest) ? '' : ' If its installer allows a skip, set skipMinors instead.';
    return `Node ${oldest.name} runs ${oldest.kubeletVersion}, so ${target} would skip a minor version. First add a step for ${between.join(', then ')}.${otherwise}`;
  }
  const worker = pending.find((node) => !isControlPlane(node));
  if (worker && !pending.some(isControlPlane) && minorsBehind(apiServer, target) > 0) {
    return `At ${target}, the kubelet of ${worker.name} would be ahead of the API server, which runs ${apiServer}. First upgrade the control plane to ${minorsAfter(apiServer, target).join(', then ') || target}.`;
  }
  return undefined;
}

function minorsAfter(running: string, target: string): string[] {
  const from = parse(running);
  const count = minorsBehind(running, target);
  if (!from || !(count <= 100)) return [];
  return Array.from({ length: count }, (_, index) => `v${from.major}.${from.minor + index + 1}`);
}

function naturally(a = '', b = ''): number {
  return a === b ? 0 : a.localeCompare(b, 'en', { numeric: true });
}
