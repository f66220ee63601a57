import { objectsIn } from '../../adapters/helm/manifest.js';
import { releasesIn, ReleaseStorage } from '../../adapters/helm/storage.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import { TransientError, TidegateError } from '../../protocol/errors.js';
import { plural } from '../../protocol/text.js';
import { releaseStatusOf } from '../../rules/release/state.js';
import { describeRemovals, type Removal, REMOVALS, removalsAmong } from '../../rules/release/removed-apis.js';

const RELEASES_NAMED = 3;

export interface ApiScan {
  /** By `namespace/name`: the APIs in a release's stored manifest that some Kubernetes version removes. */
  uses: Map<string, Removal[]>;
  /** Why some or all releases could not be read. */
  failures: string[];
}

/** Reads the stored manifest of every release in the cluster. Helm cannot upgrade one that uses a removed API. */
export async function scanReleases(api: Api): Promise<ApiScan> {
  const scan: ApiScan = { uses: new Map(), failures: [] };
  function note(error: unknown): undefined {
    if (!(error instanceof TidegateError) || error instanceof TransientError) throw error;
    scan.failures.push(error.message);
  }
  for (const { release, revisions } of (await releasesIn(api).catch(note)) ?? []) {
    const { current } = releaseStatusOf(revisions);
    const record = current && (await new ReleaseStorage(api, release).record(current).catch(note));
    if (record) scan.uses.set(`${release.namespace}/${release.name}`, removalsIn(record.manifest));
  }
  return scan;
}

/** Most manifests name no such API, and are not parsed. */
export function removalsIn(manifest: string): Removal[] {
  const kinds = new Set(REMOVALS.filter(({ apiVersion }) => manifest.includes(apiVersion)).map(({ kind }) => kind));
  return kinds.size === 0 ? [] : removalsAmong(objectsIn(manifest, (kind) => kinds.has(kind)));
}

/** For a node step that is about to remove these APIs. */
export async function notesOnRemovals(api: Api, removed: readonly Removal[]): Promise<string[]> {
  if (removed.length === 0) return [];
  const { uses, failures } = await scanReleases(api);
  const hit = [...uses].flatMap(([release, used]) => {
    const lost = used.filter((removal) => removed.includes(removal));
    return lost.length > 0 ? [`${release} uses ${describeRemovals(lost)}`] : [];
  });
  const notes = failures.slice(0, 1).map((cause) => `not every release was checked for removed APIs: ${cause}`);
  if (hit.length === 0) return notes;
  const named = hit.slice(0, RELEASES_NAMED).join('; ');
  const remedy = 'suspend, and upgrade the charts first (`tidegate preview` lists them all)';
  return [`after this step Helm cannot upgrade ${plural(hit.length, 'release')}: ${named}; ${remedy}`, ...notes];
}
