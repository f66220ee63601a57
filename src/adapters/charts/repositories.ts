import pLimit from 'p-limit';
import { join } from 'node:path';
import { chartUse } from '../../plan/policy/uses.js';
import { TransientError } from '../../protocol/errors.js';
import type { Hop } from '../../protocol/steps/release.js';
import { HttpClient } from '../http/client.js';
import { type Policy, UNRESTRICTED } from '../policy.js';
import { Archives, digestOf } from './archives.js';
import { forOtherHosts, registryAccess, repositoryAccess } from './credentials.js';
import { IndexRepositories } from './index-repositories.js';
import { Registries } from './registries.js';
import { Signatures } from './signatures.js';
import {
  ChartChanged,
  type ChartSource,
  type DescribedVersion,
  describeSource,
  type Listing,
  type RemoteChart,
  repositoryUrl,
  UnknownChart,
} from './source.js';

export interface Freshness {
  /** How old a remembered list may be. Unless it is given, the repository is asked, by ETag where it has them. */
  maxAgeMs?: number;
}

const CONCURRENCY = 6;

/** One interface to HTTP indexes and OCI registries. Keep one for a process: it shares and caches fetches. */
export class ChartRepositories {
  readonly #env: NodeJS.ProcessEnv;
  readonly #policy: Policy;
  readonly #archives: Archives;
  readonly #signatures: Signatures;
  readonly #indexes: IndexRepositories;
  readonly #registries: Registries;

  /** `signal` ends all its requests. */
  constructor({
    env,
    home,
    signal,
    policy = UNRESTRICTED,
  }: {
    env: NodeJS.ProcessEnv;
    home: string;
    signal?: AbortSignal;
    policy?: Policy;
  }) {
    const http = HttpClient.boundBy({ env, policy }, 'urls.charts', signal);
    this.#policy = policy;
    this.#env = env;
    this.#archives = new Archives(join(home, 'charts'), 'tgz');
    this.#signatures = new Signatures(env, policy);
    this.#indexes = new IndexRepositories(http);
    this.#registries = new Registries(http, new Archives(join(home, 'charts'), 'json'));
  }

  /** As listed, in no order, and possibly with duplicates. A registry's list has no digests or app versions. */
  async versions(source: ChartSource, { maxAgeMs = 0 }: Freshness = {}): Promise<Hop[]> {
    return (await this.#remoteChart(source)).versions(maxAgeMs);
  }

  /** The last list, with app versions and `kubeVersion`. A registry is asked for each, so only for those that matter. */
  async describe(source: ChartSource, matters: (version: string) => boolean): Promise<DescribedVersion[]> {
    const remoteChart = await this.#remoteChart(source);
    if (remoteChart.describe) return remoteChart.describe();
    async function described({ version }: Hop): Promise<DescribedVersion> {
      const [listing] = matters(version) ? await remoteChart.listings(version, Infinity) : [];
      return { version, appVersion: listing?.appVersion, kubeVersion: listing?.kubeVersion, digest: listing?.digest };
    }
    const semaphore = pLimit(CONCURRENCY);
    return semaphore.map(await remoteChart.versions(Infinity), described).finally(() => semaphore.clearQueue());
  }

  /** Gives each hop that has none a digest, and from a registry its app version. */
  async pin(source: ChartSource, hops: readonly Hop[]): Promise<Hop[]> {
    if (hops.every(({ digest }) => digest)) return [...hops];
    const remoteChart = await this.#remoteChart(source);
    const semaphore = pLimit(CONCURRENCY);
    return semaphore.map(hops, (hop) => this.#pinOne(source, remoteChart, hop)).finally(() => semaphore.clearQueue());
  }

  /**
   * The path of the hop's archive, its digest and any signature verified. Even when that is on disk the repository is
   * asked, so that a chart that was withdrawn or replaced throws ChartChanged.
   */
  async download(source: ChartSource, hop: Hop, { maxAgeMs = 0 }: Freshness = {}): Promise<string> {
    const listings = await this.#remoteChart(source)
      .then((remoteChart) => remoteChart.listings(hop.version, maxAgeMs))
      .catch((error: unknown) => {
        throw error instanceof UnknownChart ? vanished(source, hop) : error;
      });
    if (listings.length === 0) throw vanished(source, hop);
    const listing =
      listings.find(({ digest }) => !hop.digest || digest === hop.digest) ?? listings.find(({ digest }) => !digest);
    if (!listing) throw changed(source, hop, listings[0]?.digest);

    const path = await this.#archiveOf(source, hop, listing);
    if (source.verify) await this.#signatures.require(source, listing, path);
    return path;
  }

  /** Stores an archive that comes from no repository, and returns its path. */
  keep(archive: Buffer): Promise<string> {
    return this.#archives.keep(archive);
  }

  async #archiveOf(source: ChartSource, hop: Hop, listing: Listing): Promise<string> {
    const cached = listing.archiveDigest && (await this.#archives.find(listing.archiveDigest));
    if (cached) return cached;
    const archive = await fetchVerified(source, listing);
    if (!listing.digest && hop.digest && digestOf(archive) !== hop.digest)
      throw changed(source, hop, digestOf(archive));
    return this.#archives.keep(archive);
  }

  async #pinOne(source: ChartSource, remoteChart: RemoteChart, hop: Hop): Promise<Hop> {
    if (hop.digest) return hop;
    const [listing] = await remoteChart.listings(hop.version, Infinity);
    if (!listing) throw vanished(source, hop);
    // Some indexes give no digests, and then only the archive itself can tell.
    const digest = listing.digest ?? digestOf(await fetchVerified(source, listing));
    return { version: hop.version, appVersion: listing.appVersion, digest };
  }

  async #remoteChart(source: ChartSource): Promise<RemoteChart> {
    const url = repositoryUrl(source);
    this.#policy.require(chartUse(source));
    if (url.protocol === 'oci:') {
      return this.#registries.remoteChart(url, source, await registryAccess(url, source.secret, this.#env));
    }
    const access = await repositoryAccess(url, source.secret, this.#env);
    return this.#indexes.remoteChart(url, source.chart, access, async (place, tag) => {
      const isOwnHost = repositoryUrl(place).host === url.host;
      const secret = isOwnHost ? source.secret : forOtherHosts(source.secret);
      return (await this.#remoteChart({ ...source, ...place, secret })).listings(tag, 0);
    });
  }
}

async function fetchVerified(source: ChartSource, listing: Listing): Promise<Buffer> {
  const archive = await listing.fetchArchive();
  if (!archive) throw vanished(source, listing);
  const subject = `version ${listing.version} of ${describeSource(source)}`;
  if (archive.length === 0)
    throw new TransientError(`the archive of ${subject} is empty; try again later, or check the repository`);
  if (listing.archiveDigest && digestOf(archive) !== listing.archiveDigest) {
    throw new ChartChanged(
      `${subject} has changed or is damaged: its archive has the digest ${brief(digestOf(archive))}, not the listed ` +
        `${brief(listing.archiveDigest)}; fix the repository, or exclude that version`,
    );
  }
  return archive;
}

function vanished(source: ChartSource, { version }: Hop): ChartChanged {
  return new ChartChanged(
    `version ${version} of ${describeSource(source)} has disappeared; restore it, or exclude it, and then retry`,
  );
}

function changed(source: ChartSource, { version, digest }: Hop, now: string | undefined): ChartChanged {
  return new ChartChanged(
    `version ${version} of ${describeSource(source)} has changed since it was pinned (digest ${brief(digest)}, now ` +
      `${brief(now)}); find out why, and to accept it retry, or pin the plan again if it is pinned`,
  );
}

function brief(digest = ''): string {
  return digest.slice(0, 19);
}
