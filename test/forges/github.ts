import { MAINTAINER, OUTSIDER } from './hosting.js';
import { headOf, type Project, type Request } from './project.js';
import { type Answer, type Call, paged, refusal, route, type Routes, StandIn } from './stand-in.js';

const REVIEW_STATES = {
  approved: 'APPROVED',
  changes: 'CHANGES_REQUESTED',
  commented: 'COMMENTED',
  dismissed: 'DISMISSED',
};
const NOT_FOUND = refusal(404, 'Not Found');
const RULESET = 7;
const APP = { id: 15368 };

const userOf = (login?: string) => (login ? { login } : null);

/**
 * GitHub Enterprise Server, after its OpenAPI description and GraphQL schema. A branch is protected by a ruleset, or
 * in the classic way. The maintainer may bypass either, and is told that a request is clean all the same.
 */
export class GitHubStandIn extends StandIn {
  readonly provider = 'github';
  protected readonly apiPath = '/api/v3';
  protected readonly namespace = MAINTAINER;
  protected readonly pushRefusal = 'error: GH006: Protected branch update failed for refs/heads/main.';
  protected readonly unauthorized = 'Bad credentials';

  constructor(readonly protection: 'ruleset' | 'classic' = 'ruleset') {
    super();
  }

  protected async answer(call: Call): Promise<Answer> {
    const { method, url, user, body } = call;
    const inRepository = (name: string) => {
      const project = this.projects.get(name);
      if (!project) return undefined;
      const routes = { ...this.#repositoryRoutes(project, call), ...this.#pullRoutes(project, call) };
      return route(method, url.pathname.slice(`/api/v3/repos/${name}`.length), routes);
    };
    const answer = await route(method, url.pathname, {
      'GET /api/v3/meta': () => ({ json: { verifiable_password_authentication: false } }),
      'GET /api/v3/user': () => ({ json: userOf(user) }),
      'POST /api/graphql': () => this.#graph(user, body.variables),
      '\\w+ /api/v3/repos/([^/]+/[^/]+).*': inRepository,
    });
    return answer ?? NOT_FOUND;
  }

  async #graph(user: string, { owner, name, number, hasNumber }: Record<string, string>): Promise<Answer> {
    const project = this.projects.get(`${owner}/${name}`);
    const { approvals, checks } = project.protection;
    const refUpdateRule = {
      requiredApprovingReviewCount: approvals || null,
      requiredStatusCheckContexts: checks,
      requiresLinearHistory: false,
      viewerCanPush: approvals > 0 || checks.length > 0,
    };
    const standing = hasNumber && (await project.standing(project.get(number)));
    const decision = standing.lacksApproval ? 'REVIEW_REQUIRED' : 'APPROVED';
    const reviewDecision = standing.hasChangesRequested ? 'CHANGES_REQUESTED' : approvals ? decision : null;
    const ref = { refUpdateRule: user === MAINTAINER ? null : refUpdateRule };
    return {
      json: { data: { repository: { mergeQueue: null, ref, ...(hasNumber && { pullRequest: { reviewDecision } }) } } },
    };
  }

  #repositoryRoutes(project: Project, call: Call): Routes {
    const isAdmin = call.user === MAINTAINER;
    const { approvals, checks: contexts = [], upToDate } = project.protection ?? {};
    const [isClassic, hasRuleset] = ['classic', 'ruleset'].map(
      (kind) => !!project.protection && this.protection === kind,
    );
    const required = { contexts, checks: contexts.map((context) => ({ context, app_id: null })) };
    const rules = [
      { type: 'deletion' },
      {
        type: 'pull_request',
        parameters: { required_approving_review_count: approvals, require_code_owner_review: false },
      },
      {
        type: 'required_status_checks',
        parameters: {
          required_status_checks: contexts.map((context) => ({ context })),
          strict_required_status_checks_policy: upToDate,
        },
      },
    ];
    const runOf = ({ at, name, state }) => ({
      id: at,
      name,
      status: state === 'pending' ? 'in_progress' : 'completed',
      conclusion: { passed: 'success', failed: 'failure', pending: null }[state],
      app: APP,
    });
    return {
      'GET ': () => ({
        json: {
          id: 1,
          full_name: project.name,
          archived: false,
          permissions: { admin: isAdmin, push: true, pull: true },
          ...{ allow_merge_commit: true, allow_squash_merge: true, allow_rebase_merge: true, ...project.settings },
        },
      }),
      'GET /branches/main/protection': () => {
        if (!isAdmin || !isClassic) return NOT_FOUND;
        const reviews = approvals ? { required_approving_review_count: approvals } : undefined;
        const json = {
          required_status_checks: { ...required, strict: upToDate },
          required_pull_request_reviews: reviews,
        };
        return { json: { ...json, enforce_admins: { enabled: false } } };
      },
      'GET /branches/(.+)': (name) => {
        const sha = project.bare.tipOf(name);
        const enabled = isClassic && name === 'main';
        const summary = enabled
          ? { enforcement_level: 'non_admins', ...required }
          : { enforcement_level: 'off', contexts: [], checks: [] };
        const protection = { enabled, required_status_checks: summary };
        const json = { name, commit: { sha }, protected: !!project.protection && name === 'main', protection };
        return sha ? { json } : refusal(404, 'Branch not found');
      },
      'GET /rules/branches/(.+)': (name) =>
        paged(call, hasRuleset && name === 'main' ? rules.map((rule) => ({ ...rule, ruleset_id: RULESET })) : []),
      [`GET /rulesets/${RULESET}`]: () => ({
        json: { id: RULESET, current_user_can_bypass: isAdmin ? 'always' : 'never' },
      }),
      'GET /collaborators/([^/]+)/permission': (login) => ({
        json: { permission: { [MAINTAINER]: 'admin', [OUTSIDER]: 'read' }[login] ?? 'write' },
      }),
      'GET /commits/(\\w+)/status': () => paged(call, [], (statuses) => ({ state: 'pending', statuses })),
      // Each run is in a suite of its own, so `filter=latest` leaves them all.
      'GET /commits/(\\w+)/check-runs': (commit) => {
        const runs = project.checks.filter((it) => it.commit === commit).map(runOf);
        return paged(call, runs.reverse(), (page) => ({ total_count: runs.length, check_runs: page }));
      },
      'GET /compare/(\\w+)\\.\\.\\.(\\w+)': async (base, head) => ({
        json: { behind_by: (await project.bare.compare(base, head)).behindBy },
      }),
    };
  }

  #pullRoutes(project: Project, call: Call): Routes {
    const { url, user, body } = call;
    const inPull = (answer: (request: Request) => Answer | Promise<Answer>) => (number: string) =>
      project.get(number) ? answer(project.get(number)) : NOT_FOUND;
    const invalid = (error: object) => ({ status: 422, json: { message: 'Validation Failed', errors: [error] } });
    return {
      'GET /pulls': () => {
        const { state = 'open', head, base } = Object.fromEntries(url.searchParams);
        // The fork is its owner's own, which the filter lets through.
        const found = project
          .all()
          .filter((it) => (!head || head === `${MAINTAINER}:${it.branch}`) && (!base || base === it.base));
        const listed = found
          .map((it) => this.#listed(project, it))
          .filter((it) => state === 'all' || it.state === state);
        return paged(call, listed.reverse());
      },
      'POST /pulls': async () => {
        if (!project.bare.tipOf(body.head)) return invalid({ resource: 'PullRequest', field: 'head', code: 'invalid' });
        const request = project.add({ branch: body.head, base: body.base, title: body.title, body: body.body });
        if (!request)
          return invalid({ code: 'custom', message: `A pull request already exists for ${MAINTAINER}:${body.head}.` });
        const json = { ...(await this.#pull(project, request, user)), mergeable: null, mergeable_state: 'unknown' };
        return { status: 201, json, isDropped: project.dropped.delete('open') };
      },
      'GET /pulls/(\\d+)': inPull(async (request) => ({ json: await this.#pull(project, request, user) })),
      'PATCH /pulls/(\\d+)': inPull(async (request) => {
        if (body.state === 'closed') Object.assign(request, { state: 'closed', endedBy: user });
        return { json: await this.#pull(project, request, user) };
      }),
      'GET /pulls/(\\d+)/reviews': inPull(({ reviews }) =>
        paged(
          call,
          reviews.map((it) => ({
            id: it.at,
            user: userOf(it.user),
            state: REVIEW_STATES[it.state],
            commit_id: it.commit,
          })),
        ),
      ),
      'PUT /pulls/(\\d+)/merge': inPull(async (request) => {
        const { mergeable_state } = await this.#pull(project, request, user);
        if (!['clean', 'unstable'].includes(mergeable_state)) return refusal(405, 'Pull Request is not mergeable');
        if (body.sha && body.sha !== headOf(request))
          return refusal(409, 'Head branch was modified. Review and try the merge again.');
        const method: string = body.merge_method ?? 'merge';
        if (project.settings[method === 'merge' ? 'allow_merge_commit' : `allow_${method}_merge`] === false)
          return refusal(405, 'This merge method is not allowed on this repository.');
        const json = {
          sha: await project.mergeAs(user, request, method),
          merged: true,
          message: 'Pull Request successfully merged',
        };
        return { json, isDropped: project.dropped.delete('merge') };
      }),
      'GET /issues/(\\d+)': inPull(({ endedBy }) => ({ json: { closed_by: userOf(endedBy) } })),
      'POST /issues/(\\d+)/comments': inPull(({ comments }) => ({
        status: 201,
        json: { id: comments.push(body.body) },
      })),
    };
  }

  #listed(project: Project, request: Request) {
    const { number, state, title, body, branch, base, isFromFork } = request;
    return {
      number,
      html_url: `${this.origin}/${project.name}/pull/${number}`,
      state: state === 'open' ? 'open' : 'closed',
      title,
      body: body || null,
      draft: false,
      head: { ref: branch, sha: headOf(request), repo: { id: isFromFork ? 2 : 1 } },
      base: { ref: base, sha: project.bare.tipOf(base), repo: { id: 1 } },
    };
  }

  async #pull(project: Project, request: Request, user: string) {
    const merged = request.state === 'merged';
    const pull = { ...this.#listed(project, request), merged, merged_by: userOf(merged && request.endedBy) };
    if (request.state !== 'open') return { ...pull, mergeable: null, mergeable_state: 'unknown' };
    const { conflicts, isBehind, ...lacks } = await project.standing(request);
    const isBound = user !== MAINTAINER;
    const [state] = Object.entries({
      dirty: conflicts,
      behind: isBound && isBehind,
      blocked: isBound && Object.values(lacks).includes(true),
      unstable: project.latestChecks(headOf(request)).some((check) => check.state !== 'passed'),
      clean: true,
    }).find(([, applies]) => applies);
    return { ...pull, mergeable: !conflicts, mergeable_state: state };
  }
}
