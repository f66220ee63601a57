import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, TidegateError, UsageError } from '../../protocol/errors.js';
import { secretSetting } from '../encryption/secret-setting.js';

export const TOKEN_VARIABLE = 'TIDEGATE_CODEC_TOKEN';
/** It must be able to stand in a URL's path as it is. */
const TOKEN = /^[\w.~-]{32,256}$/;

/** Undefined if neither TIDEGATE_CODEC_TOKEN nor TIDEGATE_CODEC_TOKEN_FILE is set. */
export function configuredToken(env: NodeJS.ProcessEnv): string | undefined {
  const setting = secretSetting(env, TOKEN_VARIABLE);
  if (!setting) return undefined;
  if (TOKEN.test(setting.text.trim())) return setting.text.trim();
  throw new UsageError(
    `${setting.place} must hold 32 to 256 letters, digits, ".", "_", "~" or "-". Make a token with: openssl rand -hex 32`,
  );
}

/** The token of a TIDEGATE_HOME, made on first use. It lasts, so that a browser is set up once. */
export function homeToken(home: string): { token: string; file: string } {
  const file = join(home, 'codec-token');
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(file, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST')
      throw new TidegateError(`Cannot write ${file}: ${messageOf(error)}. Set ${TOKEN_VARIABLE}, or TIDEGATE_HOME.`);
  }
  return { token: configuredToken({ [`${TOKEN_VARIABLE}_FILE`]: file }) ?? '', file };
}

/** Digests have one length, so the time that this takes tells nothing of the token. */
export function isToken(given: string, token: string): boolean {
  const digestOf = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digestOf(given), digestOf(token));
}
