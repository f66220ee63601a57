import { stringify } from 'lossless-json';
import { LRUCache } from 'lru-cache';
import type { ObjectRef } from '../../plan/model.js';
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

/** One release's revisions, read from the Secrets in which Helm keeps them: observing costs no helm process. */
export class ReleaseStorage {
  constructor(
    private readonly api: Api,
    private readonly release: ObjectRef,
  ) {}

  /** Metadata only, oldest first. */
  async revisions(signal?: AbortSignal): Promise<Revision[]> {
    const secrets = await this.api.list(SECRETS, { ...this.scope(), metadataOnly: true, signal });
    const revisions = secrets.map(revisionOf).filter(({ number }) => Number.isInteger(number));
    return revisions.sort((a, b) => a.number - b.number);
  }

  /** For a watch on the revisions that could lock the release, which as a rule are none. */
  get pendingSource(): InformerSpec<Revision> {
    const scope = this.scope(',status in (pending-install,pending-upgrade,pending-rollback,uninstalling)');
    return { name: 'helm-revisions', resource: SECRETS, ...scope, transform: revisionOf };
  }

  async record({ secret }: Revision): Promise<RevisionRecord> {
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

  async chartFiles({ secret }: Revision): Promise<Map<string, Buffer> | undefined> {
    return decodeChart((await this.read(secret.name)).data);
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
