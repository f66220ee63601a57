import { readFile } from 'node:fs/promises';
import { type Chart, packChart } from '../../adapters/charts/contents.js';
import type { Capabilities } from '../../adapters/helm/capabilities.js';
import { errorIn } from '../../adapters/helm/commands.js';
import type { RenderCommand } from '../../adapters/helm/helm.js';
import type { Values } from '../../plan/model.js';
import type { LiveRelease } from './live-release.js';

const TEMPLATE_ERROR = /execution error|template: |executing "/;
const PAST_THE_TEMPLATES = /unable to build kubernetes objects|unable to continue with (install|update)/;

/**
 * `manifest` has the hooks too, and may hold secrets; `error` is one redacted line. With neither, the templates are
 * sound, but what they make can be seen only once the hop's CRDs are installed.
 */
export interface Rendering {
  manifest?: string;
  error?: string;
  /** Whether the chart saw the cluster: its `lookup`, and the APIs that are really served. */
  isOnline?: boolean;
  /** Why Helm would not go on with what it rendered online. */
  refusal?: string;
}

export interface RenderRequest extends Pick<RenderCommand, 'secrets' | 'skipsPostRenderer' | 'env' | 'signal'> {
  chart: Chart;
  values: Values;
  capabilities: Capabilities;
  isUpgrade: boolean;
  /** Whether `helm upgrade` could run now, so that its dry run can render. */
  isUpgradable: boolean;
}

/**
 * How far the cluster of now can stand for the one that a hop will meet.
 * - same: the hop is the next thing to happen to the release.
 * - similar: it serves the same APIs, but holds the objects of an earlier version.
 * - other: it serves other APIs.
 */
export type Likeness = 'same' | 'similar' | 'other';

/** Renders a chart as nearly as can be to how its upgrade will. It changes nothing. */
export function render(release: LiveRelease, request: RenderRequest, likeness: Likeness): Promise<Rendering> {
  // To Argo CD every sync is an install, and `lookup` finds nothing.
  if (release.templating) return renderOffline(release, { ...request, isUpgrade: false });
  return renderAsUpgrade(release, request, likeness);
}

async function renderAsUpgrade(release: LiveRelease, request: RenderRequest, likeness: Likeness): Promise<Rendering> {
  const early = request.chart.readsCluster && likeness !== 'other' ? await renderOnline(release, request) : undefined;
  if (early?.manifest !== undefined || (early?.error !== undefined && likeness === 'same')) return early;
  const offline = await renderOffline(release, request);
  if (!TEMPLATE_ERROR.test(offline.error ?? '')) return { ...offline, refusal: early?.refusal };
  // Offline, `lookup` finds nothing, and many charts then refuse to upgrade for want of their old passwords.
  const online = early ?? (request.chart.usesLookup ? await renderOnline(release, request) : offline);
  return online.refusal === undefined || PAST_THE_TEMPLATES.test(online.refusal) ? online : offline;
}

export async function renderOffline(
  release: LiveRelease,
  request: RenderRequest,
  more: string[] = [],
): Promise<Rendering> {
  const flags = [...templateFlags(request), ...more];
  const subchart = release.templating?.subchart;
  const { archive, values } =
    subchart === undefined
      ? { ...request, archive: request.chart.archive }
      : await asSubchart(release, request, subchart);
  const result = await (await release.helm()).render({ ...request, verb: 'template', archive, values, flags });
  return 'output' in result ? { error: errorIn(result.output) } : result;
}

/** The chart inside an umbrella with nothing else. An alias becomes its `.Chart.Name`, and so names its objects. */
async function asSubchart(
  { deps, spec }: LiveRelease,
  { chart, values }: RenderRequest,
  alias: string,
): Promise<{ archive: string; values: Values }> {
  const dependencies = [{ name: spec.chart, alias, version: '>=0.0.0-0' }];
  const metadata = { apiVersion: 'v2', name: 'umbrella', version: '0.0.0', dependencies };
  const files = new Map([
    ['Chart.yaml', Buffer.from(JSON.stringify(metadata))],
    [`charts/${spec.chart}.tgz`, await readFile(chart.archive)],
  ]);
  const archive = await deps.charts.keep(await packChart(files));
  return { archive, values: { global: values.global ?? {}, [alias]: values } };
}

export async function renderOnline(release: LiveRelease, request: RenderRequest): Promise<Rendering> {
  const command: Pick<RenderCommand, 'verb' | 'flags'> = request.isUpgradable
    ? { verb: 'upgrade', flags: [] }
    : { verb: 'template', flags: [...templateFlags(request), '--dry-run=server'] };
  const result = await (await release.helm()).render({ ...request, ...command, archive: request.chart.archive });
  if ('manifest' in result) return { ...result, isOnline: request.isUpgradable };
  return { [TEMPLATE_ERROR.test(result.output) ? 'error' : 'refusal']: errorIn(result.output) };
}

function templateFlags({ capabilities, isUpgrade }: RenderRequest): string[] {
  return [
    `--kube-version=${capabilities.kubeVersion}`,
    ...capabilities.apiVersions.map((apiVersion) => `--api-versions=${apiVersion}`),
    ...(isUpgrade ? ['--is-upgrade'] : []),
  ];
}
