import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { downloadOf } from '../../src/adapters/programs/catalog.js';
import { showProgress } from '../../src/adapters/programs/progress.js';
import { listenOnLoopback } from '../../src/adapters/servers/ports.js';
import { builtFile } from '../../src/built-file.js';
import { tarball } from '../../src/sandbox/charts/archive.js';
import { eventuallyPasses } from '../support/eventually.js';

const PROGRAM = '#!/bin/sh\necho it runs\n';
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

let root, mirror, mirrorUrl, files, requests;

beforeEach(async () => {
  root = mkdtempSync(join(tmpdir(), 'tidegate-programs-'));
  mkdirSync(join(root, 'path'));
  files = new Map();
  requests = [];
  // Like GitHub, it answers with a redirect to where the file is stored.
  mirror = createServer(({ url }, response) => {
    if (!url.startsWith('/storage/')) return response.writeHead(302, { location: `/storage${url}` }).end();
    const body = files.get(url.replace('/storage/', 'https://'));
    requests.push(url);
    response.writeHead(body ? 200 : 404).end(body);
  });
  mirrorUrl = `http://127.0.0.1:${await listenOnLoopback(mirror)}`;
});

afterEach(() => {
  mirror.close();
  rmSync(root, { recursive: true, force: true });
});

function release(name, version, checksumsFor = (sum, file) => `${'0'.repeat(64)}  other.tar.gz\n${sum}  ${file}\n`) {
  const { url, checksumsUrl, member } = downloadOf({ name, version });
  const body = member ? tarball({ [member]: PROGRAM }) : PROGRAM;
  files.set(url, body).set(checksumsUrl, checksumsFor(sha256(body), url.split('/').at(-1)));
}

function find(name, env = { TIDEGATE_MIRROR: mirrorUrl }, version = '') {
  const script = `
    const [, module, name, version] = process.argv;
    const { findProgram, pinnedProgram } = await import(module);
    console.log(await (version ? pinnedProgram(name, version) : findProgram(name)).catch((error) => error.message));`;
  const module = pathToFileURL(builtFile('adapters/programs/index.js')).href;
  return execa(process.execPath, ['--input-type=module', '-e', script, module, name, version], {
    env: { PATH: join(root, 'path'), TIDEGATE_CACHE: join(root, 'cache'), ...env },
    extendEnv: false,
  });
}

test('a program on PATH is used, and nothing is installed', async () => {
  writeFileSync(join(root, 'path', 'helm'), PROGRAM, { mode: 0o755 });
  expect((await find('helm')).stdout).toBe(join(root, 'path', 'helm'));
  expect(existsSync(join(root, 'cache'))).toBe(false);
});

test('PATH neither counts nor is the remedy when a version is asked for', async () => {
  writeFileSync(join(root, 'path', 'kube-apiserver'), PROGRAM, { mode: 0o755 });
  const pinned = async () => (await find('kube-apiserver', undefined, '1.31.4')).stdout;
  expect(await pinned()).toMatch(/^Cannot install kube-apiserver 1\.31\.4: .* Install micromamba, or check/);
  release('kube-apiserver', '1.31.4');
  expect(await pinned()).toBe(join(root, 'cache/programs/kubernetes-server-1.31.4/bin/kube-apiserver'));
});

test('processes that need a program at once download it once', async () => {
  release('helm', '4.2.0');
  const results = await Promise.all([find('helm'), find('helm'), find('helm')]);
  for (const { stdout } of results) expect((await execa(stdout)).stdout).toBe('it runs');
  expect(requests.filter((url) => url.endsWith('.tar.gz'))).toHaveLength(1);
  expect(results.map(({ stderr }) => stderr).join('')).toBe('Downloading helm 4.2.0...\nDownloading helm 4.2.0: done');
});

test('a bare program with a bare checksum is installed', async () => {
  release('kubectl', '1.34.3', (sum) => sum);
  expect((await execa((await find('kubectl')).stdout)).stdout).toBe('it runs');
});

test.each([
  ['does not match its checksum', () => `${'a'.repeat(64)}\n`, /has the checksum \w{64}, not the published a{64}/],
  ['has no checksum', () => `${'a'.repeat(64)}  other.tar.gz\n`, /no checksum is published for etcd-v3/],
  ['has no checksum file', () => undefined, /SHA256SUMS answered 404/],
])('a download that %s is refused in one line, and not kept', async (_, checksums, cause) => {
  release('etcd', '3.4.16', checksums);
  const { stdout } = await find('etcd');
  expect(stdout).toMatch(/^Cannot install etcd 3\.4\.16: .* Put etcd on PATH.*$/);
  expect(stdout).toMatch(cause);
  expect(existsSync(join(root, 'cache', 'programs', 'etcd-3.4.16'))).toBe(false);
});

test('conda is asked for the pinned version from conda-forge alone, once for a package’s programs', async () => {
  const conda = `#!/bin/sh
    PATH=/usr/bin:/bin
    echo "$@" >> "${root}/calls"
    mkdir -p "$5/bin" && cd "$5/bin"
    for name in kube-apiserver kube-controller-manager kube-scheduler; do cp /bin/sh $name; done`;
  writeFileSync(join(root, 'path', 'mamba'), conda, { mode: 0o755 });
  expect(existsSync((await find('kube-apiserver', {})).stdout)).toBe(true);
  expect(existsSync((await find('kube-scheduler', {})).stdout)).toBe(true);
  expect(readFileSync(join(root, 'calls'), 'utf8')).toMatch(
    /^create .* --override-channels -c conda-forge kubernetes-server==1\.34\.3\n$/,
  );
});

test('a terminal gets a bar', async () => {
  let shown = '';
  const progress = showProgress('Downloading helm', { isTTY: true, columns: 80, write: (text) => (shown += text) });
  progress.update(10e6, 40e6);
  await eventuallyPasses(() => expect(shown).toContain('Downloading helm [#####               ] 10/40 MB'));
  progress.end('done');
  expect(shown.split('\r\x1b[K').at(-1)).toBe('Downloading helm: done\n');
});
