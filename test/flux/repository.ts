import { execa } from 'execa';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Keeps the developer's own git setup out of the tests. */
export const PLAIN_GIT = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

/** A repository on a server, which takes the token as a password. */
export interface Remote {
  url: string;
  username?: string;
  token: string;
}

export function gitEnv(login?: Omit<Remote, 'url'>) {
  if (!login) return PLAIN_GIT;
  const header = `Authorization: Basic ${btoa(`${login.username ?? 'git'}:${login.token}`)}`;
  return { ...PLAIN_GIT, GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'http.extraHeader', GIT_CONFIG_VALUE_0: header };
}

/** A bare repository, and a colleague's clone of it. With a remote, the bare one is its mirror. */
export class Repository {
  readonly url: string;
  readonly clone: string;
  readonly #bare: string;

  constructor(
    folder: string,
    readonly remote?: Remote,
  ) {
    this.#bare = join(folder, 'fleet.git');
    this.url = remote?.url ?? this.#bare;
    this.clone = join(folder, 'clone');
  }

  /** It replaces what a remote has on `main`, so protect that branch afterwards. */
  async create(files: Record<string, string | Buffer>) {
    await git('/', 'init', '--quiet', '--bare', '--initial-branch=main', this.#bare);
    await git('/', 'init', '--quiet', '--initial-branch=main', this.clone);
    await this.commit(files, 'Start');
    await this.#transfer(this.clone, 'push', this.url, '+main');
    return this;
  }

  /** In the clone only. */
  async commit(files: Record<string, string | Buffer>, subject: string) {
    for (const [path, content] of Object.entries(files)) {
      await mkdir(dirname(join(this.clone, path)), { recursive: true });
      await writeFile(join(this.clone, path), content);
    }
    await git(this.clone, 'add', '--all');
    await git(
      this.clone,
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@localhost',
      'commit',
      '--quiet',
      '-m',
      subject,
    );
  }

  async push(files: Record<string, string | Buffer>, subject: string) {
    await this.#transfer(this.clone, 'pull', '--ff-only', this.url, 'main');
    await this.commit(files, subject);
    await this.#transfer(this.clone, 'push', this.url, 'main');
  }

  async git(...args: string[]) {
    if (this.remote) await this.#transfer(this.#bare, 'fetch', '--prune', this.url, '+refs/heads/*:refs/heads/*');
    return git(this.#bare, ...args);
  }

  read(path: string) {
    return this.git('show', `main:${path}`);
  }

  /** Oldest first. */
  async subjects() {
    return (await this.git('log', '--reverse', '--format=%s', 'main')).trim().split('\n');
  }

  hook(name: string, script: string) {
    return writeFile(join(this.url, 'hooks', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  #transfer(cwd: string, command: string, ...args: string[]) {
    return execa('git', [command, '--quiet', ...args], { cwd, env: gitEnv(this.remote) });
  }
}

async function git(cwd: string, ...args: string[]) {
  return (await execa('git', args, { cwd, env: PLAIN_GIT, stripFinalNewline: false })).stdout;
}
