import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Chart } from '../../../adapters/charts/contents.js';
import type { ManifestObject } from '../../../adapters/helm/manifest.js';
import { apiStatusOf } from '../../../adapters/kubernetes/api-errors.js';
import type { AnyObject } from '../../../adapters/kubernetes/resources.js';
import { idOf, isHook, nameOf, outlivesItsRun } from '../../../rules/manifest/changes.js';
import { CRD, crdOf } from '../../../rules/manifest/crds.js';
import { hasKeepPolicy } from '../../../rules/manifest/hazards.js';
import { immutablesChanged } from '../../../rules/manifest/recreation.js';
import { ownerOf } from '../../../rules/release/drift.js';
import { type Change, type Checks, isRecreated, reportRefusal } from './context.js';
import { checkStoredVersions } from './crds.js';
import type { Refusal } from './dry-run.js';

const AT_ONCE = 8;
const MAY_BE_NEW = /not declared in schema|unknown field|Unsupported value|feature/i;

interface RenderedHop {
  version: string;
  chart: Pick<Chart, 'usesLookup'>;
  isOnline?: boolean;
  /** The objects of the hop before. */
  before: readonly ManifestObject[];
  /** Its own, and the hooks that will run. */
  objects: readonly ManifestObject[];
}

/** Tries the objects of each hop on the API server, as the hops before it will have left them. */
export class ObjectCheck {
  private readonly live = new Map<string, Promise<AnyObject | undefined>>();
  private readonly owner: string;
  private isFirst = true;

  /** `stored` are the objects of the revision that is deployed now. */
  constructor(
    private readonly checks: Checks,
    private readonly stored: readonly ManifestObject[],
  ) {
    this.owner = `${checks.release.spec.namespace}/${checks.release.spec.name}`;
  }

  /** Hops must come in order. Returns the objects that are to be deleted before this one. */
  async next(hop: RenderedHop): Promise<ManifestObject[]> {
    const { forecast, release } = this.checks;
    const [before, stored] = await Promise.all([this.placed(hop.before), this.placed(this.stored)]);
    const hooks = await this.placed(hop.objects.filter(isHook));
    const after = await this.placed(hop.objects.filter((object) => !isHook(object)));
    // The API server must judge a custom resource by its new CRD, and an object in its new namespace.
    const isEarly = ([, { kind }]: [string, ManifestObject]): boolean => kind === CRD || kind === 'Namespace';
    const recreated: ManifestObject[] = [];
    for (const batch of [[...after].filter(isEarly), [...after].filter((entry) => !isEarly(entry))]) {
      await pLimit(AT_ONCE).map(batch, async ([id, object]) => {
        const change = { version: hop.version, name: nameOf(object, release.spec.namespace), object };
        if (await this.check(hop, change, { before: before.get(id), stored: stored.get(id) })) recreated.push(object);
      });
    }
    for (const hook of hooks.values()) await this.checkHook(hop, hook);
    for (const [id, object] of before) if (!after.has(id) && !hasKeepPolicy(object)) forecast.plan(object, null);
    // A hook's object belongs to no release, which matters once a later version makes an ordinary object of it.
    for (const [id, hook] of hooks)
      if (!after.has(id)) forecast.plan(hook, outlivesItsRun(hook) ? ownerOf(hook) : null);
    this.isFirst = false;
    return recreated;
  }

  /** Returns whether the object is to be recreated. */
  private async check(hop: RenderedHop, change: Change, was: Versions): Promise<boolean> {
    const { forecast } = this.checks;
    const { object } = change;
    if (was.before && !this.isFirst && isSame(was.before, object)) return false;
    if (object.kind === CRD) {
      const isLost = await checkStoredVersions(this.checks, change);
      await forecast.planCrd(change.name.name, crdOf(object));
      if (isLost) return true;
    }
    if (forecast.changesSchemaOf(object)) return false;
    const refusal = await this.tryObject(change, was).catch((error: unknown): Refusal => {
      const status = apiStatusOf(error);
      if (status?.code !== 403) throw error;
      return { cause: 'forbidden', why: status.message };
    });
    if (!refusal || (refusal.cause === 'no-namespace' && this.willHaveNamespace(object))) return false;
    return this.judge(hop, change, was, refusal);
  }

  /** Reports a refusal, unless `recreate` gets past it. Returns whether it does. */
  private async judge(hop: RenderedHop, change: Change, was: Versions, refusal: Refusal): Promise<boolean> {
    const { forecast, dryRun } = this.checks;
    const { object } = change;
    // Client-side, Helm writes an object that has not changed only if the live one has drifted.
    const mayStay = !dryRun.isServerSide && isDeepStrictEqual(was.stored, object);
    if (!mayStay && (refusal.cause === 'immutable' || refusal.cause === 'unowned')) {
      const replaced = forecast.ownerOf(object) === undefined ? await this.liveOf(object) : was.before;
      forecast.plan(object, this.owner);
      if (isRecreated(this.checks, change, replaced)) return true;
    }
    reportRefusal(this.checks, change, refusal, mayStay || this.isUncertain(hop, object, refusal));
    return false;
  }

  private async tryObject(change: Change, was: Versions): Promise<Refusal | undefined> {
    const { forecast, dryRun } = this.checks;
    const { object } = change;
    const planned = forecast.ownerOf(object);
    const live = planned === undefined ? await this.liveOf(object) : undefined;
    const foreign = was.before ? undefined : this.foreignOwner(planned ?? (live && ownerOf(live)));
    // `recreate` is no remedy where the new object could not be created.
    if (foreign) return (await dryRun.recreate(object)) ? { ...foreign, cause: 'foreign' } : foreign;
    if (live) return dryRun.update(object, live, was.stored);
    forecast.plan(object, this.owner);
    const fields = planned && was.before ? immutablesChanged(was.before, object) : [];
    if (fields.length > 0) return { cause: 'immutable', why: `${fields.join(', ')}: field is immutable` };
    return dryRun.create(object, { isAbsent: planned === undefined });
  }

  private willHaveNamespace({ metadata: { namespace: name = '' } }: ManifestObject): boolean {
    const { forecast } = this.checks;
    return (
      forecast.namespaces.has(name) || !!forecast.ownerOf({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })
    );
  }

  private isUncertain(hop: RenderedHop, object: ManifestObject, { cause, why }: Refusal): boolean {
    const { forecast } = this.checks;
    // The chart's own webhook, and the API server, may be of another version by then.
    if (/admission webhook/.test(why)) return !this.isFirst && hop.objects.some(({ kind }) => /Webhook/.test(kind));
    if (cause === 'invalid' && forecast.kubernetes !== undefined && MAY_BE_NEW.test(why)) return true;
    // A pod is admitted only once its service account is there, and so on.
    if (cause === 'denied') return !/denied request|violates PodSecurity/.test(why);
    if (cause === 'forbidden') return false;
    return object.kind === 'Secret' && hop.chart.usesLookup && !hop.isOnline;
  }

  /** Helm deletes a hook's object before it creates it. Admission depends on the hooks before, so only validation counts. */
  private async checkHook(hop: RenderedHop, object: ManifestObject): Promise<void> {
    const { forecast, dryRun, release } = this.checks;
    if (object.kind === CRD) return forecast.planCrd(object.metadata.name, crdOf(object));
    const refusal = forecast.changesSchemaOf(object) ? undefined : await dryRun.create(object);
    const change = { version: hop.version, name: nameOf(object, release.spec.namespace), object };
    if (refusal?.cause === 'invalid')
      reportRefusal(this.checks, change, refusal, this.isUncertain(hop, object, refusal));
  }

  /** Helm adopts an object that exists only if that is marked as its release's. Flux and Argo CD adopt any. */
  private foreignOwner(owner: string | null | undefined): Refusal | undefined {
    if (typeof owner !== 'string' || owner === this.owner || this.checks.release.spec.via) return undefined;
    return owner === '' ? { cause: 'unowned', why: 'no release' } : { cause: 'foreign', why: `release ${owner}` };
  }

  private liveOf(object: ManifestObject): Promise<AnyObject | undefined> {
    const { apiVersion, kind, metadata } = object;
    const key = `${apiVersion} ${idOf(object, '')}`;
    const known = this.live.get(key) ?? this.checks.release.cluster.get({ apiVersion, kind }, metadata);
    this.live.set(key, known);
    return known;
  }

  /** By identity, each with the namespace that Helm gives it. Types that are not served are left out. */
  private async placed(objects: readonly ManifestObject[]): Promise<Map<string, ManifestObject>> {
    const { forecast, release } = this.checks;
    const found = new Map<string, ManifestObject>();
    for (const object of objects) {
      const scope = await forecast.scopeOf(object);
      const namespace = scope === 'cluster' ? undefined : object.metadata.namespace || release.spec.namespace;
      const withNamespace = { ...object, metadata: { ...object.metadata, namespace } };
      if (scope) found.set(idOf(withNamespace, ''), withNamespace);
    }
    return found;
  }
}

/** An object as the hop before has it, and as the deployed revision does. */
interface Versions {
  before?: ManifestObject;
  stored?: ManifestObject;
}

/** Of a CRD only the spec counts: it is large, and its labels change with every hop. */
function isSame(before: ManifestObject, after: ManifestObject): boolean {
  return after.kind === CRD ? isDeepStrictEqual(before.spec, after.spec) : isDeepStrictEqual(before, after);
}
