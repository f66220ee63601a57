import type { CheckedHop, Preflight } from '../activities/release/preflight/index.js';
import type { Forecast } from '../activities/release/preflight/forecast.js';
import { isSyncHook } from '../activities/release/preflight/templated.js';
import type { LiveRelease } from '../activities/release/live-release.js';
import { render } from '../activities/release/render.js';
import { type ManifestObject, objectsIn } from '../adapters/helm/manifest.js';
import type { Hop } from '../protocol/steps/release.js';
import {
  changesBetween,
  isHook,
  nameOf,
  type ObjectChange,
  type ObjectName,
  titleOf,
} from '../rules/manifest/changes.js';
import { CRD } from '../rules/manifest/crds.js';
import { isKept, lossWith } from '../rules/manifest/hazards.js';
import { imagesIn } from '../rules/manifest/images.js';
import { byImportance, withoutVersions } from '../rules/manifest/relevance.js';
import { diffOf } from './diff.js';
import type { HopPreview } from './report.js';

/** Compares each of a step's hops with the one before. */
export class HopComparer {
  private objects: ManifestObject[] = [];
  private versions: (string | undefined)[] = [];

  private constructor(
    private readonly release: LiveRelease,
    private readonly preflight: Preflight,
    private readonly forecast: Forecast,
    private readonly wantsDiff: boolean,
  ) {}

  /** Through Git the first hop is compared with a rendering, since Flux's post-renderers are in the stored manifest. */
  static async begin(
    release: LiveRelease,
    preflight: Preflight,
    forecast: Forecast,
    wantsDiff: boolean,
  ): Promise<HopComparer> {
    const comparer = new HopComparer(release, preflight, forecast, wantsDiff);
    const { version, appVersion, manifest = '' } = preflight.position ?? {};
    const rendered = release.spec.via && !release.templating ? (await preflight.renderDeployed()).manifest : undefined;
    comparer.objects = objectsIn(rendered ?? manifest).filter(
      (object) => !isHook(object) && !(release.templating && isSyncHook(object)),
    );
    comparer.versions = [version, appVersion];
    return comparer;
  }

  /** Hops must come in order. Each is rendered a second time, to tell what the chart generates. */
  async next(hop: Hop, checked: CheckedHop): Promise<HopPreview> {
    const { objects: after, request, likeness, error, crdChanges: crds } = checked;
    if (!after) return { ...unrendered(hop), error, crds };
    const { namespace } = this.release.spec;
    const { manifest = '' } = await render(this.release, request, likeness);
    const twin = objectsIn(manifest, (kind) => kind !== CRD);
    const changes = byImportance(changesBetween({ before: this.objects, after, twin, namespace }));
    const versions = { before: this.versions, after: [hop.version, hop.appVersion] };
    [this.objects, this.versions] = [after, versions.after];

    const relevant = changes.flatMap((change) => withoutVersions(change, versions) ?? []);
    const titles = (change: ObjectChange['change'], kept = false): string[] =>
      changes.filter((it) => it.change === change && isLeftInPlace(checked, it) === kept).map((it) => this.titleOf(it));
    const shown = relevant.filter(({ change }) => change !== 'regenerated');
    const { redactor } = this.preflight;
    return {
      ...unrendered(hop),
      rendered: true,
      added: titles('added'),
      changed: titles('changed'),
      relabelled: titles('changed').filter((title) => !shown.some((it) => this.titleOf(it) === title)),
      removed: titles('removed'),
      kept: titles('removed', true),
      regenerated: titles('regenerated'),
      recreated: checked.recreated.map((object) => this.titleOf(nameOf(object, namespace))),
      images: this.images(),
      crds,
      diff: this.wantsDiff ? shown.map((it) => diffOf(it, this.titleOf(it), redactor)).join('\n') : undefined,
    };
  }

  /** Those of the last hop compared, or before the first, of the deployed version. */
  images(): string[] {
    return imagesIn(this.objects).map((image) => this.forecast.fromSecrets.redact(image));
  }

  /** An object's name with known secrets hidden. Suspected ones are not, which would hide every name. */
  private titleOf(object: ObjectName): string {
    return this.forecast.fromSecrets.redact(titleOf(object));
  }
}

export function unrendered({ version, appVersion, digest, purpose }: Hop): HopPreview {
  const lists = { added: [], changed: [], relabelled: [], removed: [], kept: [], regenerated: [], recreated: [] };
  return { version, appVersion, digest, purpose, rendered: false, ...lists, images: [], crds: [] };
}

/** For an object with data, the live one decides, and that is what the losses were found by. */
function isLeftInPlace({ losses }: CheckedHop, object: ObjectChange): boolean {
  if (object.change !== 'removed' || lossWith(object.kind) === undefined) return isKept(object);
  const loss = losses.find(({ kind, name }) => kind === object.kind && name === object.name);
  return loss === undefined || loss.verdict === 'moved';
}
