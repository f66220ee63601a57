import { execa } from 'execa';
import { FAILSAFE_SCHEMA, load } from 'js-yaml';
import { readdir, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { TidegateError } from '../../protocol/errors.js';
import { type Access, accessFromSecret, authorizationIn, basicAuthorization } from '../http/access.js';
import { environmentForPrograms } from '../process/environment.js';
import { fieldsOf, jsonFields, textOf } from './fields.js';

export interface RegistryAccess extends Access {
  /** Docker's `identitytoken`, which is exchanged for an access token. */
  refreshToken?: string;
}

type Secret = Record<string, string> | undefined;

const DOCKER_HUB = /^(docker\.io|(index|registry-1|registry\.hub)\.docker\.(io|com))$/;
const HELPER_MS = 30_000;

/** From the Secret, or else from the entry that `helm repo add` made for this URL. */
export async function repositoryAccess(url: URL, secret: Secret, env: NodeJS.ProcessEnv): Promise<Access> {
  if (secret) return accessFromSecret(secret);
  const { file, entries } = await repositoriesFile(env);
  const matches = entries.filter((entry) => isSameRepository(textOf(entry.url), url));
  const entry = matches.find(({ username }) => username) ?? matches[0];
  if (!entry) return {};
  const [ca, cert, key] = await Promise.all(
    [entry.caFile, entry.certFile, entry.keyFile].map((path) => readPem(textOf(path), file)),
  );
  const username = textOf(entry.username);
  const authorization = username
    ? basicAuthorization(username, textOf(entry.password))
    : authorizationIn(new URL(textOf(entry.url)));
  return { authorization, ca, cert, key, insecure: entry.insecure_skip_tls_verify === 'true' };
}

/** The URLs that `helm repo list` shows. They may hold passwords. */
export async function addedRepositories(env: NodeJS.ProcessEnv): Promise<string[]> {
  return (await repositoriesFile(env)).entries.map(({ url }) => textOf(url));
}

async function repositoriesFile(env: NodeJS.ProcessEnv): Promise<{ file: string; entries: Record<string, unknown>[] }> {
  const file = env.HELM_REPOSITORY_CONFIG || join(helmConfigHome(env), 'repositories.yaml');
  const { repositories } = await readSettings(file, (text) => load(text, { schema: FAILSAFE_SCHEMA, json: true }));
  return { file, entries: (Array.isArray(repositories) ? repositories : []).map(fieldsOf) };
}

/** From the Secret, or else from `helm registry login`, or else from `docker login`. */
export async function registryAccess(url: URL, secret: Secret, env: NodeJS.ProcessEnv): Promise<RegistryAccess> {
  const { host } = url;
  if (secret) {
    // Credential helpers are programs, so a Secret may not name one.
    const login = storedLogin(jsonFields(secret['.dockerconfigjson'] ?? ''), host);
    return { ...accessFromSecret(secret), ...login };
  }
  const docker = env.DOCKER_CONFIG || join(env.HOME || homedir(), '.docker');
  const ca = await dockerAuthorities(join(docker, 'certs.d', host));
  const authorization = authorizationIn(url);
  if (authorization) return { ca, authorization };
  const helm = env.HELM_REGISTRY_CONFIG || join(helmConfigHome(env), 'registry', 'config.json');
  for (const file of [helm, join(docker, 'config.json')]) {
    const config = await readSettings(file, JSON.parse);
    const login = (await helperLogin(config, host, env)) ?? storedLogin(config, host);
    if (login) return { ca, ...login };
  }
  return { ca };
}

/** The part of a Secret that may go to any host: logins that name their own hosts, and the authority. */
export function forOtherHosts(secret: Secret): Secret {
  const part = Object.entries(secret ?? {}).filter(([key]) => ['.dockerconfigjson', 'ca.crt'].includes(key));
  return part.length > 0 ? Object.fromEntries(part) : undefined;
}

export function isDockerHub(host: string): boolean {
  return DOCKER_HUB.test(host);
}

function storedLogin(config: Record<string, unknown>, host: string): RegistryAccess | undefined {
  const entry = fieldsOf(entryFor(config.auths, host));
  const [auth, username, refreshToken, token] = [
    entry.auth,
    entry.username,
    entry.identitytoken,
    entry.registrytoken,
  ].map(textOf);
  if (refreshToken) return { refreshToken };
  if (token) return { authorization: `Bearer ${token}` };
  if (auth) return { authorization: `Basic ${auth.trim()}` };
  return username ? { authorization: basicAuthorization(username, textOf(entry.password)) } : undefined;
}

async function helperLogin(
  config: Record<string, unknown>,
  host: string,
  env: NodeJS.ProcessEnv,
): Promise<RegistryAccess | undefined> {
  const helper = textOf(entryFor(config.credHelpers, host) ?? config.credsStore);
  if (!/^[\w.-]+$/.test(helper)) return undefined;
  const input = isDockerHub(host) ? 'https://index.docker.io/v1/' : host;
  const options = {
    input,
    env: environmentForPrograms(env),
    extendEnv: false,
    timeout: HELPER_MS,
    reject: false,
  } as const;
  const { failed, stdout } = await execa(`docker-credential-${helper}`, ['get'], options);
  // A helper also fails when it has nothing for this host, which a public registry does not mind.
  const { Username: username, Secret: password } = jsonFields(failed ? '' : stdout);
  if (!password) return undefined;
  if (username === '<token>') return { refreshToken: textOf(password) };
  return { authorization: basicAuthorization(textOf(username), textOf(password)) };
}

function entryFor(entries: unknown, host: string): unknown {
  return Object.entries(fieldsOf(entries)).find(([address]) => {
    const name = address
      .toLowerCase()
      .replace(/^\w+:\/\//, '')
      .replace(/\/.*/, '');
    return name === host.toLowerCase() || (isDockerHub(name) && isDockerHub(host));
  })?.[1];
}

async function dockerAuthorities(folder: string): Promise<string | undefined> {
  const names = (await readdir(folder).catch(() => [])).filter((name) => name.endsWith('.crt'));
  const pems = await Promise.all(names.map((name) => readPem(join(folder, name), folder)));
  return pems.join('\n') || undefined;
}

function helmConfigHome(env: NodeJS.ProcessEnv): string {
  const usual = join(env.HOME || homedir(), process.platform === 'darwin' ? 'Library/Preferences' : '.config');
  return env.HELM_CONFIG_HOME || join(env.XDG_CONFIG_HOME || usual, 'helm');
}

function isSameRepository(address: string, url: URL): boolean {
  const placeOf = ({ origin, pathname }: URL): string => origin + pathname.replace(/\/+$/, '');
  return URL.canParse(address) && placeOf(new URL(address)) === placeOf(url);
}

async function readSettings(file: string, parse: (text: string) => unknown): Promise<Record<string, unknown>> {
  const text = (await readFile(file, 'utf8').catch(() => '')).replace(/^\uFEFF/, '');
  try {
    return text.trim() ? fieldsOf(parse(text)) : {};
  } catch {
    // The parser's own message would quote the file, passwords and all.
    throw new TidegateError(`${file} is not well formed; fix or remove it`);
  }
}

async function readPem(path: string, namedBy: string): Promise<string | undefined> {
  if (!path) return undefined;
  return readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    throw new TidegateError(`cannot read ${path} (${error.code}), which ${namedBy} names; correct the path`);
  });
}
