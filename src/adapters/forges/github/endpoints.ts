import { chooseMethod, requireWritable } from '../access.js';
import type { Api } from '../api.js';
import type { PullRequest, Review } from '../forge.js';
import { encodePath } from '../location.js';
import type { Endpoints, MergeMethod, NewRequest } from '../rest-forge.js';
import * as answers from './answers.js';
import { classicDemands } from './classic-protection.js';
import { type Method, METHODS } from './demands.js';
import { type Base, reviewOf } from './review.js';
import { rulesetDemands } from './rulesets.js';

const REFUSALS: Record<Review['mergeability'], string | undefined> = {
  mergeable: undefined,
  outdated: 'it conflicts with its base, or is behind it',
  draft: 'it is a draft',
  blocked: 'its base is protected',
  unknown: 'its head has moved, or is being checked for conflicts',
};

/** GitHub and GitHub Enterprise Server. */
export class GitHub implements Endpoints {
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

  async requireAccess(name: string, method: MergeMethod): Promise<void> {
    const response = await this.api.session.get(new URL(this.api.root + this.#path));
    const settings = this.api.parse(response, answers.repository);
    // Only a classic token has scopes.
    const scopes = response.headers['x-oauth-scopes']?.split(/,\s*/) ?? ['repo'];
    requireWritable(this.api, this.repository, {
      name: settings.full_name,
      isArchived: settings.archived,
      takesRequests: settings.has_pull_requests !== false,
      mayWrite: !answers.isReadOnly(settings) && (scopes.includes('repo') || scopes.includes('public_repo')),
    });
    const base = await this.#base(settings, name);
    this.#method(settings, base, method);
    await this.api.get(`${this.#path}/pulls?per_page=1`, answers.listedPulls);
    await this.api.get(`${this.#path}/commits/${base.tip}/status?per_page=1`, answers.statuses);
  }

  async mayPush(branch: string): Promise<boolean | undefined> {
    const settings = await this.#settings();
    if (settings.archived || answers.isReadOnly(settings)) return false;
    const pushes = (await this.#base(settings, branch)).demands.map(({ push }) => push);
    if (pushes.includes('refused')) return false;
    return pushes.includes('unknown') ? undefined : true;
  }

  async find(branch: string, base: string): Promise<PullRequest[]> {
    const query = new URLSearchParams({ state: 'all', head: `${this.repository.split('/')[0]}:${branch}`, base });
    const requests: PullRequest[] = [];
    for (const pull of await this.api.list(`${this.#path}/pulls?${query.toString()}`, answers.listedPulls)) {
      // An organization may own a fork of its own repository.
      const isOurs = pull.head.ref === branch && pull.base.ref === base && pull.head.repo?.id === pull.base.repo?.id;
      if (isOurs) requests.push(await this.read(pull.number));
    }
    return requests;
  }

  async create({ branch, base, title, body }: NewRequest): Promise<PullRequest | string> {
    const response = await this.api.write('POST', `${this.#path}/pulls`, { head: branch, base, title, body }, [422]);
    return response.status < 300
      ? answers.requestOf(this.api.parse(response, answers.pull))
      : this.api.wordsOf(response);
  }

  async read(number: number): Promise<PullRequest> {
    return answers.requestOf(await this.api.get(`${this.#path}/pulls/${number}`, answers.pull));
  }

  async review(request: PullRequest): Promise<Review> {
    const base = await this.#base(await this.#settings(), request.base, request.number);
    return reviewOf(this.api, this.#path, request, base);
  }

  /** The same call merges past the protection and the queue if the token may, so the review is judged again first. */
  async merge(request: PullRequest, method: MergeMethod, permit?: () => Promise<void>): Promise<string | undefined> {
    const settings = await this.#settings();
    const base = await this.#base(settings, request.base, request.number);
    const body = { sha: request.head, merge_method: this.#method(settings, base, method) };
    const { mergeability, blockedBy } = await reviewOf(this.api, this.#path, request, base);
    if (mergeability !== 'mergeable') return blockedBy ?? REFUSALS[mergeability];
    await permit?.();
    const response = await this.api.write('PUT', `${this.#path}/pulls/${request.number}/merge`, body, [405, 409, 422]);
    const isMerged = response.status < 300 && this.api.parse(response, answers.mergeResult).merged;
    return isMerged ? undefined : this.api.wordsOf(response);
  }

  async close(number: number): Promise<void> {
    await this.api.write('PATCH', `${this.#path}/pulls/${number}`, { state: 'closed' });
  }

  async comment(number: number, body: string): Promise<void> {
    await this.api.write('POST', `${this.#path}/issues/${number}/comments`, { body });
  }

  async closerOf(number: number): Promise<string | undefined> {
    const issue = await this.api.getOptional(`${this.#path}/issues/${number}`, answers.issue, [403, 404, 410]);
    return issue?.closed_by?.login;
  }

  #settings(): Promise<answers.Repository> {
    return this.api.get(this.#path, answers.repository);
  }

  async #base({ permissions }: answers.Repository, branch: string, number?: number): Promise<Base> {
    const isAdmin = permissions?.admin === true;
    const summary = await this.api.get(`${this.#path}/branches/${encodePath(branch)}`, answers.branch);
    const demands = [
      ...(await rulesetDemands(this.api, this.#path, branch, isAdmin)),
      ...(await classicDemands(this.api, { repository: this.repository, branch, number, isAdmin }, summary)),
    ];
    return { tip: summary.commit.sha, demands };
  }

  #method(settings: answers.Repository, { demands }: Base, wanted: MergeMethod): Method {
    const { allow_merge_commit: merge, allow_squash_merge: squash, allow_rebase_merge: rebase } = settings;
    const forbidden = demands.flatMap(({ forbiddenMethods }) => forbiddenMethods ?? []);
    const allowed = METHODS.filter(
      (method) => ({ merge, squash, rebase })[method] !== false && !forbidden.includes(method),
    );
    return chooseMethod(this.repository, allowed, wanted);
  }
}
