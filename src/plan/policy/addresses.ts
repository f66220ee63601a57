import { unescape } from 'node:querystring';
import { climbs, fits, fitsPath } from './patterns.js';

// The normal forms of URLs, Git addresses and images, so that two spellings of one place are judged alike.

/** Without credentials, query or default port, and with the host in lower case. */
export interface Address {
  scheme: string;
  host: string;
  port: string;
  /** Decoded, and none empty. */
  segments: string[];
}

const DOCKER_HUB = /^(docker\.io|(index|registry-1|registry\.hub)\.docker\.(io|com))$/;
const GIT_HOST = String.raw`(?:\w[\w.-]*@)?(\*|(?:\*\.)?\w[\w.-]*|\[[\da-f:]+\])`;
/** Narrower than what git takes, so that git, curl and ssh cannot find another host in it than we do. */
const GIT_URL = new RegExp(String.raw`^(https?|ssh|git)://${GIT_HOST}(?::(\d+))?(/[^\s\\?#]*)?$`, 'i');
const GIT_SCP = new RegExp(String.raw`^()${GIT_HOST}:()(?![-:]|//)([^\s\\?#@[\]]+)$`, 'i');
const GIT_LOCAL = /^(?:file:\/\/)?(\/[^%]*)$/;
const GIT_PORTS: Record<string, string> = { https: '443', http: '80', ssh: '22', git: '9418' };

/** Of an `https`, `http` or `oci` URL, by the parser that the HTTP client uses. */
export function webAddress(text: string): Address | undefined {
  const written = URL.canParse(text) ? new URL(text) : undefined;
  if (!written || !['https:', 'http:', 'oci:'].includes(written.protocol)) return undefined;
  const origin = written.protocol === 'oci:' ? `https://${written.host}` : written.origin;
  if (!URL.canParse(origin)) return undefined;
  const { hostname, port } = new URL(origin);
  const scheme = written.protocol.slice(0, -1);
  const host = scheme === 'oci' && DOCKER_HUB.test(hostname) ? 'registry-1.docker.io' : hostname;
  return { scheme, host, port, segments: segmentsOf(written.pathname) };
}

/** A repository's URL may end in the name of its index. */
export function repositoryAddress(text: string): Address | undefined {
  const address = webAddress(text.trim());
  return address?.segments.at(-1) === 'index.yaml' ? { ...address, segments: address.segments.slice(0, -1) } : address;
}

/** The user's name and `.git` are left out, and `host:path` is `ssh://host/path`. */
export function gitAddress(text: string): Address | undefined {
  const [, written, host, port = '', path = ''] = GIT_URL.exec(text) ?? GIT_SCP.exec(text) ?? [];
  if (host === undefined) return undefined;
  const scheme = written?.toLowerCase() || 'ssh';
  const segments = segmentsOf(path.replace(/\.git\/*$/, ''));
  return { scheme, host: host.toLowerCase(), port: port === GIT_PORTS[scheme] ? '' : port, segments };
}

/** The folder of a repository on the worker itself. */
export function localRepository(text: string): string | undefined {
  return GIT_LOCAL.exec(text)?.[1];
}

/** Whether an address is the entry's own, or below it by whole segments. */
export function isBelow(entry: Address | undefined, address: Address | undefined): boolean {
  if (!entry || !address || entry.scheme !== address.scheme || entry.port !== address.port) return false;
  if (!fits(entry.host, address.host)) return false;
  const rest = address.segments.slice(entry.segments.length);
  if (entry.segments.length > 0 && rest.some(climbs)) return false;
  return entry.segments.every((segment, index) => segment === address.segments[index]);
}

function segmentsOf(path: string): string[] {
  return path
    .split('/')
    .filter(Boolean)
    .map((segment) => unescape(segment));
}

export interface Image {
  /** With its registry, as in `docker.io/library/alpine`. */
  name: string;
  tag?: string;
  digest?: string;
}

/** As containerd reads a reference. */
export function parseImage(text: string): Image {
  const [reference = '', ...digests] = text.split('@');
  const [, path = '', tag] = /^(.*?)(?::([^/:]*))?$/s.exec(reference) ?? [];
  const [first = '', ...rest] = path.split('/');
  const hasRegistry = rest.length > 0 && (/[.:A-Z]/.test(first) || first === 'localhost');
  const host = hasRegistry ? first.toLowerCase().replace(/^index\.docker\.io$/, 'docker.io') : 'docker.io';
  const parts = hasRegistry ? rest : [first, ...rest];
  const isOfficial = host === 'docker.io' && parts.length === 1 && parts[0] !== '**';
  const name = path === '**' ? path : [host, ...(isOfficial ? ['library'] : []), ...parts].join('/');
  return { name, tag, digest: digests.length > 0 ? digests.join('@') : undefined };
}

/** A tag that still holds a placeholder passes here, and is judged when its Job is made. */
export function fitsImage(pattern: string, text: string): boolean {
  const [entry, { name, tag = 'latest', digest }] = [parseImage(pattern), parseImage(text)];
  if (!fitsPath(entry.name, name)) return false;
  if (entry.digest !== undefined) return entry.digest === digest;
  // Beside a digest, a runtime ignores the tag.
  return entry.tag === undefined || (digest === undefined && (tag.includes('{{') || fits(entry.tag, tag)));
}
