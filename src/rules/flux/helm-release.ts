import type { SemVer } from 'semver';
import type { FluxObject, FluxRef, Snapshot } from '../../adapters/flux/objects.js';
import { VERSION_FIELDS } from '../../plan/flux-names.js';
import type { ObjectRef } from '../../plan/model.js';
import { inRange, isExact, parseRange, parseVersion, reachesBeyond, requireVersion } from '../../plan/version-range.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { shorten } from '../../protocol/text.js';
import { conditionOf, failing, holding, wordsOf } from './conditions.js';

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

/**
 * The object whose spec has a HelmRelease's version, given all that its chart comes from. Undefined if its `chartRef`
 * is missing. Of several behind an ExternalArtifact, it is the one at the version that Flux last went for.
 */
export function versionOwnerOf(helmRelease: FluxObject, chartSources: readonly FluxObject[]): FluxObject | undefined {
  const { source, chart, status } = helmRelease;
  if (!source || chart !== undefined) return helmRelease;
  const referred = chartSources.find((it) => titleOf(it) === titleOf(source));
  if (referred?.kind !== 'ExternalArtifact') return referred;
  const holders = chartSources.filter(({ kind }) => VERSION_FIELDS[kind]);
  const attempted = holders.find(({ declared }) => isSameVersion(declared, status.lastAttemptedRevision));
  return attempted ?? holders[0] ?? helmRelease;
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
  if (ready?.status !== 'True') return unreadinessOf(version, helmRelease);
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

/** While Flux tries again, Ready speaks of the rollback or the new attempt, and no longer of the cause. */
function unreadinessOf(version: string, helmRelease: FluxObject): string {
  const ready = conditionOf(helmRelease, 'Ready');
  const [cause] = setbacksAt(version, helmRelease).filter((words) => !ready || words !== wordsOf(ready));
  return `is not Ready${ready ? `: ${wordsOf(ready)}` : ''}${cause ? `; its last attempt: ${cause}` : ''}`;
}

/** Why Flux's last attempt at this version failed, whether or not it makes another. */
export function setbacksAt(version: string, helmRelease: FluxObject): string[] {
  if (!isSameVersion(helmRelease.status.lastAttemptedRevision, version)) return [];
  const types = helmRelease.tests === 'required' ? ['Released', 'TestSuccess'] : ['Released'];
  return failing(helmRelease, ...types).map(wordsOf);
}

/**
 * The objects that feed a HelmRelease and are not Ready, which is as a rule why a commit does not arrive. Left out are those
 * whose words are `quoted` already, and a Kustomization's health check, which comes after it has applied.
 */
export function troublesOf(objects: readonly FluxObject[], quoted: string): string[] {
  return objects.flatMap((object) =>
    failing(object, 'Ready')
      .filter(({ reason }) => reason !== 'HealthCheckFailed')
      .map(wordsOf)
      .filter((words) => !quoted.includes(words))
      .map((words) => `${titleOf(object)} is not Ready: ${words}`),
  );
}

export function newestOf({ status }: FluxObject): Snapshot | undefined {
  return status.history?.toSorted((a, b) => b.version - a.version)[0];
}
