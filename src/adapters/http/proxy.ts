import { BlockList, isIP } from 'node:net';
import { TidegateError } from '../../protocol/errors.js';

/** The HTTP or HTTPS proxy for a URL. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const { name, address } = proxyAddressFor(url, env) ?? {};
  if (address === undefined) return undefined;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  throw new TidegateError(`${name} is not the URL of an HTTP or HTTPS proxy; set it like http://proxy:3128`);
}

/** The proxy for a URL and its variable, chosen as Go, and so Helm and kubectl, choose it. Loopback is never proxied. */
export function proxyAddressFor(url: URL, env: NodeJS.ProcessEnv): { name: string; address: string } | undefined {
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = env[name] || env[name.toLowerCase()];
  const exceptions = (env.NO_PROXY || env.no_proxy || '')
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (!proxy || isLoopback(url) || exceptions.some((exception) => isExcepted(url, exception))) return undefined;
  return { name, address: proxy.includes('://') ? proxy : `http://${proxy}` };
}

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

function isExcepted(url: URL, exception: string): boolean {
  if (exception === '*') return true;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  if (exception.includes('/')) return isInSubnet(host, exception);
  if (isIP(exception)) return host === exception;
  const [, name = '', port] = /^\*?\[?(.*?)\]?(?::(\d+))?$/.exec(exception) ?? [];
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  return name.startsWith('.') ? host.endsWith(name) : host === name || host.endsWith(`.${name}`);
}

function isInSubnet(host: string, subnet: string): boolean {
  const [network = '', bits = ''] = subnet.split('/');
  const version = isIP(host);
  if (version === 0 || version !== isIP(network) || !/^\d+$/.test(bits)) return false;
  if (Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(host, family);
}
