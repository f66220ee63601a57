import pLimit from 'p-limit';
import { clusterDocument } from '../plan/fleet/cluster-plan.js';
import type { Fleet, FleetCluster, Wave } from '../plan/fleet/model.js';
import { qualify } from '../plan/fleet/targets.js';
import { didYouMean, nearest } from '../plan/suggest.js';
import { TidegateError, UsageError } from '../protocol/errors.js';
import type { Reached } from '../protocol/fleet.js';
import type { PreviewRequest } from '../protocol/remote-preview.js';
import { few } from '../protocol/text.js';
import type { Finding, FleetPreview, Preview, PreviewSettings, StepPreview, WavePreview } from './report.js';

const AT_ONCE = 8;

export interface FleetPreviewOptions {
  settings: PreviewSettings;
  /** The wave or cluster to show. */
  only?: string;
  /** The task queue of clusters that name none. Without one they are previewed on this host. */
  taskQueue?: string;
  /** What a policy on this host refuses in a cluster's plan. It is asked beside the cluster's own workers. */
  refusalsOf?: (document: unknown) => Finding[];
  ask: (taskQueue: string | undefined, request: PreviewRequest) => Promise<Preview>;
}

type ClusterPreview = WavePreview['clusters'][number] & Pick<Preview, 'blockers' | 'warnings'>;

/** Previews each cluster with the targets that the previews of the waves before it lead to. */
export async function previewFleet(fleet: Fleet, options: FleetPreviewOptions): Promise<FleetPreview> {
  const { only, settings } = options;
  const last = lastWaveFor(fleet, only);
  const result: FleetPreview = { name: fleet.name, waves: [], blockers: [], warnings: [] };
  let [reached, from]: [Reached[] | undefined, number] = [undefined, settings.from];
  for (const [index, wave] of fleet.waves.slice(0, last + 1).entries()) {
    const isShown = (cluster: { name: string }): boolean => [wave.name, cluster.name].includes(only ?? wave.name);
    const asked = index === last ? wave.clusters.filter(isShown) : wave.clusters;
    const clusters: ClusterPreview[] = await pLimit(AT_ONCE).map(asked, (cluster) =>
      previewCluster(
        fleet,
        { wave, cluster, reached },
        { ...options, settings: { ...settings, from, diff: settings.diff && isShown(cluster) } },
      ),
    );
    const shown = clusters.filter(isShown);
    // A blocker of an earlier wave keeps the run from ever getting to this one.
    result.blockers.push(...clusters.flatMap(({ blockers }) => blockers));
    result.warnings.push(...shown.flatMap(({ warnings }) => warnings));
    const { name, approval, slots: concurrency, soakMs } = wave;
    const listed = shown.map(({ name: cluster, taskQueue, preview }) => ({ name: cluster, taskQueue, preview }));
    if (listed.length > 0) result.waves.push({ name, approval, concurrency, soakMs, clusters: listed });
    reached = [...(reached ?? []), ...clusters.flatMap(({ preview }) => preview?.steps.flatMap(reachedBy) ?? [])];
    from = endOf(wave, clusters, from);
  }
  return { ...result, ends: new Date(from).toISOString() };
}

function lastWaveFor({ waves }: Fleet, only: string | undefined): number {
  const namesIn = ({ name, clusters }: Wave): string[] => [name, ...clusters.map((cluster) => cluster.name)];
  const last = waves.findLastIndex((wave) => namesIn(wave).includes(only ?? wave.name));
  if (last !== -1) return last;
  const meant = nearest(only ?? '', waves.flatMap(namesIn));
  const remedy = meant ? didYouMean(meant) : `Name one of: ${few(waves.flatMap(namesIn), ', ')}.`;
  throw new UsageError(`--step: the fleet has no wave or cluster "${only}". ${remedy}`);
}

async function previewCluster(
  fleet: Fleet,
  { wave, cluster, reached }: { wave: Wave; cluster: FleetCluster; reached?: Reached[] },
  { ask, settings, refusalsOf, ...options }: FleetPreviewOptions,
): Promise<ClusterPreview> {
  const { name, taskQueue = options.taskQueue } = cluster;
  const { document, unqualified: causes } = qualify(clusterDocument(fleet, wave.name, cluster), reached);
  const unqualified = causes.map((cause): Finding => ({
    step: name,
    kind: 'step',
    message: `Its wave would need an approval: ${cause}.`,
  }));
  const named = (finding: Finding): Finding => ({ ...finding, step: `${name}/${finding.step}` });
  try {
    const refusals = refusalsOf?.(document) ?? [];
    if (refusals.length > 0) return { name, taskQueue, blockers: refusals.map(named), warnings: [] };
    const preview = await ask(taskQueue, { document, settings });
    return {
      name,
      taskQueue,
      preview,
      blockers: preview.blockers.map(named),
      warnings: [...unqualified, ...preview.warnings.map(named)],
    };
  } catch (error) {
    if (!(error instanceof TidegateError)) throw error;
    return { name, taskQueue, blockers: [{ step: name, kind: 'step', message: error.message }], warnings: [] };
  }
}

function reachedBy(preview: StepPreview, step: number): Reached[] {
  if (preview.kind !== 'release') {
    const channel = preview.kind === 'nodes' ? preview.channel : undefined;
    return preview.version === undefined ? [] : [{ step, version: preview.version, channel }];
  }
  const { version = preview.from, digest } = preview.hops.at(-1) ?? {};
  return version === undefined ? [] : [{ step, version, digest, chart: preview.chart }];
}

/** The soonest that the next wave could begin: no sooner than each cluster alone, nor than all of them in their slots. */
function endOf({ slots, soakMs }: Wave, clusters: ClusterPreview[], from: number): number {
  const parts = clusters.flatMap(({ preview }) => preview?.windows.flatMap(({ steps }) => steps) ?? []);
  const workMs = parts.reduce((sum, { begins, ends }) => sum + Date.parse(ends) - Date.parse(begins), 0);
  const first = parts.reduce((soonest, { begins }) => Math.min(soonest, Date.parse(begins)), Infinity);
  const alone = parts.reduce((latest, { ends }) => Math.max(latest, Date.parse(ends)), from);
  return Math.max(alone, parts.length > 0 ? first + workMs / slots : from) + soakMs;
}
