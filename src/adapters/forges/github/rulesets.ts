import type { Api } from '../api.js';
import { encodePath } from '../location.js';
import * as answers from './answers.js';
import { type Demand, hasQueue, mayBypass, METHODS } from './demands.js';

/** These hold up neither a merge nor a push of one commit. */
const HARMLESS = [
  'creation',
  'deletion',
  'non_fast_forward',
  'branch_name_pattern',
  'tag_name_pattern',
  'copilot_code_review',
];
const CHECKED = ['pull_request', 'required_status_checks', 'required_linear_history'];
const UNCHECKED_PARAMETERS = [
  'require_code_owner_review',
  'require_last_push_approval',
  'required_review_thread_resolution',
] as const;
/** A commit that nobody has seen yet cannot satisfy these. */
const REFUSE_PUSHES = ['pull_request', 'update', 'merge_queue', 'required_deployments', 'workflows'];

/** A private repository on a free plan answers 403, and an old Enterprise Server 404. Neither has rulesets. */
export async function rulesetDemands(api: Api, path: string, branch: string, isAdmin: boolean): Promise<Demand[]> {
  const all = await api.list(`${path}/rules/branches/${encodePath(branch)}`, answers.rules, [403, 404]);
  const rules = all.filter(({ type }) => !HARMLESS.includes(type));
  const bypasses = new Map<number | undefined, string | undefined>();
  for (const id of new Set(rules.flatMap(({ ruleset_id }) => ruleset_id ?? []))) {
    bypasses.set(id, (await api.getOptional(`${path}/rulesets/${id}`, answers.ruleset))?.current_user_can_bypass);
  }
  return rules.map((rule) => demandOf(rule, { branch, bypass: bypasses.get(rule.ruleset_id), isAdmin }));
}

export function demandOf(
  rule: answers.Rule,
  { branch, bypass, isAdmin }: { branch: string; bypass?: string; isAdmin: boolean },
): Demand {
  const { type, parameters = { required_status_checks: [] } } = rule;
  const allowed = type === 'required_linear_history' ? ['squash', 'rebase'] : parameters.allowed_merge_methods;
  const isBypassed = bypass === undefined ? isAdmin : bypass !== 'never';
  const unchecked = isBypassed ? uncheckedIn(rule) : undefined;
  return {
    approvals: parameters.required_approving_review_count,
    checks: parameters.required_status_checks.map(({ context, integration_id }) => ({
      name: context,
      appId: integration_id ?? undefined,
    })),
    isUpToDate: parameters.strict_required_status_checks_policy && parameters.required_status_checks.length > 0,
    forbiddenMethods: METHODS.filter((method) => allowed && !allowed.includes(method)),
    blockedBy: type === 'merge_queue' ? hasQueue(branch) : unchecked && mayBypass(`the rule ${unchecked}`),
    isBypassed,
    push: pushUnder(rule, bypass),
  };
}

function uncheckedIn({ type, parameters }: answers.Rule): string | undefined {
  if (!CHECKED.includes(type)) return type;
  if (parameters?.required_reviewers?.length) return 'required_reviewers';
  return UNCHECKED_PARAMETERS.find((name) => parameters?.[name]);
}

function pushUnder({ type, parameters }: answers.Rule, bypass: string | undefined): Demand['push'] {
  if (bypass === 'always' || bypass === 'exempt' || type === 'required_linear_history') return 'allowed';
  const refuses = REFUSE_PUSHES.includes(type) || Boolean(parameters?.required_status_checks.length);
  return refuses && (bypass === 'never' || bypass === 'pull_requests_only') ? 'refused' : 'unknown';
}
