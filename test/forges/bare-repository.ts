import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { PLAIN_GIT } from '../flux/repository.js';
import { git } from './clone.js';
import { MAINTAINER } from './hosting.js';

const PROTECTING_HOOK = `#!/bin/sh
while read -r old new ref; do
  if [ "$ref" = refs/heads/main ] && [ "$REMOTE_USER" != ${MAINTAINER} ]; then cat refusal >&2; exit 1; fi
done
`;

/** The repository behind a stand-in. */
export class BareRepository {
  constructor(readonly folder: string) {}

  async create() {
    await git('/', MAINTAINER, 'init', '--quiet', '--bare', '--initial-branch=main', this.folder);
    // So every branch stays a file of its own, for `tipOf`.
    await this.#git('config', 'receive.autogc', 'false');
    return this;
  }

  tipOf(branch: string): string | undefined {
    try {
      return readFileSync(join(this.folder, 'refs/heads', branch), 'utf8').trim();
    } catch {
      return undefined;
    }
  }

  async refusePushesToMain(words: string) {
    await writeFile(join(this.folder, 'refusal'), `${words}\n`);
    await writeFile(join(this.folder, 'hooks/pre-receive'), PROTECTING_HOOK, { mode: 0o755 });
  }

  /** What a merge of `head` into a branch would meet. It has no tree if they conflict. */
  async compare(branch: string, head: string) {
    const behindBy = Number(await this.#git('rev-list', '--count', `${head}..${branch}`));
    return { behindBy, tree: await this.#git('merge-tree', '--write-tree', branch, head).catch(() => undefined) };
  }

  /** Returns the branch's new tip. */
  async merge(branch: string, head: string, { method, message, user }: Record<string, string>) {
    const tip = this.tipOf(branch);
    const { tree, behindBy } = await this.compare(tip, head);
    const parents = method === 'merge' ? ['-p', tip, '-p', head] : ['-p', tip];
    const isFastForward = method === 'rebase' && behindBy === 0;
    const commit = isFastForward
      ? head
      : (await git(this.folder, user, 'commit-tree', tree, ...parents, '-m', message)).trim();
    await this.#git('update-ref', `refs/heads/${branch}`, commit, tip);
    return commit;
  }

  async #git(...args: string[]) {
    return (await git(this.folder, MAINTAINER, ...args)).trim();
  }
}

/** Answers a request of git's HTTP protocol for a repository in `root`. */
export async function serveGit(root: string, user: string, request: IncomingMessage, response: ServerResponse) {
  const [PATH_INFO, QUERY_STRING] = request.url.split('?');
  const env = {
    ...PLAIN_GIT,
    PATH: process.env.PATH,
    PATH_INFO,
    QUERY_STRING,
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers['content-type'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    HTTP_GIT_PROTOCOL: request.headers['git-protocol'] as string,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: '1',
    REMOTE_USER: user,
  };
  const input = Buffer.concat(await request.toArray());
  const options = {
    env,
    extendEnv: false,
    input,
    encoding: 'buffer',
    stripFinalNewline: false,
    reject: false,
  } as const;
  const output = Buffer.from((await execa('git', ['http-backend'], options)).stdout);
  const end = output.indexOf('\r\n\r\n');
  const header = (name: string) => new RegExp(`^${name}: (.*)`, 'm').exec(output.toString('latin1', 0, end))?.[1];
  const status = parseInt(header('Status') ?? '200');
  response.writeHead(status, { 'content-type': header('Content-Type') ?? 'text/plain' }).end(output.subarray(end + 4));
}
