import { stringify } from 'lossless-json';
import { LRUCache } from 'lru-cache';
import type { ObjectRef, Values } from '../../plan/model.js';
import { TransientError, TidegateError } from '../../protocol/errors.js';
import { tolerate } from '../kubernetes/api-errors.js';
import type { Api } from '../kubernetes/api.js';
import type { InformerSpec } from '../kubernetes/informer.js';
import { type KubeObject, SECRETS } from '../kubernetes/resources.js';
import {
  decodeChart,
  decodeRecord,
  encodeAsFailed,
  type AttemptLabels,
  markIn,
  markLabels,
  type Revision,
  type RevisionRecord,
} from './revision.js';

const MAX_CACHED_CHARACTERS = 32 * 2 ** 20;

/** By the UID of a revision's Secret. */
const cache = new LRUCache<string, { resourceVersion: string; record: RevisionRecord }>({
  maxSize: MAX_CACHED_CHARACTERS,
  sizeCalculation: ({ record }) => (stringify(record) ?? ' ').length,
});

/** A controller that only runs `helm template`, as Argo CD does, and how it renders a release. */
export interface Templating {
  /** The object that deploys the release, as messages name it. */
  owner: string;
  /** As the templates see it, whatever the step calls the release. */
  releaseName: string;
  /** For a dependency of an umbrella chart: its alias, or else its name. */
  subchart?: string;
  /** For a release that shares the step's version, but not its chart. */
  otherChart?: { chart: string; repository: string };
  /** Whether all of the owner's objects are this chart's. */
  isAlone: boolean;
  /** What the next sync would give the chart, and which sources of those values, or of the revision's, are unreadable. */
  nextValues(revision: Revision): Promise<{ values: Values; missing: string[] }>;
  /** The objects that the controller finds changed. Undefined if it compares them with another version. */
  unsynced(revision: Revision): string[] | undefined;
}

/** What stands for Helm's records, where a controller makes none. */
export interface ReleaseRecords extends Pick<ReleaseStorage, 'revisions' | 'record' | 'chartFiles'> {
  templating?: Templating;
}

/** One release's revisions, read from the Secrets in which Helm keeps them: observing costs no helm process. */
export class ReleaseStorage {
  constructor(
    private readonly api: Api,
    private readonly release: ObjectRef,
    /** With these, any Secrets are left over from before the controller, and are not read. */
    private readonly records?: ReleaseRecords,
  ) {}

  /** Metadata only, oldest first. */
  async revisions(signal?: AbortSignal): Promise<Revision[]> {
    if (this.records) return this.records.revisions(signal);
    const secrets = await this.api.list(SECRETS, { ...this.scope(), metadataOnly: true, signal });
    const revisions = secrets.map(revisionOf).filter(({ number }) => Number.isInteger(number));
    return revisions.sort((a, b) => a.number - b.number);
  }

  /** For a watch on the revisions that could lock the release, which as a rule are none. */
  get pendingSource(): InformerSpec<Revision> {
    const scope = this.scope(',status in (pending-install,pending-upgrade,pending-rollback,uninstalling)');
    return { name: 'helm-revisions', resource: SECRETS, ...scope, transform: revisionOf };
  }

  async record(revision: Revision): Promise<RevisionRecord> {
    if (this.records) return this.records.record(revision);
    const { secret } = revision;
    const known = cache.get(secret.uid);
    if (known?.resourceVersion === secret.resourceVersion) return known.record;
    const { data, resourceVersion } = await this.read(secret.name);
    const record = await decodeRecord(data).catch(() => {
      const place = `${this.release.namespace}/${secret.name}`;
      throw new TidegateError(`Secret ${place} is not a Helm release record of at most 64 MB; restore or delete it`);
    });
    cache.set(secret.uid, { resourceVersion, record });
    return record;
  }

  async chartFiles(revision: Revision): Promise<Map<string, Buffer> | undefined> {
    if (this.records) return this.records.chartFiles(revision);
    return decodeChart((await this.read(revision.secret.name)).data);
  }

  /** Lifts the lock of a helm that is dead. It does nothing if the revision has changed since it was seen. */
  async markFailed({ secret }: Revision, description: string): Promise<void> {
    const release = await encodeAsFailed((await this.read(secret.name)).data, description);
    const metadata = { resourceVersion: secret.resourceVersion, labels: { status: 'failed' } };
    await this.api.patch(SECRETS, this.address(secret.name), { metadata, data: { release } }).catch(tolerate(404, 409));
  }

  /** `helm rollback` takes no labels, but copies those of its target to the revision that it makes. */
  async markRollback(target: Revision, mark: AttemptLabels, expected: number): Promise<void> {
    const metadata = { labels: markLabels(mark, expected) };
    await this.api.patch(SECRETS, this.address(target.secret.name), { metadata });
  }

  private async read(name: string): Promise<{ data: string; resourceVersion: string }> {
    const secret = await this.api.get(SECRETS, this.address(name));
    if (!secret) throw new TransientError(`Secret ${this.release.namespace}/${name} vanished while it was being read`);
    return { data: secret.data?.release ?? '', resourceVersion: secret.metadata?.resourceVersion ?? '' };
  }

  private scope(more = ''): { namespace: string; labelSelector: string } {
    return { namespace: this.release.namespace, labelSelector: `owner=helm,name=${this.release.name}${more}` };
  }

  private address(name: string): ObjectRef {
    return { namespace: this.release.namespace, name };
  }
}

/** Every release in the cluster, by the metadata of its revisions. */
export async function releasesIn(api: Api): Promise<{ release: ObjectRef; revisions: Revision[] }[]> {
  const found = new Map<string, { release: ObjectRef; revisions: Revision[] }>();
  for (const secret of await api.list(SECRETS, { labelSelector: 'owner=helm', metadataOnly: true })) {
    const release = { namespace: secret.metadata?.namespace ?? '', name: secret.metadata?.labels?.name ?? '' };
    const key = `${release.namespace}/${release.name}`;
    found.set(key, { release, revisions: [...(found.get(key)?.revisions ?? []), revisionOf(secret)] });
  }
  return [...found.values()];
}

function revisionOf({ metadata }: KubeObject): Revision {
  const { name = '', uid = '', resourceVersion = '', labels = {} } = metadata ?? {};
  const secret = { name, uid, resourceVersion };
  return { number: Number(labels.version), status: labels.status ?? 'unknown', mark: markIn(labels), secret };
}
