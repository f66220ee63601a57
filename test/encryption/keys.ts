import { randomBytes } from 'node:crypto';
import { EncryptionCodec } from '../../src/temporal/encryption/codec.js';
import { parseKeys } from '../../src/temporal/encryption/keys.js';

/** As `ID:BASE64`. */
export const newKey = (id: string) => `${id}:${randomBytes(32).toString('base64')}`;

/** Enough of a key's base64 to find it by, and nothing that a pattern or a quoting would change. */
export const secretOf = (key: string) => key.slice(key.indexOf(':') + 1, -1);

export const envWith = (...keys: string[]) => ({ TIDEGATE_ENCRYPTION_KEYS: keys.join(',') });

export const codecWith = (...keys: string[]) => new EncryptionCodec(keys.length > 0 ? parseKeys(keys.join(',')) : []);
