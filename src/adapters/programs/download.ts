import { execa } from 'execa';
import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { chmod, rename } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Agent, type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import { messageOf } from '../../protocol/errors.js';
import { downloadOf, type Program } from './catalog.js';
import type { Progress } from './progress.js';

const SILENCE_LIMIT_MS = 30_000;

/** Fetches the makers' release into `draft`/bin. Nothing is unpacked before its checksum has matched. */
export async function download(
  program: Program,
  draft: string,
  env: NodeJS.ProcessEnv,
  progress: Progress,
): Promise<void> {
  const release = downloadOf(program);
  const url = mirrored(release.url, env);
  const file = join(draft, 'download');
  const dispatcher = dispatcherFor(env);
  try {
    const checksums = await get(mirrored(release.checksumsUrl, env), dispatcher);
    const published = checksumFor(posix.basename(release.url), await checksums.body.text());
    const actual = await save(await get(url, dispatcher), file, progress);
    if (actual !== published)
      throw new Error(`${shown(url)} has the checksum ${actual}, not the published ${published}`);
  } finally {
    await dispatcher.destroy();
  }
  if (release.member) await unpack(file, release.member, draft);
  const executable = release.member ? join(draft, release.member) : file;
  await chmod(executable, 0o755);
  await rename(executable, join(draft, 'bin', program.name));
}

/** A mirror serves `https://HOST/PATH` as `MIRROR/HOST/PATH`. */
function mirrored(url: string, { TIDEGATE_MIRROR: mirror }: NodeJS.ProcessEnv): string {
  return mirror ? `${mirror.replace(/\/+$/, '')}/${url.replace('https://', '')}` : url;
}

function shown(url: string): string {
  return url.replace(/\/\/[^/]*@/, '//');
}

function dispatcherFor(env: NodeJS.ProcessEnv): Dispatcher {
  const httpProxy = env.http_proxy ?? env.HTTP_PROXY;
  const httpsProxy = env.https_proxy ?? env.HTTPS_PROXY;
  if (!httpProxy && !httpsProxy) return new Agent();
  return new EnvHttpProxyAgent({ httpProxy, httpsProxy, noProxy: env.no_proxy ?? env.NO_PROXY });
}

async function get(url: string, dispatcher: Dispatcher): Promise<Dispatcher.ResponseData> {
  const limits = { maxRedirections: 5, headersTimeout: SILENCE_LIMIT_MS, bodyTimeout: SILENCE_LIMIT_MS };
  const response = await request(url, { dispatcher, ...limits }).catch((error: unknown) => {
    throw new Error(`${shown(url)} cannot be reached (${messageOf(error)})`);
  });
  if (response.statusCode === 200) return response;
  await response.body.dump();
  throw new Error(`${shown(url)} answered ${response.statusCode}`);
}

/** Reads both sha256sum's format and a file that holds one bare checksum. */
function checksumFor(fileName: string, checksums: string): string {
  for (const line of checksums.split('\n')) {
    const [, checksum, name] = /^([0-9a-f]{64})(?:\s+\*?(\S+))?$/i.exec(line.trim()) ?? [];
    if (checksum && posix.basename(name ?? fileName) === fileName) return checksum.toLowerCase();
  }
  throw new Error(`no checksum is published for ${fileName}`);
}

async function save({ body, headers }: Dispatcher.ResponseData, file: string, progress: Progress): Promise<string> {
  const hash = createHash('sha256');
  let received = 0;
  async function* measured(): AsyncGenerator<Buffer> {
    for await (const chunk of body as AsyncIterable<Buffer>) {
      hash.update(chunk);
      received += chunk.length;
      progress.update(received, Number(headers['content-length']));
      yield chunk;
    }
  }
  await pipeline(measured, createWriteStream(file));
  return hash.digest('hex');
}

async function unpack(archive: string, member: string, folder: string): Promise<void> {
  const args = ['-xzf', archive, '--no-same-owner', '-C', folder, member];
  const { failed, stderr } = await execa('tar', args, {
    reject: false,
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
  });
  if (failed) throw new Error(`tar could not unpack ${member} (${stderr.split('\n')[0] || 'is tar installed?'})`);
}
