import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { delimiter, dirname, join } from 'node:path';
import { withBranch } from '../../src/adapters/git/branch.js';
import { listenOnLoopback } from '../../src/adapters/servers/ports.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { TransientError } from '../../src/protocol/errors.js';
import { PLAIN_GIT, Repository } from '../flux/repository.js';
import { serveGit } from '../forges/bare-repository.js';
import { makeCertificate } from '../support/web-server.js';

const PASSWORD = 'ghp_n0tS0Secret';
const env = { PATH: process.env.PATH, ...PLAIN_GIT };
let folder;

beforeAll(async () => (folder = await scratchFolder('git-test')));
afterAll(() => folder.remove());

function repositoryWith(name, files = { 'a.yaml': 'old' }) {
  return new Repository(join(folder.path, name)).create(files);
}

function write(target, access, content = 'new') {
  return withBranch({ file: 'a.yaml', ...target }, access, async (branch) => {
    const head = await branch.head();
    await branch.requireWritable(head);
    const failure = await branch.push(head, await branch.commit(head, Buffer.from(content), 'Write'));
    if (failure) throw failure;
  });
}

/** Puts a script first on PATH. */
async function pathWith(program, script) {
  const bin = join(folder.path, `bin-${program}`);
  await mkdir(bin);
  await writeFile(join(bin, program), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return bin + delimiter + process.env.PATH;
}

test("a commit is the worker's git user's, and no attribute or odd name changes what is written", async () => {
  const file = '-ü dir/[a]*.yaml';
  const repository = await repositoryWith('plain', { [file]: 'old', '.gitattributes': '* text=auto eol=lf' });
  const config = join(folder.path, 'gitconfig');
  await writeFile(config, '[user]\nname = Release Robot\n[core]\nautocrlf = true\n');
  await write(
    { url: repository.url, file },
    { env: { ...env, GIT_CONFIG_GLOBAL: config, GIT_DIR: folder.path } },
    'a\r\nb\n',
  );
  expect(await repository.read(file)).toBe('a\r\nb\n');
  expect(await repository.git('log', '-1', '--format=%an <%ae>', '--shortstat')).toMatch(
    /^Release Robot <tidegate@localhost>\s+1 file changed/,
  );
});

test('a branch that has been rewound since it was read is not pushed over', async () => {
  const repository = await repositoryWith('rewound');
  await repository.push({ 'b.yaml': 'mistake' }, 'Mistake');
  const failure = await withBranch({ url: repository.url, file: 'a.yaml' }, { env }, async (branch) => {
    const head = await branch.head();
    await repository.git('update-ref', 'refs/heads/main', 'main~');
    return branch.push(head, await branch.commit(head, Buffer.from('new'), 'Write'));
  });
  expect(failure.message).toMatch(/cannot push/);
  expect(await repository.subjects()).toEqual(['Start']);
});

test('links, folders, missing and huge files are refused', async () => {
  const repository = await repositoryWith('links', { 'apps/a.yaml': 'old', 'huge.yaml': Buffer.alloc(2 ** 20 + 1) });
  await symlink(folder.path, join(repository.clone, 'out'));
  await repository.push({}, 'Link');
  const errors = {
    out: /folder or a link/,
    apps: /folder or a link/,
    'out/gitconfig': /there is no/,
    'huge.yaml': /1 MiB/,
  };
  for (const [file, error] of Object.entries(errors)) {
    await expect(write({ url: repository.url, file }, { env })).rejects.toThrow(error);
  }
});

test("over HTTPS, a Secret's password is sent, and is in no argument or error", async () => {
  const repository = await repositoryWith('https');
  const { cert, key } = makeCertificate(folder.path);
  let refusal = 0;
  const server = createServer({ cert, key }, async (request, response) => {
    const isKnown = request.headers.authorization === `Basic ${btoa(`robot:${PASSWORD}`)}`;
    if (!isKnown) return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    if (refusal) return response.writeHead(refusal, { 'content-type': 'text/plain' }).end(`no, ${PASSWORD}`);
    await serveGit(dirname(repository.url), 'robot', request, response);
  });
  const url = `https://127.0.0.1:${await listenOnLoopback(server)}/fleet.git`;
  const log = join(folder.path, 'arguments');
  const PATH = await pathWith('git', `echo "$@" >> '${log}'; PATH='${process.env.PATH}' exec git "$@"`);
  const as = (data) => ({ env: { ...env, PATH }, login: { title: 'Secret', data: { ...data, 'ca.crt': cert } } });
  const robot = as({ username: 'robot', password: `${PASSWORD}\n` });
  try {
    await expect(write({ url }, as({}))).rejects.toThrow(/terminal prompts disabled.*credentials/);
    await write({ url }, robot);
    expect(await repository.read('a.yaml')).toBe('new');
    refusal = 403;
    await expect(write({ url }, robot)).rejects.toThrow(/no, \[redacted\].*403/);
    refusal = 503;
    await expect(write({ url }, robot)).rejects.toThrow(TransientError);
  } finally {
    server.close().closeAllConnections();
  }
  expect(await readFile(log, 'utf8')).toContain('push');
  expect(await readFile(log, 'utf8')).not.toMatch(/ghp_|Basic/);
});

test("over SSH, ssh gets the Secret's key and known hosts as private files", async () => {
  const repository = await repositoryWith('ssh');
  const log = join(folder.path, 'ssh-log');
  // In place of ssh and a server, this notes what it was given, and runs the remote command here.
  const script = `echo "$@" $(find "$TIDEGATE_KEYS" -perm 600 -name identity -exec cat {} +) > '${log}'
    for last; do :; done; exec sh -c "git \${last#git-}"`;
  const PATH = await pathWith('ssh', script);
  const login = { title: 'Secret', data: { identity: 'the-private-key', known_hosts: 'the-host' } };
  const url = `ssh://git@127.0.0.1${repository.url}`;
  await write({ url }, { env: { ...env, PATH }, login });
  expect(await repository.read('a.yaml')).toBe('new');
  expect(await readFile(log, 'utf8')).toMatch(
    /BatchMode=yes.*StrictHostKeyChecking=yes -i \S+\/identity -o UserKnownHostsFile="\S+\/known_hosts".* the-private-key\n$/,
  );
  await expect(write({ url }, { env, login: { ...login, data: { identity: 'key' } } })).rejects.toThrow(/known_hosts/);
});
