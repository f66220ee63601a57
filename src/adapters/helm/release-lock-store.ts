import { z } from 'zod';
import type { ObjectRef } from '../../plan/model.js';
import { refusalOf } from '../kubernetes/api-errors.js';
import type { Api } from '../kubernetes/api.js';
import { SECRETS } from '../kubernetes/resources.js';

const storedTurn = z.object({
  /** The key of the supervised helm process. */
  attempt: z.string(),
  /** Epoch milliseconds by which that process has been killed, wherever it runs. */
  deadline: z.number(),
  host: z.string(),
  takenAt: z.number(),
  /** For `helm test`, which makes no revision: the Secret of the one that it tests, as it was before. */
  tested: z.object({ uid: z.string(), resourceVersion: z.string() }).optional(),
});

export type Turn = z.infer<typeof storedTurn>;

/** Whose turn it is to run helm on a release. It is a Secret, because whoever may run helm there may write those. */
export class TurnStorage {
  readonly address: ObjectRef;

  constructor(
    private readonly api: Api,
    { namespace, name }: ObjectRef,
  ) {
    this.address = { namespace, name: `tidegate.turn.${name}` };
  }

  async take(turn: Turn): Promise<{ uid: string } | 'taken' | 'no-namespace'> {
    const metadata = { ...this.address, labels: { 'app.kubernetes.io/managed-by': 'tidegate' } };
    const secret = { metadata, type: 'tidegate.io/turn', stringData: { turn: JSON.stringify(turn) } };
    try {
      return { uid: (await this.api.create(SECRETS, secret)).metadata?.uid ?? '' };
    } catch (error) {
      const code = refusalOf(error)?.code;
      if (code === 409) return 'taken';
      if (code === 404) return 'no-namespace';
      throw error;
    }
  }

  /** Undefined when nobody has it. `turn` is missing from a Secret that cannot be read as one. */
  async holder(): Promise<{ uid: string; turn?: Turn } | undefined> {
    const secret = await this.api.get(SECRETS, this.address);
    return secret && { uid: secret.metadata?.uid ?? '', turn: decode(secret.data?.turn ?? '') };
  }

  /** Ends that very turn, and never a later one. */
  end(uid: string): Promise<void> {
    return this.api.delete(SECRETS, { ...this.address, uid });
  }
}

function decode(data: string): Turn | undefined {
  try {
    return storedTurn.parse(JSON.parse(Buffer.from(data, 'base64').toString()));
  } catch {
    return undefined;
  }
}
