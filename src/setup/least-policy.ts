import { ChartRepositories } from '../adapters/charts/repositories.js';
import { Policy } from '../adapters/policy.js';
import { scratchFolder } from '../adapters/servers/scratch-folder.js';
import { plansOf } from '../plan/fleet/cluster-plan.js';
import type { Fleet } from '../plan/fleet/model.js';
import type { Plan, Release } from '../plan/model.js';
import { allUses, leastRules, policyDocumentOf, policyTextOf } from '../plan/policy/least.js';
import type { Use } from '../plan/policy/model.js';
import { serviceUses } from '../plan/policy/uses.js';
import { appliesTo } from '../plan/version-range.js';
import { TidegateError } from '../protocol/errors.js';

export interface LeastPolicy {
  text: string;
  document: object;
  /** What the plan does not tell, and the policy may therefore lack. */
  warnings: string[];
}

/** A policy that allows everything, and remembers what it was asked. */
class Recorder extends Policy {
  readonly uses: Use[] = [];

  override require(...uses: Use[]): void {
    this.uses.push(...uses);
  }
}

/** It needs no cluster, and only with `discover` the network. */
export async function leastPolicy(
  given: Plan | Fleet,
  { env, discover }: { env: NodeJS.ProcessEnv; discover?: boolean },
): Promise<LeastPolicy> {
  const plans = plansOf(given);
  const releases = plans.flatMap(({ steps }) => steps.flatMap((step) => (step.kind === 'release' ? step.release : [])));
  const found = discover ? await discoverDownloads(releases, env) : undefined;
  const rules = leastRules([...allUses(given, env), ...(found?.uses ?? [])]);
  const isAddressUnknown = plans
    .flatMap(({ notify = [] }) => notify)
    .some(({ service }) => serviceUses(service, env).every(({ key }) => key !== 'urls.notifications'));
  const isFeedUnknown = plans
    .flatMap(({ schedule }) => schedule.calendars ?? [])
    .some(({ source }) => typeof source !== 'string' && !env[source.env]);
  const warnings = [
    ...(found?.warnings ?? []),
    !found &&
      releases.length > 0 &&
      'A repository may keep its archives or tokens on other hosts. Add those to urls.charts; --discover finds them.',
    isAddressUnknown &&
      "A webhook's address is in a Secret, or in a variable that is not set here. Add its host to urls.notifications.",
    isFeedUnknown && "A calendar's address is in a variable that is not set here. Add its host to urls.calendars.",
    (rules['urls.calendars'] ?? rules['urls.channels']) &&
      'If a calendar or a channel has moved, add the address that it redirects to.',
    releases.some(({ via }) => via?.argocd ?? via?.alsoUpgrades) &&
      'An Application or a release in alsoUpgrades may have another chart than its step. Add that one to charts.',
  ].filter((warning) => typeof warning === 'string');
  const heading = `The least policy for ${given.name}. Use it with: tidegate worker --policy FILE`;
  return { text: policyTextOf(rules, [heading, ...warnings]), document: policyDocumentOf(rules), warnings };
}

/** Downloads one version of each chart, with this host's own logins, to see where its repository sends us. */
async function discoverDownloads(
  releases: Release[],
  env: NodeJS.ProcessEnv,
): Promise<{ uses: Use[]; warnings: string[] }> {
  // An archive that is in the usual cache would not be asked for.
  const home = await scratchFolder('charts');
  const policy = new Recorder();
  const charts = new ChartRepositories({ env, home: home.path, policy });
  const warnings: string[] = [];
  try {
    const distinct = new Map(releases.map((it) => [JSON.stringify([it.repository, it.chart, it.version]), it]));
    for (const release of distinct.values()) {
      await download(charts, release).catch((error: unknown) => {
        if (!(error instanceof TidegateError)) throw error;
        warnings.push(`The hosts of the chart ${release.chart} may be missing from urls.charts: ${error.message}`);
      });
    }
  } finally {
    await home.remove();
  }
  return { uses: policy.uses, warnings };
}

async function download(charts: ChartRepositories, { repository, chart, plainHttp, version }: Release): Promise<void> {
  const source = { repository, chart, plainHttp };
  const hop = (await charts.versions(source)).find((listed) => appliesTo(version, listed.version));
  if (!hop) throw new TidegateError(`its repository has no version in ${version}`);
  await charts.download(source, hop, { maxAgeMs: Infinity });
}
