import { availableParallelism } from 'node:os';
import { type Capabilities, capabilitiesOf } from '../../adapters/helm/capabilities.js';
import { errorIn } from '../../adapters/helm/commands.js';
import type { Values } from '../../plan/model.js';
import type { Hop } from '../../protocol/steps/release.js';
import { survivingIn } from '../../rules/release/removed-apis.js';
import { type HeldValues, valuesFor } from '../../rules/values/merge.js';
import type { LiveRelease, ReleaseState } from './live-release.js';
import { resolveValues, secretsOf } from './values.js';

const AT_ONCE = Math.min(4, availableParallelism());
/** The hops were resolved from the repository's list a moment ago. */
const LIST_MAX_AGE_MS = 300_000;
const TEMPLATE_ERROR = /execution error|template: |executing "/;
const PAST_THE_TEMPLATES = /unable to build kubernetes objects|unable to continue with install/;

/**
 * `manifest` has the hooks too, and may hold secrets; `error` is one redacted line. With neither, the templates are
 * sound, but what they make can be seen only once the hop's CRDs are installed.
 */
export interface Rendering {
  manifest?: string;
  error?: string;
}

export interface RenderRequest {
  archive: string;
  values: Values;
  secrets: readonly string[];
  capabilities: Capabilities;
  isUpgrade: boolean;
  /** Lets the chart's `lookup` see the cluster from the start. */
  isOnline?: boolean;
  includeCrds?: boolean;
  signal?: AbortSignal;
}

export interface RenderOptions {
  /** The version that the cluster will have by then; default: the one that it has. */
  kubeVersion?: string;
  /** What the cluster will serve by then beside what it serves now, and secrets that the release will hold. */
  apiVersions?: readonly string[];
  secrets?: readonly string[];
  includeCrds?: boolean;
  signal?: AbortSignal;
}

/** Renders the hops ahead of a release, in order, each with the values that it will get. Changes nothing. */
export async function* renderHops(
  release: LiveRelease,
  state: ReleaseState,
  hops: readonly Hop[],
  { kubeVersion, apiVersions = [], secrets: known = [], includeCrds, signal }: RenderOptions = {},
): AsyncGenerator<Rendering & { hop: Hop; values: Values }> {
  const [source, declared, served] = await Promise.all([
    release.chartSource(),
    resolveValues(release),
    capabilitiesOf(release.cluster),
  ]);
  const secrets = [...known, ...(await secretsOf(release, [state.current], declared))];
  const capabilities = {
    kubeVersion: kubeVersion ?? served.kubeVersion,
    apiVersions: [...(kubeVersion ? survivingIn(kubeVersion, served.apiVersions) : served.apiVersions), ...apiVersions],
  };
  let held: HeldValues | undefined = state.deployed;
  const walk = hops.map((hop) => {
    const isUpgrade = held !== undefined;
    held = { version: hop.version, values: valuesFor(hop.version, declared, held, state.deployed) };
    return { hop, isUpgrade, values: held.values };
  });
  while (walk.length > 0) {
    yield* await Promise.all(
      walk.splice(0, AT_ONCE).map(async ({ hop, ...request }) => {
        const archive = await release.deps.charts.download(source, hop, { maxAgeMs: LIST_MAX_AGE_MS });
        const rendering = await render(release, { ...request, archive, secrets, capabilities, includeCrds, signal });
        return { hop, values: request.values, ...rendering };
      }),
    );
  }
}

export async function render(release: LiveRelease, request: RenderRequest): Promise<Rendering> {
  const { capabilities, isUpgrade, includeCrds } = request;
  const helm = await release.helm();
  const flags = [
    `--kube-version=${capabilities.kubeVersion}`,
    ...capabilities.apiVersions.map((apiVersion) => `--api-versions=${apiVersion}`),
    ...(isUpgrade ? ['--is-upgrade'] : []),
    ...(includeCrds ? ['--include-crds'] : []),
  ];
  let result = request.isOnline ? undefined : await helm.template({ ...request, flags });
  // Offline, `lookup` finds nothing, and many charts then refuse to upgrade for want of their old passwords.
  if (!result || ('output' in result && TEMPLATE_ERROR.test(result.output))) {
    result = await helm.template({ ...request, flags: [...flags, '--dry-run=server'] });
    if ('output' in result && PAST_THE_TEMPLATES.test(result.output)) return {};
  }
  return 'output' in result ? { error: errorIn(result.output) } : result;
}
