import { TidegateError } from '../../../protocol/errors.js';
import { chooseMethod, mayNotMerge, requireWritable } from '../access.js';
import type { Api } from '../api.js';
import type { PullRequest, Review } from '../forge.js';
import { encodePath } from '../location.js';
import type { Endpoints, MergeMethod, NewRequest } from '../rest-forge.js';
import { latestOf, reviewersOf, type Verdict } from '../reviews.js';
import * as answers from './answers.js';
import { checksOf } from './checks.js';
import { findPulls } from './find.js';
import { mergeabilityOf, noteRefusal } from './mergeability.js';

/** Before 1.22 there is no look-up by head. Forgejo's own numbers began at 7, which has it. */
const TOO_OLD = /^1\.(1?\d|2[01])\./;

/** Gitea and Forgejo. Neither lets an administrator past the protection without `force_merge`, which is never sent. */
export class Gitea implements Endpoints {
  readonly #path: string;

  constructor(
    private readonly api: Api,
    private readonly repository: string,
  ) {
    this.#path = `/repos/${encodePath(repository)}`;
  }

  async account(): Promise<string | undefined> {
    return (await this.api.getOptional('/user', answers.user, [403]))?.login;
  }

  async requireAccess(base: string, method: MergeMethod): Promise<void> {
    const settings = await this.api.get(this.#path, answers.repository);
    const { version } = await this.api.get('/version', answers.version);
    if (TOO_OLD.test(version)) {
      throw new TidegateError(
        `${this.api.root} is version ${this.api.shown(version)}; pull requests need Gitea 1.22 or Forgejo 7, or later`,
      );
    }
    requireWritable(this.api, this.repository, {
      name: settings.full_name,
      isArchived: settings.archived,
      takesRequests: settings.has_pull_requests,
      mayWrite: settings.permissions?.push !== false,
    });
    chooseMethod(this.repository, answers.mergeStylesOf(settings), method);
    if (!(await this.#branch(base)).user_can_merge) throw mayNotMerge(this.repository, base);
  }

  async mayPush(name: string): Promise<boolean | undefined> {
    const branch = await this.#branch(name);
    if (branch.user_can_push) return true;
    // A rule's unprotected files may be pushed by any writer, and only administrators are told of them.
    const rule = encodeURIComponent(branch.effective_branch_protection_name);
    if (!rule) return false;
    const protection = await this.api.getOptional(`${this.#path}/branch_protections/${rule}`, answers.protection);
    return protection?.unprotected_file_patterns ? undefined : false;
  }

  async find(branch: string, base: string): Promise<PullRequest[]> {
    const requests: PullRequest[] = [];
    for (const pull of await findPulls(this.api, this.#path, branch, base)) {
      // A list has no merger, and its heads lag behind a push. But only there does an ended request keep its own head.
      const request = await this.read(pull.number);
      const hadEnded = pull.state !== 'open' && request.state !== 'open';
      requests.push(hadEnded ? { ...request, head: pull.head.sha } : request);
    }
    return requests;
  }

  async create({ branch, base, title, body }: NewRequest): Promise<PullRequest | string> {
    const response = await this.api.write(
      'POST',
      `${this.#path}/pulls`,
      { head: branch, base, title, body },
      [409, 422],
    );
    return response.status < 300
      ? answers.requestOf(this.api.parse(response, answers.pull))
      : this.api.wordsOf(response);
  }

  async read(number: number): Promise<PullRequest> {
    return answers.requestOf(await this.api.get(`${this.#path}/pulls/${number}`, answers.pull));
  }

  async review(request: PullRequest): Promise<Review> {
    const base = await this.#branch(request.base);
    const mergeability = await mergeabilityOf(this.api, this.#path, request, base);
    const statuses = await this.api.list(`${this.#path}/commits/${request.head}/status`, answers.statuses);
    return {
      ...reviewersOf(await this.#verdicts(request)),
      requiredApprovals: base.required_approvals,
      checks: checksOf(
        latestOf(statuses, ({ context }) => context),
        base,
      ),
      ...mergeability,
    };
  }

  async merge(request: PullRequest, method: MergeMethod, permit?: () => Promise<void>): Promise<string | undefined> {
    const styles = answers.mergeStylesOf(await this.api.get(this.#path, answers.repository));
    const body = { Do: chooseMethod(this.repository, styles, method), head_commit_id: request.head };
    await permit?.();
    // The 404 is that of a request which has just been closed.
    const response = await this.api.write('POST', `${this.#path}/pulls/${request.number}/merge`, body, [404, 405, 409]);
    if (response.status < 300) return undefined;
    const words = this.api.wordsOf(response);
    if (/not allowed to merge/i.test(words)) throw mayNotMerge(this.repository, request.base);
    noteRefusal(request, words);
    return words;
  }

  async close(number: number): Promise<void> {
    await this.api.write('PATCH', `${this.#path}/pulls/${number}`, { state: 'closed' });
  }

  async comment(number: number, body: string): Promise<void> {
    await this.api.write('POST', `${this.#path}/issues/${number}/comments`, { body });
  }

  async closerOf(number: number): Promise<string | undefined> {
    const events = await this.api.list(`${this.#path}/issues/${number}/timeline`, answers.timeline, [403, 404]);
    return events.findLast((event) => event?.type === 'close')?.user?.login;
  }

  /** `official` is whether the reviewer had write access, or was among those whom the protection lets approve. */
  async #verdicts({ number, head }: PullRequest): Promise<Verdict[]> {
    const reviews = await this.api.list(`${this.#path}/pulls/${number}/reviews`, answers.reviews);
    const decisive = reviews.filter(({ state }) => state === 'APPROVED' || state === 'REQUEST_CHANGES');
    return latestOf(decisive, ({ user }) => user?.login ?? '')
      .filter(({ official, dismissed }) => official && !dismissed)
      .map(({ user, state, commit_id }) => ({
        reviewer: user?.login ?? '',
        state: state === 'APPROVED' ? 'approved' : 'changes-requested',
        isOfHead: commit_id === head,
      }));
  }

  #branch(name: string): Promise<answers.Branch> {
    return this.api.get(`${this.#path}/branches/${encodePath(name)}`, answers.branch);
  }
}
