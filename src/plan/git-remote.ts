import type { ForgeKind } from './model.js';

const PUBLIC_FORGES = new Map<string, ForgeKind>([
  ['github.com', 'github'],
  ['ssh.github.com', 'github'],
  ['gitlab.com', 'gitlab'],
  ['altssh.gitlab.com', 'gitlab'],
  ['codeberg.org', 'gitea'],
]);

/** A repository on a server. */
export interface Remote {
  /** In lower case, without a port. */
  host: string;
  /** The server's web address: that of an HTTP URL, or else HTTPS on the host. */
  origin: string;
  /** Two segments or more, without `.git`. */
  path: string;
}

/** Undefined for a local path, and for a repository without an owner. */
export function remoteOf(url: string): Remote | undefined {
  const [, scheme, host, port = '', rest = ''] =
    /^(\w+):\/\/(?:[^/@]*@)?(\[.*?\]|[^/:]+)(:\d+)?\/(.*)/.exec(url) ??
    /^()(?:[^/@]*@)?(\[.*?\]|[^/:]+)():(?!\/\/)(.*)/.exec(url) ??
    [];
  const path = rest.replace(/^\/+|(\.git)?\/*$/g, '');
  if (host === undefined || !path.includes('/')) return undefined;
  const origin = scheme?.startsWith('http') ? `${scheme}://${host}${port}` : `https://${host}`;
  return { host: host.toLowerCase(), origin: origin.toLowerCase(), path };
}

export function forgeAt(host: string): ForgeKind | undefined {
  return PUBLIC_FORGES.get(host);
}

/** The same for the HTTPS and the SSH address of one repository. */
export function repositoryKey(url: string): string {
  return url
    .toLowerCase()
    .replace(/^(\w+:\/\/)?([^/@]*@)?([^/:]*)(:\d+(?=\/))?[:/]*/, '$3/')
    .replace(/(\.git)?\/*$/, '');
}
