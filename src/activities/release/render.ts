import type { Chart } from '../../adapters/charts/contents.js';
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
export async function render(release: LiveRelease, request: RenderRequest, likeness: Likeness): Promise<Rendering> {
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
  const result = await (
    await release.helm()
  ).render({ ...request, verb: 'template', archive: request.chart.archive, flags });
  return 'output' in result ? { error: errorIn(result.output) } : result;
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
