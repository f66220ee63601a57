import type { Client } from '@temporalio/client';
import type { Payload, PayloadCodec } from '@temporalio/common';
import proto from '@temporalio/proto';
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { shorten, visible } from '../../protocol/text.js';
import { type EncryptionKey, KEYS_VARIABLE } from './keys.js';
import { MissingKeyError } from './missing-key.js';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;

const ALGORITHM = 'aes-256-gcm';
const ENCODING = Buffer.from('binary/encrypted');
const KEY_ID = 'encryption-key-id';
const NONCE_BYTES = 12;
const TAG = { authTagLength: 16 };

/**
 * Encrypts each payload's protobuf with the first key, as nonce, ciphertext and tag. Payloads in the clear are read as they
 * are. With no keys it only refuses what is encrypted, which a workflow would otherwise take for a malformed signal.
 */
export class EncryptionCodec implements PayloadCodec {
  constructor(private readonly keys: readonly EncryptionKey[] = []) {}

  /** The first is that of the key that encrypts. */
  get keyIds(): string[] {
    return this.keys.map(({ id }) => id);
  }

  // eslint-disable-next-line @typescript-eslint/require-await -- A codec rejects, and does not throw.
  async encode(payloads: Payload[]): Promise<Payload[]> {
    return this.keys.length === 0 ? payloads : payloads.map((payload) => this.encrypt(payload));
  }

  // eslint-disable-next-line @typescript-eslint/require-await -- Likewise.
  async decode(payloads: Payload[]): Promise<Payload[]> {
    return payloads.map((payload) => this.decrypt(payload));
  }

  encrypt(payload: Payload): Payload {
    const [key] = this.keys;
    if (!key) return payload;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(ALGORITHM, key.secret, nonce, TAG);
    const bytes = PayloadMessage.encode(payload).finish();
    const data = Buffer.concat([nonce, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]);
    return { metadata: { encoding: ENCODING, [KEY_ID]: Buffer.from(key.id) }, data };
  }

  /** Throws MissingKeyError unless the payload is in the clear, or one of the keys opens it. */
  decrypt(payload: Payload): Payload {
    const id = keyIdOf(payload);
    if (id === undefined) return payload;
    const key = this.keys.find((one) => one.id === id);
    if (!key) throw this.lacks(id);
    const data = payload.data ?? Buffer.alloc(0);
    try {
      const decipher = createDecipheriv(ALGORITHM, key.secret, data.subarray(0, NONCE_BYTES), TAG);
      decipher.setAuthTag(data.subarray(NONCE_BYTES).subarray(-TAG.authTagLength));
      const bytes = decipher.update(data.subarray(NONCE_BYTES, -TAG.authTagLength));
      decipher.final();
      return PayloadMessage.decode(bytes);
    } catch {
      throw new MissingKeyError(
        `A payload in Temporal is encrypted with another key ${id} than the one in ${KEYS_VARIABLE}, or is damaged. Use the same key under that id everywhere.`,
      );
    }
  }

  private lacks(id: string): MissingKeyError {
    const here = this.keys.length === 0 ? 'is not set' : `has only ${this.keyIds.join(', ')}`;
    return new MissingKeyError(
      `A payload in Temporal is encrypted with key ${shorten(visible(id), 40)}, but ${KEYS_VARIABLE} ${here}. Add that key to it.`,
    );
  }
}

/** Undefined for a payload in the clear. */
export function keyIdOf({ metadata }: Payload): string | undefined {
  const id = metadata?.[KEY_ID];
  return id && metadata.encoding && ENCODING.equals(metadata.encoding) ? Buffer.from(id).toString() : undefined;
}

/** For what the SDK hands over raw. */
export function codecOf({ options }: Pick<Client, 'options'>): EncryptionCodec {
  const codecs = options.loadedDataConverter.payloadCodecs;
  return codecs.find((codec) => codec instanceof EncryptionCodec) ?? new EncryptionCodec();
}
