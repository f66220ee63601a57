import { closeSync, openSync, readSync } from 'node:fs';
import { UsageError } from '../../protocol/errors.js';

const MAX_FILE_BYTES = 64 * 1024;
/** A key or a token, which someone has put where the file's name belongs. */
const LOOKS_SECRET = /:[\w+/-]{40,}|^[\w+-]{32,}$|=$/;

export interface SecretSetting {
  text: string;
  /** Where it was read, for errors. */
  place: string;
}

/** The value of the variable NAME, or the text of the file that NAME_FILE names. An empty variable is not set. */
export function secretSetting(env: NodeJS.ProcessEnv, name: string): SecretSetting | undefined {
  const [value, file] = [env[name], env[`${name}_FILE`]];
  if (value && file) throw new UsageError(`${name} and ${name}_FILE are both set. Unset one.`);
  if (!file) return value ? { text: value, place: name } : undefined;
  const place = LOOKS_SECRET.test(file) ? `${name}_FILE` : `${name}_FILE (${file})`;
  let bytes: Buffer;
  try {
    bytes = firstBytesOf(file, MAX_FILE_BYTES + 1);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(`${place} cannot be read: ${code}. Name a file that this user can read, or set ${name}.`);
  }
  if (bytes.length > MAX_FILE_BYTES)
    throw new UsageError(
      `${place} is over the limit of ${MAX_FILE_BYTES / 1024} KiB. Check that it is the right file.`,
    );
  // Windows PowerShell saves UTF-16. The decoder drops either byte order mark.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8';
  return { text: new TextDecoder(encoding).decode(bytes), place };
}

/** The file may be a pipe, which has no size to ask for. */
function firstBytesOf(file: string, limit: number): Buffer {
  const buffer = Buffer.alloc(limit);
  const descriptor = openSync(file, 'r');
  try {
    let length = 0;
    for (let read = -1; read !== 0 && length < limit; length += read)
      read = readSync(descriptor, buffer, length, limit - length, null);
    return buffer.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}
