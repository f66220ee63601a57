import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { TidegateError } from '../../protocol/errors.js';
import { environmentForPrograms } from '../process/environment.js';

/** These would send git to another repository than ours, or have it print its credentials. */
const REDIRECTING =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+|\w+_PATHSPECS|TRACE\w*|CURL_VERBOSE)$/;
/** Git hands this to a shell, so it is a constant: the paths come from the environment. */
const SSH_WITH_KEY =
  'ssh -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=yes ' +
  '-i "$TIDEGATE_KEYS/identity" -o "UserKnownHostsFile=\\"$TIDEGATE_KEYS/known_hosts\\""';

const NO_REDIRECTS = { 'http.followRedirects': 'false' };

export interface Login {
  /** The Secret's name in messages. */
  title: string;
  /** With the keys of Flux's own Git Secrets. */
  data: Record<string, string>;
}

/** The worker's git setup, without prompts, and with a Secret's credentials laid over it. None goes in an argument. */
export async function gitEnvironment(
  worker: NodeJS.ProcessEnv,
  { url, folder, login, staysAtUrl }: { url: string; folder: string; login?: Login; staysAtUrl?: boolean },
): Promise<NodeJS.ProcessEnv> {
  const env = {
    ...Object.fromEntries(Object.entries(environmentForPrograms(worker)).filter(([name]) => !REDIRECTING.test(name))),
    GIT_DIR: join(folder, 'repository'),
    GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file',
    GIT_LITERAL_PATHSPECS: '1',
    GIT_TERMINAL_PROMPT: '0',
    GCM_INTERACTIVE: 'never',
    SSH_ASKPASS_REQUIRE: 'never',
    LC_ALL: 'C',
  };
  const base = staysAtUrl ? configured(env, NO_REDIRECTS) : env;
  if (!login) return base;
  return /^https?:/.test(url) ? httpLogin(base, folder, login) : { ...base, ...(await sshLogin(folder, login)) };
}

function configured(env: NodeJS.ProcessEnv, settings: Record<string, string>): NodeJS.ProcessEnv {
  const result = { ...env };
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  for (const [key, value] of Object.entries(settings)) {
    result[`GIT_CONFIG_KEY_${count}`] = key;
    result[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return { ...result, GIT_CONFIG_COUNT: String(count) };
}

async function httpLogin(base: NodeJS.ProcessEnv, folder: string, { title, data }: Login): Promise<NodeJS.ProcessEnv> {
  const authority = data['ca.crt'] ?? data.caFile;
  const authorization = authorizationOf(data);
  if (!authorization && !authority) throw new TidegateError(`${title} has no password, token or bearerToken; add one`);
  if (/\p{Cc}/u.test(authorization ?? '')) throw new TidegateError(`${title} has a line break in its token; remove it`);
  const env = authority ? { ...base, GIT_SSL_CAINFO: await keep(folder, 'ca.crt', authority) } : base;
  if (!authorization) return env;
  // Git would send the header on to wherever it is redirected.
  return configured(env, { 'http.extraHeader': `Authorization: ${authorization}`, ...NO_REDIRECTS });
}

function authorizationOf({ username = 'git', password, token, bearerToken }: Login['data']): string | undefined {
  if (bearerToken) return `Bearer ${bearerToken.trim()}`;
  const secret = (password ?? token)?.replace(/\r?\n$/, '');
  return secret && `Basic ${Buffer.from(`${username.trim()}:${secret}`).toString('base64')}`;
}

async function sshLogin(folder: string, { title, data }: Login): Promise<NodeJS.ProcessEnv> {
  const identity = data.identity ?? data['ssh-privatekey'];
  if (!identity || !data.known_hosts)
    throw new TidegateError(`${title} needs identity and known_hosts for SSH; add them`);
  await keep(folder, 'identity', identity);
  await keep(folder, 'known_hosts', data.known_hosts);
  return { GIT_SSH_COMMAND: SSH_WITH_KEY, TIDEGATE_KEYS: folder };
}

async function keep(folder: string, name: string, text: string): Promise<string> {
  await writeFile(join(folder, name), `${text.trimEnd()}\n`, { mode: 0o600 });
  return join(folder, name);
}
