import { setTimeout as sleep } from 'node:timers/promises';
import { Chart, packChart } from '../../../adapters/charts/contents.js';
import { integerFlags } from '../../../adapters/helm/commands.js';
import { type ManifestObject, objectsIn } from '../../../adapters/helm/manifest.js';
import type { Revision, RevisionRecord } from '../../../adapters/helm/revision.js';
import { parseVersion } from '../../../plan/version-range.js';
import { TidegateError, TransientError } from '../../../protocol/errors.js';
import type { Integers } from '../../../protocol/steps/release.js';
import { few } from '../../../protocol/text.js';
import { isSameVersion } from '../../../rules/flux/helm-release.js';
import { titleOf } from '../../../rules/manifest/changes.js';
import { type Difference, unreproduced } from '../../../rules/manifest/reproduction.js';
import { withIntegers } from '../../../rules/values/integers.js';
import { LIST_MAX_AGE_MS } from '../hops.js';
import type { LiveRelease } from '../live-release.js';
import { type Rendering, renderOffline, renderOnline, type RenderRequest } from '../render.js';
import type { Checks } from './context.js';

/** 26 hours apart, so that even a bare date differs between two renderings. */
const TIME_ZONES = ['Etc/GMT-14', 'Etc/GMT+12'];
const EARLIER_MINORS = [0, 1, 2, 4, 8, 12];

export interface Deployed {
  revision: Revision;
  record: RevisionRecord;
  /** With the values that it holds. */
  request: RenderRequest;
  /** What came from Secrets. */
  secrets: readonly string[];
}

interface Attempt {
  integers?: Integers;
  differences: Difference[];
}

/**
 * The chart of the deployed version. The repository's comes first, since changes made to a copy of it would be lost
 * too. Failing that, it is the one in Helm's record, unless that lacks subcharts.
 */
export async function deployedChart(release: LiveRelease, revision: Revision): Promise<Chart | undefined> {
  const { charts } = release.deps;
  const { chart, version } = await release.storage.record(revision);
  const source = { ...(await release.chartSource()), chart, verify: undefined };
  const subject = `version ${version} of chart ${chart}`;
  const listed = await charts.versions(source, { maxAgeMs: LIST_MAX_AGE_MS }).catch((error: unknown) => {
    if (error instanceof TransientError) throw error;
    return ifKnown(error) ?? [];
  });
  const same = listed.find((it) => it.version === version) ?? listed.find((it) => isSameVersion(it.version, version));
  // An old version's archive may be on a host that is gone for good, which must not hold up the new ones.
  const archive = same && (await charts.download(source, same, { maxAgeMs: LIST_MAX_AGE_MS }).catch(ifKnown));
  const published = archive && (await Chart.read(archive, subject).catch(ifKnown));
  if (published) return published;
  const files = await release.storage.chartFiles(revision);
  return files && Chart.read(await charts.keep(await packChart(files)), subject);
}

/** For `.catch`: turns an error of ours into undefined. */
function ifKnown(error: unknown): undefined {
  if (error instanceof TidegateError) return undefined;
  throw error;
}

/**
 * Reports what the deployed revision has that its chart and values do not make, as a post-renderer's changes: a hop
 * would undo it without a word. Returns which whole numbers must be integers for the rest to stay as it is.
 */
export async function reproduce({ release, findings }: Checks, deployed: Deployed): Promise<Integers | undefined> {
  const { revision, record } = deployed;
  const { best, error } = await bestAttempt(release, deployed);
  const subject = `Revision ${revision.number} of ${release.title}`;
  if (!best)
    findings.add('warning', 'unchecked', `${subject} was not compared with its chart, which does not render: ${error}`);
  for (const { only, paths, ...object } of best?.differences ?? []) {
    const how = {
      stored: 'is only in the release',
      rendered: 'is not in the release',
      both: `differs at ${few(paths, ', ')}`,
    };
    findings.addHazard({
      kind: 'unreproducible',
      object,
      version: record.version,
      fact: `${subject} is not what chart ${record.version} makes of its values, and a hop would undo that: ${titleOf(object)} ${how[only ?? 'both']}`,
      remedy: 'If a post-renderer made it so, name that in `postRenderer`; `helm get manifest` shows the release',
    });
  }
  return best?.integers;
}

async function bestAttempt(release: LiveRelease, deployed: Deployed): Promise<{ best?: Attempt; error?: string }> {
  const { record, request, secrets } = deployed;
  const tried = new Set<string>();
  let [best, error]: [Attempt?, string?] = [];
  for (const integers of [undefined, 'all', 'none'] as const) {
    const values = withIntegers(record.values, { integers, manifest: record.manifest, secrets });
    const key = integerFlags(values).join();
    if (best?.differences.length === 0 || tried.has(key)) continue;
    tried.add(key);
    const { differences, ...failure } = await differencesOf(release, deployed, { ...request, values });
    error ??= failure.error;
    if (differences && differences.length < (best?.differences.length ?? Infinity)) best = { integers, differences };
  }
  return { best, error };
}

/** Renders in other circumstances for as long as some difference may yet turn out to be the chart's own doing. */
async function differencesOf(
  release: LiveRelease,
  { revision, record }: Deployed,
  request: RenderRequest,
): Promise<{ differences?: Difference[]; error?: string }> {
  // Flux adds an OCI digest to a chart's version.
  const manifest = record.manifest.replace(
    /(\d+\.\d+\.\d+(?:-[\w.-]+?)?)[+_][0-9a-f]{12}\b/g,
    (whole, version: string) => (whole.replace('_', '+') === record.version.replace(/^v/, '') ? version : whole),
  );
  const sides = [...new Set([record.manifest, manifest])].map((text) => objectsIn(text));
  const renderings: ManifestObject[][] = [];
  let [differences, error]: [Difference[]?, string?] = [];
  for await (const rendering of variations(release, { ...request, isUpgrade: revision.number > 1 })) {
    error ??= rendering.error;
    if (rendering.manifest === undefined) continue;
    renderings.push(objectsIn(rendering.manifest));
    const each = sides.map((stored) => unreproduced(stored, renderings, release.spec.namespace));
    differences = each.sort((a, b) => a.length - b.length)[0];
    if (differences?.length === 0) break;
  }
  return { differences, error };
}

async function* variations(release: LiveRelease, request: RenderRequest): AsyncGenerator<Rendering> {
  const { chart, isUpgrade, capabilities } = request;
  yield renderOffline(release, { ...request, env: { TZ: TIME_ZONES[0] } });
  const nextSecond = Date.now() + 1000;
  yield renderOffline(release, { ...request, isUpgrade: !isUpgrade, env: { TZ: TIME_ZONES[1] } });
  // A post-renderer that is new to the release changes it because the plan says so.
  if (release.spec.postRenderer) yield renderOffline(release, { ...request, skipsPostRenderer: true });
  if (chart.readsCluster) yield renderOnline(release, { ...request, isUpgrade: true });
  // The cluster may have been older, and have had fewer CRDs, when the revision was made.
  for (const back of chart.templates.includes('.Capabilities') ? EARLIER_MINORS : []) {
    const kubeVersion = `v1.${Math.max(0, (parseVersion(capabilities.kubeVersion)?.minor ?? 0) - back)}.0`;
    yield renderOffline(release, { ...request, capabilities: { kubeVersion, apiVersions: [] } });
  }
  await sleep(Math.max(0, nextSecond - Date.now()));
  yield renderOffline(release, request);
}
