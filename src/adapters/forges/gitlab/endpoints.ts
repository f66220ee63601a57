import { z } from 'zod';
import { chooseMethod, mayNotMerge, requireWritable } from '../access.js';
import type { Api } from '../api.js';
import type { PullRequest, Review } from '../forge.js';
import type { Endpoints, MergeMethod, NewRequest } from '../rest-forge.js';
import * as answers from './answers.js';
import { accessLevelOf, approvalsOf } from './approvals.js';
import { checksOf, reportsOn } from './checks.js';
import { mergeabilityOf, trainOf } from './mergeability.js';

/** GitLab 15.6 or later, in any edition. It holds an administrator's merge to the same rules as any other. */
export class GitLab implements Endpoints {
  readonly #path: string;

  constructor(
    private readonly api: Api,
    private readonly repository: string,
  ) {
    this.#path = `/projects/${encodeURIComponent(repository)}`;
  }

  async account(): Promise<string | undefined> {
    return (await this.#user())?.username;
  }

  async requireAccess(base: string, method: MergeMethod): Promise<void> {
    const project = await this.#project();
    const user = await this.#user();
    const level = user && (await accessLevelOf(this.api, this.#path, user.id));
    // An OAuth token is not a personal access token, and is refused here.
    const token = await this.api.getOptional('/personal_access_tokens/self', answers.token, [400, 401, 403, 404]);
    const mayOnlyRead = token?.scopes.includes('read_api') && !token.scopes.includes('api');
    requireWritable(this.api, this.repository, {
      name: project.path_with_namespace,
      isArchived: project.archived === true,
      takesRequests: project.merge_requests_access_level !== 'disabled',
      mayWrite: !mayOnlyRead && (level ?? answers.DEVELOPER) >= answers.DEVELOPER,
    });
    chooseMethod(this.repository, answers.mergeMethodsOf(project), method);
    const branch = await this.#branch(base);
    if (level === answers.DEVELOPER && (await this.#refusesDevelopers(branch)))
      throw mayNotMerge(this.repository, base);
  }

  async mayPush(branch: string): Promise<boolean | undefined> {
    return (await this.#branch(branch)).can_push;
  }

  async find(branch: string, base: string): Promise<PullRequest[]> {
    const query = new URLSearchParams({ state: 'all', source_branch: branch, target_branch: base });
    const listed = await this.api.list(
      `${this.#path}/merge_requests?${query.toString()}`,
      z.array(answers.listedRequest),
    );
    return listed
      .filter((it) => it.source_branch === branch && it.target_branch === base)
      .filter((it) => it.source_project_id === it.target_project_id)
      .map(answers.requestOf);
  }

  async create({ branch, base, title, body }: NewRequest): Promise<PullRequest | string> {
    // A merge can turn squashing on, but not off.
    const request = { source_branch: branch, target_branch: base, title, squash: false };
    const description = withoutQuickActions(body);
    const response = await this.api.write(
      'POST',
      `${this.#path}/merge_requests`,
      { ...request, description },
      [400, 409, 422],
    );
    return response.status < 300
      ? answers.requestOf(this.api.parse(response, answers.listedRequest))
      : this.api.wordsOf(response);
  }

  async read(number: number): Promise<PullRequest> {
    return answers.requestOf(await this.#request(number));
  }

  async review(request: PullRequest): Promise<Review> {
    const project = await this.#project();
    const current = await this.#request(request.number);
    const reports = await reportsOn(this.api, this.#path, request.head, current.head_pipeline ?? undefined);
    const expectsPipeline = Boolean(project.only_allow_merge_if_pipeline_succeeds || current.head_pipeline);
    return {
      ...(await approvalsOf(this.api, this.#path, request)),
      checks: checksOf({ ...reports, expectsPipeline }),
      ...(current.sha === request.head ? mergeabilityOf(current, project) : { mergeability: 'unknown' }),
    };
  }

  async merge(
    { number, head }: PullRequest,
    method: MergeMethod,
    permit?: () => Promise<void>,
  ): Promise<string | undefined> {
    const project = await this.#project();
    const squash = chooseMethod(this.repository, answers.mergeMethodsOf(project), method) === 'squash';
    const train = trainOf(project);
    if (train) return train;
    const path = `${this.#path}/merge_requests/${number}/merge`;
    await permit?.();
    const response = await this.api.write('PUT', path, { sha: head, squash }, [405, 406, 409, 422]);
    if (response.status < 300) {
      const { state } = this.api.parse(response, answers.listedRequest);
      return state === 'merged' ? undefined : `GitLab took the merge, but the request is still ${state}`;
    }
    // A 405 gives no reason.
    const { detailed_merge_status: status } = await this.#request(number);
    return `${this.api.wordsOf(response)}${status === 'mergeable' ? '' : ` (${status})`}`;
  }

  async close(number: number): Promise<void> {
    await this.api.write('PUT', `${this.#path}/merge_requests/${number}`, { state_event: 'close' });
  }

  async comment(number: number, text: string): Promise<void> {
    await this.api.write('POST', `${this.#path}/merge_requests/${number}/notes`, { body: withoutQuickActions(text) });
  }

  /** False if some rule names users, groups or custom roles, of which the account may be one. */
  async #refusesDevelopers(branch: z.infer<typeof answers.branch>): Promise<boolean> {
    if (!branch.protected || branch.can_push || branch.developers_can_merge) return false;
    const rules = await this.api.list(`${this.#path}/protected_branches`, answers.protectedBranches, [403, 404]);
    const grants = rules.flatMap(({ merge_access_levels }) => merge_access_levels);
    return rules.length > 0 && !grants.some((grant) => grant.user_id ?? grant.group_id ?? grant.member_role_id);
  }

  #user(): Promise<answers.User | undefined> {
    return this.api.getOptional('/user', answers.user, [403]);
  }

  #project(): Promise<answers.Project> {
    return this.api.get(this.#path, answers.project);
  }

  #branch(name: string): Promise<z.infer<typeof answers.branch>> {
    return this.api.get(`${this.#path}/repository/branches/${encodeURIComponent(name)}`, answers.branch);
  }

  #request(number: number): Promise<answers.Request> {
    return this.api.get(`${this.#path}/merge_requests/${number}`, answers.request);
  }
}

/** GitLab runs a line such as `/merge` as a command, and a request's text quotes charts. Markdown hides the escape. */
export function withoutQuickActions(text: string): string {
  return text.replaceAll('\r', '').replace(/^\/(?=\w+(\s|$))/gm, '\\/');
}
