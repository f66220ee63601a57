import type { SemVer } from 'semver';
import type { FluxCondition, FluxObject, FluxRef } from '../../adapters/flux/objects.js';
import { digestOf } from '../../plan/json.js';
import type { ObjectRef } from '../../plan/model.js';
import { inRange, isExact, parseRange, parseVersion, reachesBeyond, requireVersion } from '../../plan/version-range.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { shorten } from '../../protocol/text.js';

const MAX_MESSAGE_LENGTH = 1000;

export function titleOf({ kind, namespace, name }: FluxRef): string {
  return `${kind} ${namespace}/${name}`;
}

/** As `tidegate flux` takes it. */
export function addressOf({ kind, namespace, name }: FluxRef): string {
  return `${kind.toLowerCase()}/${name} -n ${namespace}`;
}

/** The HelmReleases whose release this is: those that deploy into its namespace, or else those that store it there. */
export function ownersOf({ name, namespace }: ObjectRef, helmReleases: readonly FluxObject[]): FluxObject[] {
  const named = helmReleases.filter(({ release }) => release?.releaseName === name);
  const deploying = named.filter(({ release }) => release?.targetNamespace === namespace);
  return deploying.length > 0 ? deploying : named.filter(({ release }) => release?.storageNamespace === namespace);
}

export function isSplit({ release }: FluxObject): boolean {
  return release?.targetNamespace !== release?.storageNamespace;
}

export function suspensionsOf(objects: readonly FluxObject[]): Obstacle[] {
  return objects
    .filter(({ isSuspended }) => isSuspended)
    .map((object) => {
      const { by, message } = object.note?.isStale === false ? object.note : { by: undefined, message: undefined };
      const words = `${by ? ` by ${by}` : ''}${message ? `: ${message}` : ''}`;
      return {
        kind: 'suspension',
        key: `suspension:${object.kind}/${object.namespace}/${object.name}`,
        message: `${titleOf(object)} is suspended${shorten(words, MAX_MESSAGE_LENGTH)}`,
        clear: `tidegate flux resume ${addressOf(object)}`,
      };
    });
}

/**
 * Compares versions, ignoring `v`, the `+digest` that Flux adds to an OCIRepository's chart, and `_` for `+` in a tag.
 */
export function isSameVersion(a: string | undefined, b: string | undefined): boolean {
  const [first, second] = [a, b].map((text) => parseVersion(text?.replace(/^=\s*/, '').replace('_', '+') ?? ''));
  return first !== undefined && second !== undefined && first.compare(second) === 0 && !areOtherBuilds(first, second);
}

function areOtherBuilds(...versions: SemVer[]): boolean {
  const builds = versions.map(({ build }) => build.join('.')).filter((build) => !/^([0-9a-f]{12})?$/.test(build));
  return new Set(builds).size > 1;
}

/**
 * What the text in Git means for a hop. A range that ends before the hop can be replaced. One that is `open` lets Flux
 * go further by itself at any moment, and the hop's commit would then be a downgrade.
 */
export function judgeDeclared(
  text: string,
  { from, to }: { from: string; to: string },
): 'start' | 'there' | 'changed' | 'open' | 'unreadable' {
  if (isExact(text) || text === from || text === to) {
    if (isSameVersion(text, to)) return 'there';
    return isSameVersion(text, from) ? 'start' : 'changed';
  }
  try {
    const range = parseRange(text);
    if (inRange(range, to) || reachesBeyond(range, requireVersion(to))) return 'open';
    return inRange(range, from) ? 'start' : 'changed';
  } catch {
    return 'unreadable';
  }
}

/** What a HelmRelease still lacks to be Ready at this version; undefined when it is. */
export function unmetConditionAt(version: string, helmRelease: FluxObject): string | undefined {
  const { generation, status, tests } = helmRelease;
  const ready = conditionOf(helmRelease, 'Ready');
  if (ready?.status !== 'True') return `is not Ready${ready ? `: ${wordsOf(ready)}` : ''}`;
  // The Ready condition's own observedGeneration can run ahead.
  if (status.observedGeneration !== generation) return 'has a change that Flux has not reconciled yet';
  const busy = holding(helmRelease, 'Reconciling') ?? holding(helmRelease, 'Stalled');
  if (busy) return `is ${busy.type}: ${wordsOf(busy)}`;
  // A new tag in an OCIRepository does not move the generation, so only the history tells old readiness from new.
  const newest = newestOf(helmRelease) ?? { status: 'deployed', chartVersion: status.lastAppliedRevision };
  if (!isSameVersion(newest.chartVersion, version)) return `is still at ${newest.chartVersion ?? 'no version'}`;
  if (newest.status !== 'deployed') return `has a newest revision that is ${newest.status}`;
  return tests === 'required' && !holding(helmRelease, 'TestSuccess') ? 'has not passed its tests yet' : undefined;
}

export interface FluxFailure {
  /** In Flux's own words. */
  message: string;
  /** Tells this failure from the next. */
  id: string;
}

/** Flux has given up, or has rolled back or uninstalled. */
export function failureOf(helmRelease: FluxObject): FluxFailure | undefined {
  const { generation, status } = helmRelease;
  const [stalled, remediated] = [holding(helmRelease, 'Stalled'), holding(helmRelease, 'Remediated')];
  const verdict = stalled ?? remediated;
  if (!verdict || ![status.observedGeneration, verdict.observedGeneration].includes(generation)) return undefined;
  // Stalled only counts the attempts: the cause is in the others.
  const causes = ['Released', 'TestSuccess', 'Ready']
    .map((type) => conditionOf(helmRelease, type))
    .filter((it) => it?.status === 'False');
  const words = new Set([stalled, ...causes, remediated].flatMap((it) => (it ? [wordsOf(it)] : [])));
  return {
    message: `${stalled ? 'is stalled' : 'was remediated'}: ${[...words].join('; ')}`,
    id: digestOf([verdict.type, verdict.message, verdict.lastTransitionTime, newestOf(helmRelease)?.version]),
  };
}

export function hasAttempted(version: string, { status }: FluxObject): boolean {
  const attempts = [status.lastAttemptedRevision, ...(status.history ?? []).map((it) => it.chartVersion)];
  return attempts.some((attempt) => isSameVersion(attempt, version));
}

/** The objects that feed a HelmRelease and are not Ready, which is as a rule why a commit does not arrive. */
export function troublesOf(objects: readonly FluxObject[]): string[] {
  return objects.flatMap((object) => {
    const ready = conditionOf(object, 'Ready');
    return ready?.status === 'False' ? [`${titleOf(object)} is not Ready: ${wordsOf(ready)}`] : [];
  });
}

function newestOf({ status }: FluxObject): { version: number; status: string; chartVersion: string } | undefined {
  return status.history?.toSorted((a, b) => b.version - a.version)[0];
}

function conditionOf({ status }: FluxObject, type: string): FluxCondition | undefined {
  return status.conditions?.find((it) => it.type === type);
}

function holding(object: FluxObject, type: string): FluxCondition | undefined {
  const condition = conditionOf(object, type);
  return condition?.status === 'True' ? condition : undefined;
}

function wordsOf({ message, reason, type }: FluxCondition): string {
  return (message || reason || type).replace(/\s+/g, ' ').trim();
}
