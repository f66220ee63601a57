import { createSecretKey, type KeyObject } from 'node:crypto';
import { UsageError } from '../../protocol/errors.js';
import { secretSetting } from './secret-setting.js';

export const KEYS_VARIABLE = 'TIDEGATE_ENCRYPTION_KEYS';

const KEY_BYTES = 32;
const MAX_KEYS = 20;
/** Shorter than a key's 43 characters, so an id that is printed is never a key in the wrong place. */
const KEY_ID = /^[\w.-]{1,32}$/;
const BASE64 = /^[\w+/-]+={0,2}$/;
const HOW_TO_MAKE = 'Make a key with: echo "k1:$(openssl rand -base64 32)"';

export interface EncryptionKey {
  /** Stored in the clear beside each payload. */
  id: string;
  /** 256 bits. A `KeyObject` shows none of them when it is printed. */
  secret: KeyObject;
}

/** The keys of TIDEGATE_ENCRYPTION_KEYS or TIDEGATE_ENCRYPTION_KEYS_FILE. Empty if neither is set. */
export function configuredKeys(env: NodeJS.ProcessEnv = process.env): EncryptionKey[] {
  const setting = secretSetting(env, KEYS_VARIABLE);
  return setting ? parseKeys(setting.text, setting.place) : [];
}

/** Reads `ID:BASE64` entries, between commas or on lines. Errors name `place`, and never quote the text. */
export function parseKeys(text: string, place = KEYS_VARIABLE): EncryptionKey[] {
  const entries = text
    .replace(/#.*/g, '')
    .split(/[,\r\n]/)
    .map((entry) => entry.trim())
    .filter((entry) => entry !== '');
  // An empty Secret must not turn encryption off in silence.
  if (entries.length === 0) throw new UsageError(`${place} holds no key. Add one, or unset it. ${HOW_TO_MAKE}`);
  if (entries.length > MAX_KEYS)
    throw new UsageError(`${place} holds ${entries.length} keys, and the limit is ${MAX_KEYS}. Drop the oldest.`);
  const keys = entries.map((entry, index) => parseKey(entry, `${place}: key ${index + 1}`));
  const twin = keys.find(({ id }, index) => keys.findIndex((other) => other.id === id) < index);
  if (twin) throw new UsageError(`${place} has two keys with the id ${twin.id}. Give each key an id of its own.`);
  return keys;
}

function parseKey(entry: string, place: string): EncryptionKey {
  const colon = entry.indexOf(':');
  if (colon === -1) throw new UsageError(`${place} has no id. Write it as ID:BASE64. ${HOW_TO_MAKE}`);
  const [id, base64] = [entry.slice(0, colon).trim(), entry.slice(colon + 1).trim()];
  if (!KEY_ID.test(id))
    throw new UsageError(
      `${place} has a bad id. Before the colon, write 1 to 32 letters, digits, ".", "_" or "-", in UTF-8.`,
    );
  if (!BASE64.test(base64))
    throw new UsageError(`${place} (${id}) is not base64. Put commas or line breaks between keys. ${HOW_TO_MAKE}`);
  const bytes = Buffer.from(base64, 'base64');
  if (bytes.length !== KEY_BYTES)
    throw new UsageError(`${place} (${id}) has ${bytes.length * 8} bits, and must have 256. ${HOW_TO_MAKE}`);
  return { id, secret: createSecretKey(bytes) };
}
