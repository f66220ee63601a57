import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { ManagedProcess } from '../../src/adapters/servers/managed-process.js';
import { type ScratchFolder, scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { eventuallyPasses } from '../support/eventually.js';
import { Clone } from './clone.js';
import { startGitea } from './gitea-server.js';
import { BOT, type Files, type HostedRepository, type Hosting, MAINTAINER, OUTSIDER } from './hosting.js';

const STATES = { passed: 'success', pending: 'pending', failed: 'failure' };

/** The real Gitea. */
export class RealGitea implements Hosting {
  readonly provider = 'gitea';
  readonly #password = randomUUID();
  readonly #tokens: Record<string, string> = {};
  #folders: ScratchFolder[] = [];
  #server: ManagedProcess;
  #origin: string;

  async start() {
    this.#folders = [await scratchFolder('gitea'), await scratchFolder('gitea-clones')];
    const { server, origin, token } = await startGitea(this.#folders[0].path);
    [this.#server, this.#origin, this.#tokens[MAINTAINER]] = [server, origin, token];
    for (const username of [BOT, OUTSIDER]) {
      const account = { username, email: `${username}@example.com`, password: this.#password };
      await this.call('POST', '/admin/users', { ...account, must_change_password: false });
      this.#tokens[username] = await this.createToken(username, ['write:repository', 'write:issue', 'read:user']);
    }
  }

  async stop() {
    await this.#server?.stop();
    for (const folder of this.#folders) await folder.remove();
  }

  async createToken(user: string, scopes: string[]): Promise<string> {
    const authorization = `Basic ${btoa(`${user}:${this.#password}`)}`;
    return (await this.#send('POST', `/users/${user}/tokens`, { name: randomUUID(), scopes }, authorization)).sha1;
  }

  call(method: string, path: string, body?: object, as = MAINTAINER) {
    return this.#send(method, path, body, `token ${this.#tokens[as]}`);
  }

  async createRepository(name: string, files: Files): Promise<HostedRepository> {
    const path = `/repos/${MAINTAINER}/${name}`;
    const { clone_url: url } = await this.call('POST', '/user/repos', { name, default_branch: 'main' });
    await this.call('PUT', `${path}/collaborators/${BOT}`, { permission: 'write' });
    const clone = new Clone(join(this.#folders[1].path, name), url, MAINTAINER, this.#tokens[MAINTAINER]);
    const headOf = async (number: number) => (await this.call('GET', `${path}/pulls/${number}`)).head.sha;
    const review = async (number: number, event: string, as?: string) => {
      const body = { event, body: 'Reviewed.', commit_id: await headOf(number) };
      await this.call('POST', `${path}/pulls/${number}/reviews`, body, as);
    };
    await clone.pushTo('main', files);
    // Gitea takes note of a first push only after it has answered it.
    await eventuallyPasses(async () => {
      if ((await this.call('GET', path)).empty) throw new Error(`${name} is still empty`);
    });
    return {
      url,
      api: `${this.#origin}/api/v1`,
      token: this.#tokens[BOT],
      maintainerToken: this.#tokens[MAINTAINER],
      protect: ({ approvals = 0, checks = [], upToDate = false }) =>
        this.call('POST', `${path}/branch_protections`, {
          rule_name: 'main',
          enable_push: true,
          enable_push_whitelist: true,
          push_whitelist_usernames: [MAINTAINER],
          required_approvals: approvals,
          enable_status_check: checks.length > 0,
          status_check_contexts: checks,
          block_on_rejected_reviews: true,
          block_on_outdated_branch: upToDate,
        }),
      approve: (number, as) => review(number, 'APPROVED', as),
      requestChanges: (number) => review(number, 'REQUEST_CHANGES'),
      setCheck: async (number, context, state) =>
        this.call('POST', `${path}/statuses/${await headOf(number)}`, { context, state: STATES[state] }),
      pushTo: (branch, changes) => clone.pushTo(branch, changes),
      read: (file) => clone.read(file),
      // It refuses while it checks for conflicts.
      merge: (number) => eventuallyPasses(() => this.call('POST', `${path}/pulls/${number}/merge`, { Do: 'merge' })),
      close: (number) => this.call('PATCH', `${path}/pulls/${number}`, { state: 'closed' }),
      reopen: (number) => this.call('PATCH', `${path}/pulls/${number}`, { state: 'open' }),
      openFromFork: async (branch) => {
        const fork = await this.call('POST', `${path}/forks`, {}, OUTSIDER);
        const folder = join(this.#folders[1].path, `${name}.fork`);
        await new Clone(folder, fork.clone_url, OUTSIDER, this.#tokens[OUTSIDER]).pushTo(branch, { fork: 'fork' });
        const request = { head: `${OUTSIDER}:${branch}`, base: 'main', title: 'From a fork' };
        await this.call('POST', `${path}/pulls`, request, OUTSIDER);
      },
      requests: async () =>
        Promise.all(
          (await this.call('GET', `${path}/pulls?state=all&sort=oldest&limit=50`)).map(async (pull) => ({
            number: pull.number,
            state: pull.merged ? 'merged' : pull.state,
            title: pull.title,
            body: pull.body,
            branch: pull.head.label,
            head: pull.head.sha,
            merger: pull.merged ? (await this.call('GET', `${path}/pulls/${pull.number}`)).merged_by.login : undefined,
          })),
        ),
      comments: async (number) => (await this.call('GET', `${path}/issues/${number}/comments`)).map(({ body }) => body),
    };
  }

  async #send(method: string, path: string, body: object | undefined, authorization: string) {
    const headers = { authorization, 'content-type': 'application/json' };
    const response = await fetch(`${this.#origin}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  }
}
