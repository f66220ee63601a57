import { BOT, MAINTAINER, OUTSIDER } from './hosting.js';
import { headOf, type Project, type Request } from './project.js';
import { type Answer, type Call, paged, refusal, route, type Routes, StandIn } from './stand-in.js';

const USERS = [MAINTAINER, BOT, OUTSIDER];
const ACCESS_LEVELS = { [MAINTAINER]: 40, [BOT]: 30, [OUTSIDER]: 20 };
const STATES = { passed: 'success', pending: 'running', failed: 'failed' };
const NOT_FOUND = refusal(404, '404 Not found');

const userOf = (username?: string) => (username ? { id: USERS.indexOf(username) + 1, username } : null);
const timeOf = (at: number) => new Date(at).toISOString();

/** GitLab Premium, after its API documentation. Its projects are in a subgroup, and developers may merge. */
export class GitLabStandIn extends StandIn {
  readonly provider = 'gitlab';
  protected readonly apiPath = '/api/v4';
  protected readonly namespace = 'platform/clusters';
  protected readonly pushRefusal = 'GitLab: You are not allowed to push code to protected branches on this project.';
  protected readonly unauthorized = '401 Unauthorized';

  protected async answer(call: Call): Promise<Answer> {
    const { method, url, user } = call;
    const inProject = (name: string) => {
      const project = this.projects.get(name);
      if (!project) return refusal(404, '404 Project Not Found');
      const routes = { ...this.#projectRoutes(project, call), ...this.#requestRoutes(project, call) };
      return route(method, url.pathname.replace(/^\/api\/v4\/projects\/[^/]+/, ''), routes);
    };
    const answer = await route(method, url.pathname, {
      'GET /api/v4/version': () => ({ json: { version: '18.5.0-ee', revision: 'a1b2c3d4' } }),
      'GET /api/v4/user': () => ({ json: userOf(user) }),
      'GET /api/v4/personal_access_tokens/self': () => ({ json: { scopes: ['api'] } }),
      '\\w+ /api/v4/projects/([^/]+).*': inProject,
    });
    return answer ?? { status: 404, json: { error: '404 Not Found' } };
  }

  #projectRoutes(project: Project, call: Call): Routes {
    const { protection } = project;
    return {
      'GET ': () => ({
        json: {
          id: 1,
          path_with_namespace: project.name,
          archived: false,
          merge_requests_access_level: 'enabled',
          merge_method: protection?.upToDate ? 'rebase_merge' : 'merge',
          squash_option: 'default_off',
          only_allow_merge_if_pipeline_succeeds: protection?.checks.length > 0,
          ...{ merge_pipelines_enabled: false, merge_trains_enabled: false, ...project.settings },
        },
      }),
      'GET /members/all/(\\d+)': (id) => ({ json: { access_level: ACCESS_LEVELS[USERS[Number(id) - 1]] } }),
      'GET /protected_branches': () =>
        paged(
          call,
          protection
            ? [{ name: 'main', merge_access_levels: [{ access_level: 30, user_id: null, group_id: null }] }]
            : [],
        ),
      'GET /repository/branches/([^/]+)': (name) => {
        if (!project.bare.tipOf(name)) return refusal(404, '404 Branch Not Found');
        const isProtected = !!protection && name === 'main';
        const can_push = !isProtected || call.user === MAINTAINER;
        return { json: { name, protected: isProtected, developers_can_merge: isProtected, can_push } };
      },
      'GET /repository/commits/(\\w+)/statuses': (commit) => {
        const common = { allow_failure: false, pipeline_id: this.#pipeline(project, commit)?.id };
        return paged(
          call,
          project
            .latestChecks(commit)
            .map(({ at, name, state }) => ({ id: at, name, status: STATES[state], ...common })),
        );
      },
    };
  }

  #requestRoutes(project: Project, call: Call): Routes {
    const { url, user, body } = call;
    const inRequest = (answer: (request: Request) => Answer | Promise<Answer>) => (number: string) =>
      project.get(number) ? answer(project.get(number)) : NOT_FOUND;
    const approvals = (request: Request) => project.verdicts(request).filter(({ state }) => state === 'approved');
    return {
      'GET /merge_requests': () => {
        const { source_branch, target_branch } = Object.fromEntries(url.searchParams);
        const found = project.all().filter(({ branch, base }) => branch === source_branch && base === target_branch);
        return paged(call, found.map((it) => this.#listed(project, it)).reverse());
      },
      'POST /merge_requests': async () => {
        const fields = {
          branch: body.source_branch,
          base: body.target_branch,
          title: body.title,
          body: body.description,
        };
        if (!project.bare.tipOf(fields.branch)) return refusal(400, { source_branch: ['does not exist'] });
        const request = project.add(fields);
        if (!request) return refusal(409, ['Another open merge request already exists for this source branch']);
        if (/^\/close$/m.test(request.body)) request.state = 'closed';
        const json = { ...(await this.#single(project, request)), detailed_merge_status: 'preparing' };
        return { status: 201, json, isDropped: project.dropped.delete('open') };
      },
      'GET /merge_requests/(\\d+)': inRequest(async (request) => ({ json: await this.#single(project, request) })),
      'PUT /merge_requests/(\\d+)': inRequest(async (request) => {
        if (body.state_event === 'close') Object.assign(request, { state: 'closed', endedBy: user });
        return { json: await this.#single(project, request) };
      }),
      'GET /merge_requests/(\\d+)/approvals': inRequest((request) => ({
        json: {
          approvals_required: project.protection?.approvals ?? 0,
          approved_by: approvals(request).map((it) => ({ user: userOf(it.user), approved_at: timeOf(it.at) })),
        },
      })),
      'GET /merge_requests/(\\d+)/reviewers': inRequest((request) => {
        const stateOf = (state: string) => (state === 'changes' ? 'requested_changes' : 'approved');
        return paged(
          call,
          project.verdicts(request).map((it) => ({ user: userOf(it.user), state: stateOf(it.state) })),
        );
      }),
      'GET /merge_requests/(\\d+)/versions': inRequest(({ heads }) =>
        paged(
          call,
          heads.map(({ commit, at }) => ({ id: at, head_commit_sha: commit, created_at: timeOf(at) })).reverse(),
        ),
      ),
      'GET /merge_requests/(\\d+)/notes': inRequest(({ reviews }) => {
        const notes = reviews.map((it) => ({
          system: it.state !== 'commented',
          body: it.state === 'changes' ? 'requested changes' : 'approved this merge request',
          author: userOf(it.user),
          created_at: timeOf(it.at),
        }));
        return paged(call, notes.reverse());
      }),
      'POST /merge_requests/(\\d+)/notes': inRequest(({ comments }) => ({
        status: 201,
        json: { id: comments.push(body.body) },
      })),
      'PUT /merge_requests/(\\d+)/merge': inRequest(async (request) => {
        const { detailed_merge_status: status } = await this.#single(project, request);
        if (status === 'conflict' || status === 'need_rebase') return refusal(422, 'Branch cannot be merged');
        if (status !== 'mergeable') return refusal(405, '405 Method Not Allowed');
        if (body.sha && body.sha !== headOf(request))
          return refusal(409, `SHA does not match HEAD of source branch: ${headOf(request)}`);
        if (!body.squash && project.settings.squash_option === 'always') return refusal(422, 'Branch cannot be merged');
        await project.mergeAs(user, request, body.squash ? 'squash' : 'merge');
        return { json: await this.#single(project, request), isDropped: project.dropped.delete('merge') };
      }),
    };
  }

  /** A commit's outside statuses make up its pipeline. */
  #pipeline(project: Project, commit: string) {
    const checks = project.latestChecks(commit);
    const worst = ['pending', 'failed', 'passed'].find((state) => checks.some((it) => it.state === state));
    return worst && { id: parseInt(commit.slice(0, 7), 16), sha: commit, status: STATES[worst] };
  }

  #listed(project: Project, request: Request) {
    const { number, state, title, body, branch, base, isFromFork, endedBy } = request;
    return {
      iid: number,
      web_url: `${this.origin}/${project.name}/-/merge_requests/${number}`,
      state: state === 'open' ? 'opened' : state,
      title,
      description: body || null,
      draft: false,
      sha: headOf(request),
      source_branch: branch,
      target_branch: base,
      source_project_id: isFromFork ? 2 : 1,
      target_project_id: 1,
      merge_user: userOf(state === 'merged' && endedBy),
      closed_by: userOf(state === 'closed' && endedBy),
    };
  }

  async #single(project: Project, request: Request) {
    const listed = this.#listed(project, request);
    const standing = await project.standing(request);
    // It stays that of an earlier head until the new one has its own.
    const pipeline = request.heads.map(({ commit }) => this.#pipeline(project, commit)).findLast(Boolean);
    const hasPassed = pipeline?.sha === listed.sha && pipeline.status === 'success';
    const [status] = Object.entries({
      not_open: request.state !== 'open',
      requested_changes: standing.hasChangesRequested,
      not_approved: standing.lacksApproval,
      ci_must_pass: project.protection?.checks.length > 0 && !hasPassed,
      conflict: standing.conflicts,
      need_rebase: standing.isBehind,
      mergeable: true,
    }).find(([, applies]) => applies);
    const head_pipeline = pipeline ? { ...pipeline, ref: request.branch } : null;
    return {
      ...listed,
      has_conflicts: standing.conflicts,
      detailed_merge_status: status,
      head_pipeline,
      user: { can_merge: true },
    };
  }
}
