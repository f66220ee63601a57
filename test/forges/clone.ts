import { execa } from 'execa';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { PLAIN_GIT } from '../flux/repository.js';
import type { Files } from './hosting.js';

/** Runs git as a user, with none of the developer's own setup. */
export async function git(cwd: string, user: string, ...args: string[]) {
  const identity = ['-c', `user.name=${user}`, '-c', `user.email=${user}@example.com`];
  const env = { PATH: process.env.PATH, GIT_TERMINAL_PROMPT: '0', ...PLAIN_GIT };
  return (await execa('git', [...identity, ...args], { cwd, env, extendEnv: false, stripFinalNewline: false })).stdout;
}

/** Someone's clone of a repository that is served over HTTP. */
export class Clone {
  readonly #url: string;

  constructor(
    private readonly folder: string,
    url: string,
    private readonly user: string,
    token: string,
  ) {
    this.#url = url.replace('://', `://${user}:${token}@`);
  }

  async pushTo(branch: string, files: Files) {
    await this.#fetch();
    const starts = await this.#git('branch', '--remotes', '--list', `origin/${branch}`, 'origin/main');
    const start = [`origin/${branch}`, 'origin/main'].find((name) => starts.split(/\s+/).includes(name));
    if (start) await this.#git('checkout', '--quiet', '--detach', start);
    for (const [path, content] of Object.entries(files)) {
      await mkdir(dirname(join(this.folder, path)), { recursive: true });
      await writeFile(join(this.folder, path), content);
    }
    await this.#git('add', '--all');
    await this.#git('commit', '--quiet', '--allow-empty', '-m', start ? `Change ${branch}` : 'Start');
    await this.#git('push', '--quiet', this.#url, `HEAD:refs/heads/${branch}`);
    return (await this.#git('rev-parse', 'HEAD')).trim();
  }

  async read(path: string) {
    await this.#fetch();
    return this.#git('show', `origin/main:${path}`);
  }

  async #fetch() {
    await git('/', this.user, 'init', '--quiet', this.folder);
    await this.#git('fetch', '--quiet', '--prune', this.#url, '+refs/heads/*:refs/remotes/origin/*');
  }

  #git(...args: string[]) {
    return git(this.folder, this.user, ...args);
  }
}
