import { execa } from 'execa';
import { createHash } from 'node:crypto';
import { chmod, rename, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { shownUrl } from '../http/access.js';
import { HttpClient } from '../http/client.js';
import { downloadOf, type Program } from './catalog.js';
import type { Progress } from './progress.js';

const LIMITS = { silenceMs: 30_000, timeoutMs: 3_600_000, maxBytes: 2 ** 30 };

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
  const http = new HttpClient(env);
  const checksums = await get(http, mirrored(release.checksumsUrl, env));
  const published = checksumFor(posix.basename(release.url), checksums.toString());
  const body = await get(http, url, progress);
  const actual = createHash('sha256').update(body).digest('hex');
  if (actual !== published)
    throw new Error(`${shownUrl(url)} has the checksum ${actual}, not the published ${published}`);
  await writeFile(file, body);
  if (release.member) await unpack(file, release.member, draft);
  const executable = release.member ? join(draft, release.member) : file;
  await chmod(executable, 0o755);
  await rename(executable, join(draft, 'bin', program.name));
}

/** A mirror serves `https://HOST/PATH` as `MIRROR/HOST/PATH`. */
function mirrored(url: string, { TIDEGATE_MIRROR: mirror }: NodeJS.ProcessEnv): URL {
  return new URL(mirror ? `${mirror.replace(/\/+$/, '')}/${url.replace('https://', '')}` : url);
}

async function get(http: HttpClient, url: URL, progress?: Progress): Promise<Buffer> {
  const { status, body } = await http.send({ url, ...LIMITS, onProgress: (...sizes) => progress?.update(...sizes) });
  if (status !== 200) throw new Error(`${shownUrl(url)} answered ${status}`);
  return body;
}

/** Reads both sha256sum's format and a file that holds one bare checksum. */
function checksumFor(fileName: string, checksums: string): string {
  for (const line of checksums.split('\n')) {
    const [, checksum, name] = /^([0-9a-f]{64})(?:\s+\*?(\S+))?$/i.exec(line.trim()) ?? [];
    if (checksum && posix.basename(name ?? fileName) === fileName) return checksum.toLowerCase();
  }
  throw new Error(`no checksum is published for ${fileName}`);
}

async function unpack(archive: string, member: string, folder: string): Promise<void> {
  const args = ['-xzf', archive, '--no-same-owner', '-C', folder, member];
  const { failed, stderr } = await execa('tar', args, {
    reject: false,
    extendEnv: false,
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
  });
  if (failed) throw new Error(`tar could not unpack ${member} (${stderr.split('\n')[0] || 'is tar installed?'})`);
}
