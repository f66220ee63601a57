import { TidegateError } from '../../../protocol/errors.js';
import type { Api } from '../api.js';
import type { PullRequest, Review } from '../forge.js';
import { blocked, type Check, latestOf, type Mergeability, reviewersOf, type Verdict } from '../reviews.js';
import * as answers from './answers.js';
import { checksOf, type Reports } from './checks.js';
import type { Demand } from './demands.js';

/** Each costs a request. */
const MAX_REVIEWERS = 100;
const VERDICTS = new Map<string, Verdict['state']>([
  ['APPROVED', 'approved'],
  ['CHANGES_REQUESTED', 'changes-requested'],
  ['DISMISSED', 'dismissed'],
]);
const CLEAN = ['clean', 'has_hooks'];

export interface Base {
  tip: string;
  demands: Demand[];
}

export async function reviewOf(api: Api, path: string, request: PullRequest, base: Base): Promise<Review> {
  const { demands } = base;
  const pull = await api.get(`${path}/pulls/${request.number}`, answers.pull);
  const reviewers = reviewersOf(await verdictsOf(api, path, request));
  const required = demands.flatMap(({ checks }) => checks ?? []);
  const isClean = CLEAN.includes(pull.mergeable_state) && !demands.some((it) => it.isBypassed);
  const checks = checksOf({ ...(await reportsOn(api, `${path}/commits/${request.head}`)), isClean }, required);
  const requiredApprovals = Math.max(0, ...demands.map(({ approvals }) => approvals ?? 0));
  const isReviewed =
    reviewers.approvers.length >= requiredApprovals &&
    (!requiredApprovals || reviewers.changesRequestedBy.length === 0);
  const isDue = ({ name, state }: Check): boolean => state !== 'passed' && required.some((it) => it.name === name);
  const isBehind =
    demands.some(({ isUpToDate }) => isUpToDate) &&
    (await api.get(`${path}/compare/${base.tip}...${request.head}?per_page=1`, answers.comparison)).behind_by > 0;
  const standing = { demands, isBehind, isSatisfied: isReviewed && !checks.some(isDue) };
  const isCurrent = pull.state === 'open' && pull.head.sha === request.head;
  return {
    ...reviewers,
    requiredApprovals,
    checks,
    ...(isCurrent ? mergeabilityOf(pull, standing) : { mergeability: 'unknown' }),
  };
}

/** For a token that may bypass the protection GitHub can say `clean` too early, so its demands are judged here too. */
function mergeabilityOf(
  { draft, mergeable, mergeable_state: state, base }: answers.Pull,
  { demands, isBehind, isSatisfied }: { demands: Demand[]; isBehind: boolean; isSatisfied: boolean },
): Mergeability {
  if (draft || state === 'draft') return { mergeability: 'draft' };
  if (isBehind || state === 'dirty' || state === 'behind') return { mergeability: 'outdated' };
  const blockedBy = demands.find((demand) => demand.blockedBy)?.blockedBy;
  if (blockedBy) return blocked(blockedBy);
  if (mergeable === null || state === 'unknown') return { mergeability: 'unknown' };
  if (mergeable && isSatisfied && [...CLEAN, 'unstable'].includes(state)) return { mergeability: 'mergeable' };
  return blocked(`the protection of ${base.ref} is not satisfied, and its page says why`);
}

async function reportsOn(api: Api, commit: string): Promise<Omit<Reports, 'isClean'>> {
  const statuses = await api.list(`${commit}/status`, answers.statuses);
  const pages: answers.CheckRun[][] = [];
  for await (const page of api.pages(`${commit}/check-runs?filter=latest`, answers.checkRuns, [403])) pages.push(page);
  return { statuses, runs: pages.length > 0 ? pages.flat() : undefined };
}

/** Anyone may review in a public repository, and a review does not say whether it counts. */
async function verdictsOf(api: Api, path: string, { number, head, url }: PullRequest): Promise<Verdict[]> {
  const reviews = (await api.list(`${path}/pulls/${number}/reviews`, answers.reviews)).flatMap((review) => {
    const [state, reviewer] = [VERDICTS.get(review.state), review.user?.login];
    return state && reviewer ? { id: review.id, reviewer, state, isOfHead: review.commit_id === head } : [];
  });
  const latest = latestOf(reviews, ({ reviewer }) => reviewer).filter(({ state }) => state !== 'dismissed');
  if (latest.length > MAX_REVIEWERS)
    throw new TidegateError(
      `${api.shown(url)} has more than the limit of ${MAX_REVIEWERS} reviewers; merge it by hand`,
    );
  const verdicts: Verdict[] = [];
  for (const verdict of latest) {
    const collaborator = `${path}/collaborators/${encodeURIComponent(verdict.reviewer)}`;
    const access = await api.getOptional(`${collaborator}/permission`, answers.permission, [404]);
    if (access?.permission === 'admin' || access?.permission === 'write') verdicts.push(verdict);
  }
  return verdicts;
}
