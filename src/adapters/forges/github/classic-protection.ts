import type { z } from 'zod';
import type { Api } from '../api.js';
import { encodePath } from '../location.js';
import * as answers from './answers.js';
import { type Demand, hasQueue, mayBypass } from './demands.js';

const QUERY = `query ($owner: String!, $name: String!, $branch: String!, $ref: String!, $number: Int!, $hasNumber: Boolean!) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) { id }
    pullRequest(number: $number) @include(if: $hasNumber) { reviewDecision }
    ref(qualifiedName: $ref) {
      refUpdateRule { requiredApprovingReviewCount requiredStatusCheckContexts requiresLinearHistory viewerCanPush }
    }
  }
}`;
const UNCHECKED = ['required_conversation_resolution', 'required_signatures', 'lock_branch'] as const;

type Graph = z.infer<typeof answers.graph>;
type Protection = z.infer<typeof answers.protection>;

export interface Subject {
  repository: string;
  branch: string;
  /** The request that is to be merged. */
  number?: number;
  isAdmin: boolean;
}

/** REST shows a non-administrator only the required checks, and nobody the merge queue. GraphQL has the rest. */
export async function classicDemands(api: Api, subject: Subject, summary: answers.Branch): Promise<Demand[]> {
  // A branch that only rulesets protect is `protected` too.
  if (!summary.protected || summary.protection?.enabled === false) return [];
  const required = summary.protection?.required_status_checks;
  const graph = await askGraph(api, subject);
  const demands = [graphDemand(graph, subject), checksDemand(required)];
  if (!subject.isAdmin) return [...demands, { push: pushInGraph(graph) }];
  const path = `/repos/${encodePath(subject.repository)}/branches/${encodePath(subject.branch)}/protection`;
  const protection = await api.getOptional(path, answers.protection);
  if (protection) return [...demands, adminDemand(protection)];
  const isBound = required?.enforcement_level === 'everyone';
  const blockedBy = `the token is an administrator's, and cannot read what it may bypass on ${subject.branch}; let it read Administration, or use another account`;
  return [...demands, { push: 'unknown', ...(!isBound && { blockedBy }) }];
}

async function askGraph(api: Api, { repository, branch, number }: Subject): Promise<Graph> {
  const [owner, name] = repository.split('/');
  const variables = { owner, name, branch, ref: `refs/heads/${branch}`, number: number ?? 0, hasNumber: !!number };
  const url = new URL(`${api.root.replace(/\/v3$/, '')}/graphql`);
  const response = await api.session.write('POST', url, { query: QUERY, variables });
  if ([403, 404].includes(response.status)) return { errors: [{ type: 'FORBIDDEN' }] };
  const graph = api.parse(response, answers.graph);
  if (graph.errors.some(({ type }) => type.startsWith('RATE_LIMIT'))) throw api.session.hold(response);
  return graph;
}

function graphDemand(graph: Graph, subject: Subject): Demand {
  const rule = graph.data?.repository?.ref?.refUpdateRule;
  return {
    approvals: rule?.requiredApprovingReviewCount ?? undefined,
    forbiddenMethods: rule?.requiresLinearHistory ? ['merge'] : [],
    blockedBy: blockInGraph(graph, subject),
    push: 'allowed',
  };
}

function blockInGraph({ data, errors }: Graph, { branch, isAdmin }: Subject): string | undefined {
  if (data?.repository?.mergeQueue) return hasQueue(branch);
  // It counts code owners too.
  const decision = data?.repository?.pullRequest?.reviewDecision;
  if (decision && decision !== 'APPROVED') return `it lacks a review that ${branch} requires`;
  return errors.length > 0 && isAdmin ? mayBypass(`a merge queue on ${branch}`) : undefined;
}

/** `refUpdateRule` holds the rules that are enforced on the token's account. */
function pushInGraph({ data }: Graph): Demand['push'] {
  const rule = data?.repository?.ref?.refUpdateRule;
  if (!rule) return 'unknown';
  const wantsRequest = Boolean(rule.requiredApprovingReviewCount) || rule.requiredStatusCheckContexts.length > 0;
  if (wantsRequest || !rule.viewerCanPush) return 'refused';
  // A rule may require a pull request, and no approval.
  return rule.requiredApprovingReviewCount === null ? 'allowed' : 'unknown';
}

function checksDemand(required: Protection['required_status_checks']): Demand {
  if (!required || required.enforcement_level === 'off') return { push: 'allowed' };
  const checks = [
    ...required.contexts.map((name) => ({ name })),
    // -1 stands for any app.
    ...required.checks.flatMap(({ context, app_id }) => (app_id && app_id > 0 ? { name: context, appId: app_id } : [])),
  ];
  return { checks, push: checks.length > 0 && required.enforcement_level === 'everyone' ? 'refused' : 'allowed' };
}

function adminDemand(protection: Protection): Demand {
  const { required_pull_request_reviews: reviews, required_status_checks: checks } = protection;
  const isBound = protection.enforce_admins?.enabled;
  const unchecked = reviews?.require_last_push_approval
    ? 'require_last_push_approval'
    : UNCHECKED.find((name) => protection[name]?.enabled);
  return {
    approvals: reviews?.required_approving_review_count,
    isUpToDate: checks?.strict && checks.contexts.length > 0,
    forbiddenMethods: protection.required_linear_history?.enabled ? ['merge'] : [],
    blockedBy: isBound ? undefined : unchecked && mayBypass(`the rule ${unchecked}`),
    isBypassed: !isBound,
    push: isBound ? pushWhenBound(protection) : 'allowed',
  };
}

function pushWhenBound({ required_pull_request_reviews: reviews, lock_branch }: Protection): Demand['push'] {
  const allowances = Object.values(reviews?.bypass_pull_request_allowances ?? {}).flat();
  return lock_branch?.enabled || (reviews && allowances.length === 0) ? 'refused' : 'unknown';
}
