import type { Route } from '../model.js';
import { compareVersions, inRange, requireVersion } from '../version-range.js';
import { matching } from './fields.js';
import { versionField } from './names.js';
import { block, optionalList } from './structure.js';

export const exactVersion = versionField('version', (value) => {
  requireVersion(value);
  return value;
});

export const digest = matching(
  'digest',
  /^sha256:[0-9a-f]{64}$/,
  'Write it as `tidegate pin` does: sha256: and 64 hex digits.',
);

export const pinned = optionalList(
  block({
    version: exactVersion.describe('The chart version, as the repository spells it.'),
    digest: digest.optional().describe("The digest of the chart's archive or, in a registry, of its manifest."),
  }),
);

/** What is wrong with a release's pinned hops, if anything. */
export function pinnedIssue(hops: Route['pinned'] = [], range: string | undefined): string | undefined {
  const last = hops.at(-1)?.version;
  if (hops.slice(1).some(({ version }, index) => compareVersions(hops[index]?.version ?? '', version) >= 0))
    return 'these hops are not in ascending order. Run "tidegate pin" on the plan without them.';
  if (last === undefined || range === undefined || inRange(range, last)) return undefined;
  return `these hops end at ${last}, which is not in version. Remove pinned, and run "tidegate pin" again.`;
}
