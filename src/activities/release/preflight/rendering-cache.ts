import { LRUCache } from 'lru-cache';
import type { Capabilities } from '../../../adapters/helm/capabilities.js';
import { integerFlags } from '../../../adapters/helm/commands.js';
import { helmOnPath } from '../../../adapters/helm/helm.js';
import { digestOf } from '../../../plan/json.js';
import { readsLiveState } from '../../../rules/release/rendering.js';
import type { LiveRelease } from '../live-release.js';
import { type Likeness, render, type Rendering, type RenderRequest } from '../render.js';

// A step's pin renders every hop, and the check before each hop would render it again. Only the rendering is reused:
// its objects are tried on the cluster each time, and helm renders for itself what it applies.

/** In memory only, since a manifest may hold secrets. */
const renderings = new LRUCache<string, Rendering>({
  maxSize: 32 * 2 ** 20,
  sizeCalculation: ({ manifest = '' }) => manifest.length + 1,
  ttl: 900_000,
  ttlAutopurge: true,
});

export interface RenderInputs {
  request: RenderRequest;
  likeness: Likeness;
  /** What the cluster serves now. The request has what it will serve by that hop. */
  served: Capabilities;
}

/** A rendering that this same preflight made before the hop's turn. */
export interface EarlyRendering {
  inputs: RenderInputs;
  rendering: Rendering;
}

/** Renders a hop, unless it has been rendered from the same inputs. */
export async function renderHop(
  release: LiveRelease,
  inputs: RenderInputs,
  early?: EarlyRendering,
): Promise<Rendering> {
  const { request, likeness } = inputs;
  if (!isDeterminedByInputs(release, inputs)) return render(release, request, likeness);
  const key = keyOf(release, inputs);
  if (early && keyOf(release, early.inputs) === key) return early.rendering;
  if (!outlastsItsPreflight(inputs)) return render(release, request, likeness);
  const known = renderings.get(key);
  if (known) return known;
  const rendering = await render(release, request, likeness);
  if (isClean(rendering, inputs)) renderings.set(key, rendering);
  return rendering;
}

/** Renders a hop before its turn. Whatever goes wrong is met again at its turn, and is reported then. */
export async function renderEarly(release: LiveRelease, inputs: RenderInputs): Promise<EarlyRendering | undefined> {
  if (!isDeterminedByInputs(release, inputs)) return undefined;
  const rendering = await renderHop(release, inputs).catch(() => undefined);
  return rendering && isClean(rendering, inputs) ? { inputs, rendering } : undefined;
}

/** An error may have come from the cluster, and so may one that made a chart be rendered offline instead. */
function isClean({ manifest, isOnline = false }: Rendering, inputs: RenderInputs): boolean {
  return manifest !== undefined && isOnline === isRenderedOnline(inputs);
}

function isRenderedOnline({ request, likeness }: RenderInputs): boolean {
  return request.chart.readsCluster && likeness !== 'other';
}

/**
 * A post-renderer is a command, which may read anything. Argo CD's way of rendering has inputs of its own. Where `helm
 * upgrade` cannot run, a rendering does not tell whether it saw the cluster.
 */
function isDeterminedByInputs({ spec, templating }: LiveRelease, inputs: RenderInputs): boolean {
  return !spec.postRenderer && !templating && (inputs.request.isUpgradable || !isRenderedOnline(inputs));
}

function outlastsItsPreflight({ request: { chart, values }, served }: RenderInputs): boolean {
  // Before Kubernetes 1.30, discovery names no kinds, so a new CRD may not show in it.
  const seesEveryApi = !chart.readsCluster || served.apiVersions.includes('v1/Pod');
  return seesEveryApi && !readsLiveState(chart, values);
}

function keyOf({ cluster, spec, deps }: LiveRelease, { request, likeness, served }: RenderInputs): string {
  const { chart, values, capabilities, isUpgrade, isUpgradable } = request;
  return digestOf([
    [helmOnPath(deps.env), cluster.server, cluster.context, spec.namespace, spec.name],
    // An archive's path has its digest.
    [chart.archive, values, integerFlags(values).sort()],
    [capabilities, served].map((it) => ({ ...it, apiVersions: it.apiVersions.toSorted() })),
    [isUpgrade, isUpgradable, likeness === 'other'],
  ]);
}
