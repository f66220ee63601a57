import pLimit from 'p-limit';
import { resolveChannel } from '../activities/nodes/channel.js';
import { LiveRelease } from '../activities/release/live-release.js';
import { checkReleaseStep } from '../activities/release/pin.js';
import { removalsIn } from '../activities/release/removed-apis.js';
import { listApplications } from '../adapters/argocd/objects.js';
import type { RevisionRecord } from '../adapters/helm/revision.js';
import { releasesIn, ReleaseStorage } from '../adapters/helm/storage.js';
import { destinationOf, LOCAL_CLUSTER } from '../plan/import/argocd-sources.js';
import type { Plan, ReleaseStep } from '../plan/model.js';
import { inRange, parseVersion } from '../plan/version-range.js';
import { TidegateError, TransientError } from '../protocol/errors.js';
import { countAndName } from '../protocol/text.js';
import type { ChartVersion, ClusterState, ReleaseFacts, RouteRequest } from '../route/facts.js';
import { movesKubernetes } from '../route/goal.js';
import { channelAt, MAX_MINORS, minorNumber } from '../route/minors.js';
import { titleOf } from '../rules/argocd/tracking.js';
import { apiServersIn } from '../rules/nodes/skew.js';
import { oldestOf } from '../rules/nodes/version.js';
import { releaseStatusOf } from '../rules/release/state.js';
import { inStep, type SimulatedCluster } from './simulated-cluster.js';

const CONCURRENCY = 4;

/** A release that a step of the goal names. */
export interface NamedRelease {
  live: LiveRelease;
  record?: RevisionRecord;
  facts: ReleaseFacts;
}

export async function readNamedReleases(simulated: SimulatedCluster, { steps }: Plan): Promise<NamedRelease[]> {
  const named = steps.filter((step) => step.kind === 'release');
  const limit = pLimit(CONCURRENCY);
  return limit.map(named, (step) => inStep(step, () => readNamed(simulated, step))).finally(() => limit.clearQueue());
}

async function readNamed({ deps, ref }: SimulatedCluster, step: ReleaseStep): Promise<NamedRelease> {
  // A minor may be missing beyond the route's end, which only the route can tell.
  const lenient = { ...step.release, route: { ...step.release.route, acceptMissingMinors: true } };
  await checkReleaseStep(deps, { ref, step: { ...step, release: lenient }, earlier: [] });
  const live = await LiveRelease.open(deps, ref, step.release);
  const { deployed: record } = await live.read();
  const from = live.isRenamedSince(record) ? undefined : parseVersion(record?.version ?? '');
  const matters = (version: string): boolean =>
    from
      ? (parseVersion(version)?.compare(from) ?? -1) >= 0
      : record !== undefined || inRange(step.release.version, version);
  const facts = {
    release: `${live.spec.namespace}/${live.spec.name}`,
    chart: live.spec.chart,
    step: step.name,
    deployed: record && chartVersionOf(record),
    isRenamed: live.isRenamedSince(record),
    available: await deps.charts.describe(await live.chartSource(), matters),
  };
  return { live, record, facts };
}

function chartVersionOf({ version, appVersion, kubeVersion, manifest }: RevisionRecord): ChartVersion {
  return { version, appVersion, kubeVersion, removals: removalsIn(manifest) };
}

/** `unread` says which releases could not be read. */
export async function readCluster(
  simulated: SimulatedCluster,
  { steps }: Plan,
  named: readonly NamedRelease[],
): Promise<{ cluster: ClusterState; unread: string[] }> {
  const unread: string[] = [];
  function note(error: unknown): undefined {
    if (!(error instanceof TidegateError) || error instanceof TransientError) throw error;
    unread.push(`Not every release was judged: ${error.message}`);
  }
  const releases = named.map(({ facts }) => facts);
  const known = new Set(
    named.map(({ live: { deployer, spec, templating } }) =>
      [deployer?.namespaces?.storageNamespace ?? spec.namespace, templating?.releaseName ?? spec.name].join('/'),
    ),
  );
  for (const { release, revisions } of (await releasesIn(simulated.cluster).catch(note)) ?? []) {
    const [key, { current }] = [`${release.namespace}/${release.name}`, releaseStatusOf(revisions)];
    if (known.has(key) || !current) continue;
    const record = await new ReleaseStorage(simulated.cluster, release).record(current).catch(note);
    if (record) releases.push({ release: key, chart: record.chart, deployed: chartVersionOf(record), available: [] });
  }

  unread.push(...(await unnamedApplications(simulated, named)));

  const mover = steps.find(movesKubernetes);
  if (!mover) return { cluster: { kubernetes: simulated.kubernetes, nodes: [], releases }, unread };
  const snapshot = await simulated.snapshot();
  const [nodes, servers] = await snapshot.evaluate((view) => [view.nodes(), apiServersIn(view, mover.health)] as const);
  const kubernetes = oldestOf([simulated.kubernetes, ...servers.map(({ version }) => version)]) ?? simulated.kubernetes;
  const present = nodes.filter(({ deleting }) => !deleting).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return { cluster: { kubernetes, nodes: present, releases }, unread };
}

/** Argo CD leaves no Helm record, so its releases are known only by the steps that name them. */
async function unnamedApplications({ cluster }: SimulatedCluster, named: readonly NamedRelease[]): Promise<string[]> {
  const known = named.map(({ live }) => live.templating?.owner);
  const others = ((await listApplications(cluster)) ?? [])
    .filter((it) => destinationOf(it.spec) === LOCAL_CLUSTER && !known.includes(titleOf(it)))
    .filter(({ status }) => [status?.sourceType, ...(status?.sourceTypes ?? [])].includes('Helm'))
    .map(({ metadata }) => metadata.name);
  return others.length > 0
    ? [`Not every release was judged: Argo CD has ${countAndName(others, 'Application')} that no step names.`]
    : [];
}

/** Asks each channel, and its like for every minor on the way that `through` lacks. */
export async function readChannels(
  { deps, ref }: SimulatedCluster,
  { goal, cluster, through = [] }: Pick<RouteRequest, 'goal' | 'cluster' | 'through'>,
): Promise<RouteRequest['channels']> {
  const answers = new Map<string, Promise<string>>();
  function ask(channel: string): Promise<string> {
    if (!answers.has(channel)) answers.set(channel, resolveChannel(deps.env, channel, ref.cluster, deps.policy));
    return answers.get(channel) as Promise<string>;
  }
  const versions = [cluster.kubernetes, ...cluster.nodes.map((node) => node.kubeletVersion)];
  const oldest = Math.min(...new Set(versions.map(minorNumber).filter(Number.isFinite)));
  const channels = new Map<string, { target: string; through: string[] }>();
  for (const step of goal.steps.filter(movesKubernetes)) {
    const channel = step.kind === 'nodes' ? step.nodes.channel : undefined;
    if (channel === undefined) continue;
    const target = await inStep(step, () => ask(channel));
    if (!Number.isFinite(minorNumber(target)))
      throw new TidegateError(
        `Step ${step.name}: its channel names "${target}", which is no version of Kubernetes. Check the URL.`,
      );
    const count = Math.min(minorNumber(target) - oldest - 1, MAX_MINORS);
    const minors = Array.from({ length: count }, (_, index) => oldest + 1 + index);
    const wanted = minors.filter((minor) => !through.some((version) => minorNumber(version) === minor));
    // Where a channel is missing, the route asks for --through if it needs that minor.
    const found = await Promise.all(wanted.map((minor) => ask(channelAt(channel, minor)).catch(unlessTransient)));
    channels.set(step.name, { target, through: found.flat() });
  }
  return channels;
}

function unlessTransient(error: unknown): [] {
  if (!(error instanceof TidegateError) || error instanceof TransientError) throw error;
  return [];
}
