import { z } from 'zod';
import type { ObjectRef } from '../../plan/model.js';
import { apiStatusOf } from '../kubernetes/api-errors.js';
import type { Api } from '../kubernetes/api.js';
import { SECRETS } from '../kubernetes/resources.js';

const storedLock = z.object({
  /** The key of the supervised helm process. */
  attempt: z.string(),
  /** Epoch milliseconds by which that process has been killed, wherever it runs. */
  deadline: z.number(),
  host: z.string(),
  takenAt: z.number(),
  /** For `helm test`, which makes no revision: the Secret of the one that it tests, as it was before. */
  tested: z.object({ uid: z.string(), resourceVersion: z.string() }).optional(),
});

export type ReleaseLock = z.infer<typeof storedLock>;

/**
 * Stores the lock on a release. It is a Secret, because whoever may run helm in a namespace may write Secrets there.
 */
export class ReleaseLockStore {
  readonly address: ObjectRef;

  constructor(
    private readonly api: Api,
    { namespace, name }: ObjectRef,
  ) {
    this.address = { namespace, name: `tidegate.turn.${name}` };
  }

  async tryAcquire(lock: ReleaseLock): Promise<{ uid: string } | 'taken' | 'no-namespace'> {
    const metadata = { ...this.address, labels: { 'app.kubernetes.io/managed-by': 'tidegate' } };
    const secret = { metadata, type: 'tidegate.io/turn', stringData: { turn: JSON.stringify(lock) } };
    try {
      return { uid: (await this.api.create(SECRETS, secret)).metadata?.uid ?? '' };
    } catch (error) {
      const code = apiStatusOf(error)?.code;
      if (code === 409) return 'taken';
      if (code === 404) return 'no-namespace';
      throw error;
    }
  }

  /** The current lock, if any. `lock` is missing if the Secret cannot be parsed. */
  async current(): Promise<{ uid: string; lock?: ReleaseLock } | undefined> {
    const secret = await this.api.get(SECRETS, this.address);
    return secret && { uid: secret.metadata?.uid ?? '', lock: decode(secret.data?.turn ?? '') };
  }

  /** Releases the lock with this UID, and never a later one. */
  release(uid: string): Promise<void> {
    return this.api.delete(SECRETS, { ...this.address, uid });
  }
}

function decode(data: string): ReleaseLock | undefined {
  try {
    return storedLock.parse(JSON.parse(Buffer.from(data, 'base64').toString()));
  } catch {
    return undefined;
  }
}
