import type { Chart } from '../../../adapters/charts/contents.js';
import { type ManifestObject, objectsIn } from '../../../adapters/helm/manifest.js';
import type { Templating } from '../../../adapters/helm/storage.js';
import type { Redactor } from '../../../adapters/redaction.js';
import type { Values } from '../../../plan/model.js';
import { few } from '../../../protocol/text.js';
import { isWorkload } from '../../../rules/argocd/tracking.js';
import { isHook, nameOf, titleOf } from '../../../rules/manifest/changes.js';
import { CRD } from '../../../rules/manifest/crds.js';
import { lossWith } from '../../../rules/manifest/hazards.js';
import { secretDataIn, suspectsIn } from '../../../rules/values/secrecy.js';
import type { LiveRelease, ReleaseState } from '../live-release.js';
import { render } from '../render.js';
import type { Checks } from './context.js';
import { deployedChart } from './reproduce.js';

// Argo CD keeps no manifest, so hops are compared with a rendering of the deployed version. That is worth something
// only if it makes the objects that the Application has.

export function isSyncHook({ metadata }: ManifestObject): boolean {
  return metadata.annotations?.['argocd.argoproj.io/hook'] !== undefined;
}

/** The deployed version, as the first hop is compared with it. */
export interface TemplatedStart {
  chart?: Chart;
  manifest: string;
  /** Without hooks. */
  objects: ManifestObject[];
  /** What the hops get. */
  nextValues: Values;
  /** No rendering would be what Argo CD makes, so it would show hazards that are none, and hide those that are. */
  isUnchecked: boolean;
}

/** Undefined for a release that Helm has records of. */
export async function templatedStart(
  { release, forecast, findings }: Checks,
  { current, deployed }: ReleaseState,
  { redactor, signal }: { redactor: Redactor; signal?: AbortSignal },
): Promise<TemplatedStart | undefined> {
  const { templating, spec } = release;
  if (!templating || !current || !deployed) return undefined;
  const { values: nextValues, missing } = await templating.nextValues(current);
  const hide = (secrets: string[]): void => {
    for (const it of secrets) if (![templating.releaseName, spec.namespace, spec.chart].includes(it)) redactor.add(it);
  };
  hide(suspectsIn(nextValues));
  const listed = { manifest: deployed.manifest, objects: objectsIn(deployed.manifest), nextValues };
  function unchecked(cause: string): TemplatedStart {
    findings.add('warning', 'unchecked', describeUnchecked(release, cause, listed.objects));
    return { ...listed, isUnchecked: true };
  }
  if (missing.length > 0) return unchecked(`Tidegate cannot read ${few(missing, ', ')}`);
  const chart = await deployedChart(release, current);
  // The Application's own list tells what a hop drops, unless other charts have a part in it.
  if (!chart && templating.isAlone) return { ...listed, isUnchecked: false };
  if (!chart) return unchecked(`its repository no longer has ${deployed.version}`);

  const request = { chart, values: deployed.values, secrets: redactor.secrets, isUpgrade: false, isUpgradable: false };
  const capabilities = await forecast.capabilities();
  const { manifest, error } = await render(release, { ...request, capabilities, signal }, 'other');
  if (manifest === undefined) return unchecked(`the deployed version does not render here: ${error}`);
  const objects = objectsIn(manifest).filter((object) => !isHook(object) && !isSyncHook(object));
  hide(secretDataIn(objects));
  // Once Argo CD has compared other values or another version, its list has the objects of both.
  const isSettled = templating.unsynced(current)?.length === 0;
  const cause = whyUnlike(
    release,
    { ...templating, isAlone: templating.isAlone && isSettled },
    { rendered: objects, listed: listed.objects },
  );
  return cause === undefined ? { chart, manifest, objects, nextValues, isUnchecked: false } : unchecked(cause);
}

/** Why a rendering is not what Argo CD has deployed; undefined if it may be. `listed` are the Application's objects. */
function whyUnlike(
  { spec: { namespace } }: LiveRelease,
  { owner, isAlone }: Templating,
  { rendered, listed }: Record<'rendered' | 'listed', readonly ManifestObject[]>,
): string | undefined {
  if (rendered.length === 0) return 'the chart makes no object by itself';
  // An object outside any namespace may be rendered with one.
  const [ours = [], theirs = []] = [rendered, listed].map((objects) =>
    objects
      .filter(({ kind }) => isWorkload(kind) || (kind !== CRD && lossWith(kind) !== undefined))
      .map((object) => titleOf({ ...nameOf(object, namespace), namespace: undefined })),
  );
  const extra = ours.filter((title) => !theirs.includes(title));
  const lacking = isAlone ? theirs.filter((title) => !ours.includes(title)) : [];
  if (extra.length > 0) return `its chart and values make ${few(extra, ', ')}, which ${owner} does not have`;
  return lacking.length > 0 ? `${owner} has ${few(lacking, ', ')}, which its chart and values do not make` : undefined;
}

function describeUnchecked({ title, spec }: LiveRelease, cause: string, listed: readonly ManifestObject[]): string {
  const stateful = listed.filter(({ kind }) => kind !== CRD && lossWith(kind) !== undefined);
  const names = stateful.map((object) => titleOf(nameOf(object, spec.namespace)));
  const stake = names.length > 0 ? ` Read the chart's upgrade notes for ${few(names, ', ')}.` : '';
  return `The hops of ${title} were not rendered, so they are unchecked for objects that they delete or cannot update: ${cause}.${stake}`;
}
