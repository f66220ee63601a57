import { readFileSync, statSync } from 'node:fs';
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
  try {
    // The decoder drops a byte order mark.
    if (statSync(file).size <= MAX_FILE_BYTES) return { text: new TextDecoder().decode(readFileSync(file)), place };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(`${place} cannot be read: ${code}. Name a file that this user can read, or set ${name}.`);
  }
  throw new UsageError(`${place} is over the limit of ${MAX_FILE_BYTES / 1024} KiB. Check that it is the right file.`);
}
