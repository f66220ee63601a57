import { execa } from 'execa';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Keeps the developer's own git setup out of the tests. */
export const PLAIN_GIT = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

/** A bare repository, and a colleague's clone of it. */
export class Repository {
  readonly url: string;
  readonly clone: string;

  constructor(folder: string) {
    this.url = join(folder, 'fleet.git');
    this.clone = join(folder, 'clone');
  }

  async create(files: Record<string, string | Buffer>) {
    await git('/', 'init', '--quiet', '--bare', '--initial-branch=main', this.url);
    await git('/', 'init', '--quiet', '--initial-branch=main', this.clone);
    await this.commit(files, 'Start');
    await git(this.clone, 'push', '--quiet', this.url, 'main');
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
    await git(this.clone, 'pull', '--quiet', '--ff-only', this.url, 'main');
    await this.commit(files, subject);
    await git(this.clone, 'push', '--quiet', this.url, 'main');
  }

  git(...args: string[]) {
    return git(this.url, ...args);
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
}

async function git(cwd: string, ...args: string[]) {
  return (await execa('git', args, { cwd, env: PLAIN_GIT, stripFinalNewline: false })).stdout;
}
