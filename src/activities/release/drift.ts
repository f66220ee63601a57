import { type ManifestObject, objectsIn } from '../../adapters/helm/manifest.js';
import type { RevisionRecord } from '../../adapters/helm/revision.js';
import { apiStatusOf } from '../../adapters/kubernetes/api-errors.js';
import type { AnyObject, Kind } from '../../adapters/kubernetes/resources.js';
import { Redactor } from '../../adapters/redaction.js';
import { valueAt } from '../../plan/json.js';
import { TransientError, TidegateError } from '../../protocol/errors.js';
import {
  asApplied,
  differences,
  type Drift,
  ignoredPaths,
  ownedBy,
  sparing,
  WHOLE_OBJECT,
} from '../../rules/release/drift.js';
import type { LiveRelease, ReleaseState } from './live-release.js';
import { secretsOf } from './values.js';

const AUTOSCALERS = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };
const MAX_COMPARISONS = 5;

export interface Drifted extends Drift {
  /** What to apply to put it right. It may be a Secret, and must not leave the activity. */
  remedy: ManifestObject;
}

export interface DriftReport {
  drifts: Drifted[];
  /** Why some objects could not be compared. */
  unchecked: string[];
}

/** Compares live objects with a revision's stored manifest. Rendering anew would find generated passwords changed. */
export async function findDrift(
  release: LiveRelease,
  state: ReleaseState,
  record: RevisionRecord,
): Promise<DriftReport> {
  const report: DriftReport = { drifts: [], unchecked: [] };
  const comparison = new Comparison(release);
  for (const object of objectsIn(record.manifest)) {
    try {
      const drift = await comparison.of(object);
      if (drift) report.drifts.push(drift);
    } catch (error) {
      report.unchecked.push(await refusalFor(release, state, object, error));
    }
  }
  return report;
}

/** Applies as `helm`, to whom the fields go back, so that Helm 4's next upgrade meets no conflict. */
export async function restore(release: LiveRelease, state: ReleaseState, { remedy }: Drifted): Promise<void> {
  try {
    const object = ownedBy(release.spec, remedy) as AnyObject & Kind;
    await release.cluster.apply(object, { fieldManager: 'helm', force: true });
  } catch (error) {
    if (error instanceof TransientError) throw error;
    const cause = await refusalFor(release, state, remedy, error);
    throw new TidegateError(`${release.title} could not be corrected: ${cause}; fix it by hand, then retry`);
  }
}

/** The API server quotes what it refuses. Anything but its refusal is thrown on. */
async function refusalFor(
  release: LiveRelease,
  { current }: ReleaseState,
  { kind, metadata }: ManifestObject,
  error: unknown,
): Promise<string> {
  const refusal = apiStatusOf(error);
  if (!refusal) throw error;
  const mayQuoteData = kind === 'Secret' && refusal.code !== 403;
  const cause = mayQuoteData ? `refused with HTTP ${refusal.code}` : refusal.message;
  return `${kind} ${metadata.name}: ${new Redactor(await secretsOf(release, [current])).redact(cause)}`;
}

class Comparison {
  private readonly autoscalers = new Map<string | undefined, AnyObject[]>();

  constructor(private readonly release: LiveRelease) {}

  async of(written: ManifestObject): Promise<Drifted | undefined> {
    const { cluster, spec } = this.release;
    const resource = await cluster.discover(written);
    const namespace = resource?.namespaced === false ? undefined : written.metadata.namespace || spec.namespace;
    const wanted = asApplied(written, namespace);
    const object = nameOf(wanted);
    for (let looks = 1; ; looks += 1) {
      const live = resource && (await cluster.get(resource, wanted.metadata));
      const ignored = ignoredPaths(wanted, live, spec.driftIgnore);
      if (ignored.includes(WHOLE_OBJECT)) return undefined;
      if (!live) return removesItself(wanted) ? undefined : { object, paths: [], remedy: wanted };
      if (await this.isAutoscaled(wanted)) ignored.push('/spec/replicas');
      const remedy = sparing(wanted, live, ignored);
      const applied = await cluster.apply(remedy as AnyObject & Kind, { force: true, dryRun: true });
      const paths = differences(live, applied, ignored);
      if (paths.length === 0) return undefined;
      // A write between the two requests would show as a difference.
      const isOneMoment = applied.metadata?.resourceVersion === live.metadata?.resourceVersion;
      if (isOneMoment || looks === MAX_COMPARISONS) return { object, paths, remedy };
    }
  }

  private async isAutoscaled(object: ManifestObject): Promise<boolean> {
    if (valueAt(object, ['spec', 'replicas']) === undefined) return false;
    const { name, namespace } = object.metadata;
    const all = this.autoscalers.get(namespace) ?? (await this.release.cluster.list(AUTOSCALERS, { namespace }));
    this.autoscalers.set(namespace, all);
    const target = (autoscaler: AnyObject, key: string): unknown =>
      valueAt(autoscaler, ['spec', 'scaleTargetRef', key]);
    return all.some((it) => target(it, 'kind') === object.kind && target(it, 'name') === name);
  }
}

function nameOf({ kind, metadata: { namespace, name } }: ManifestObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

function removesItself(object: ManifestObject): boolean {
  return object.kind === 'Job' && valueAt(object, ['spec', 'ttlSecondsAfterFinished']) !== undefined;
}
