import { describeEnd, isStopped } from '../client/ending.js';
import type { PlanWorkflows } from '../client/plan-workflows.js';
import {
  editRun,
  nameIn,
  requireSameKind,
  requireSameQueue,
  startRun,
  type StartOptions,
  untilEnded,
  wantedQueue,
} from '../client/start.js';
import { readStatus } from '../client/status.js';
import { isRunning, memoOf } from '../client/stored-status.js';
import type { Execution } from '../client/workers.js';
import { RUN_HAS_ENDED } from '../protocol/controls.js';
import { TidegateError } from '../protocol/errors.js';
import { DEFAULT_TASK_QUEUE } from '../protocol/ids.js';
import { hasEnded, type Phase, type PlanStatus } from '../protocol/status.js';
import { documentDiff } from './document-diff.js';
import { sameness, type Version } from './meaning.js';
import { readRunDocuments, type RunDocuments } from './run-documents.js';

const HISTORY_WITHIN_MS = 120_000;
const MAX_ROUNDS = 5;

export interface ApplyOptions extends Pick<
  StartOptions,
  'by' | 'message' | 'folder' | 'taskQueue' | 'defaultTaskQueue'
> {
  /** Says what would be done, and sends nothing. */
  dryRun?: boolean;
}

/**
 * `queued`: Temporal has the edit, and no worker has judged it. `unchanged`: the plan runs this already. `ended`: a
 * run of this has ended or is being aborted, and is left alone.
 */
export type ApplyOutcome = 'started' | 'edited' | 'queued' | 'unchanged' | 'ended' | 'rejected';

export interface ApplyResult {
  name: string;
  /** With `dryRun`, what it would be if the plan agreed. */
  outcome: ApplyOutcome;
  message: string;
  taskQueue: string;
  /** Of the run that was found, if it is still the plan's. */
  phase?: Phase;
  /** A unified diff against the run's document, with secrets masked. Absent if they are the same, or that is gone. */
  diff?: string;
}

/** A plan's latest run, as it was looked at. */
interface Found extends RunDocuments {
  execution: Execution;
  status: PlanStatus;
}

interface Request extends Version {
  name: string;
  /** Undefined if neither the plan nor its sender names one. */
  queue?: string;
  options: ApplyOptions;
}

/** Looks, decides and acts. Whenever the run turns out to have changed in between, it looks again. */
export async function applyPlan(plans: PlanWorkflows, document: unknown, options: ApplyOptions): Promise<ApplyResult> {
  const request = requestOf(document, options);
  let wasAtWork = false;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const found = await look(plans, request);
    const isAtWork = found !== undefined && !hasEnded(found.status) && !isStopped(found.status);
    const result = isAtWork
      ? await edit(plans, request, found)
      : ((found && leftAlone(request, found, wasAtWork)) ?? (await start(plans, request, found)));
    if (result) return result;
    wasAtWork ||= isAtWork;
  }
  throw new TidegateError(`Plan ${request.name} keeps being started and ended by someone else. Apply it again later.`);
}

/** What a dry run says of a plan that has no Temporal to be in yet. */
export function wouldStart(document: unknown, options: ApplyOptions): ApplyResult {
  return started(requestOf(document, { ...options, dryRun: true }));
}

function requestOf(document: unknown, options: ApplyOptions): Request {
  return { name: nameIn(document), document, folder: options.folder, queue: wantedQueue(document, options), options };
}

async function look(plans: PlanWorkflows, request: Request): Promise<Found | undefined> {
  const execution = await plans.describe(request.name);
  // A workflow that could not even read its plan was no run, and nobody ended it.
  if (!execution || (execution.status.name === 'FAILED' && !memoOf(execution).status)) return undefined;
  // In this order: a run that was seen to be over accepts no edit that its history would then lack.
  const status = await readStatus(plans, execution);
  const documents = await plans.call(() => readRunDocuments(plans.client, execution, request), HISTORY_WITHIN_MS);
  return { execution, status, ...documents };
}

/** Undefined if the run has ended meanwhile. */
async function edit(plans: PlanWorkflows, request: Request, found: Found): Promise<ApplyResult | undefined> {
  const { name, document, queue, options } = request;
  const { execution, status, accepted, unanswered } = found;
  requireSameKind(document, execution);
  requireSameQueue(name, execution.taskQueue, queue);
  const about = { name, taskQueue: execution.taskQueue, phase: status.phase };
  const same = sameness(request, unanswered ?? accepted);
  if (same && !unanswered) {
    const paths = same.movedFrom === undefined ? '' : `; its relative paths are still taken from ${same.movedFrom}`;
    return { ...about, outcome: 'unchanged', message: `unchanged, and ${status.phase}; nothing was sent${paths}` };
  }
  if (same) {
    const message = 'this edit is queued already, and not in force until a worker has judged it; nothing was sent';
    return { ...about, outcome: 'queued', message, diff: diffOf(request, found) };
  }
  const diff = diffOf(request, { accepted: unanswered ?? accepted });
  if (options.dryRun) return { ...about, outcome: 'edited', message: 'would edit the running plan', diff };
  await plans.requireSharedKey(execution.taskQueue);
  const answer = await editRun(plans, document, options);
  if (!answer || answer.message === RUN_HAS_ENDED) return undefined;
  const { outcome, message } = answer;
  if (outcome === 'accepted') return { ...about, outcome: 'edited', message, diff };
  const opening = outcome === 'queued' ? 'the edit is queued, and not in force yet' : 'it refused the edit';
  return { ...about, outcome, message: `${opening}: ${message}`, diff };
}

/** Undefined if a run that is over is no reason not to start another. */
function leftAlone(request: Request, found: Found, wasAtWork: boolean): ApplyResult | undefined {
  const { execution, status, accepted, unanswered } = found;
  const about = { name: request.name, taskQueue: execution.taskQueue, phase: status.phase };
  const place = (request.queue ?? about.taskQueue) === about.taskQueue ? '' : ` on task queue ${about.taskQueue}`;
  const end = `its run${place} ${describeEnd(status)}`;
  const alone = (why: string): ApplyResult => ({
    ...about,
    outcome: 'ended',
    message: `${why}: ${end}. To run it again: tidegate start FILE`,
  });
  if (sameness(request, accepted)) return alone('unchanged, so left alone');
  const hasSucceeded = status.phase === 'Succeeded';
  // Whoever stopped the run stopped the edit that was on its way too.
  if (!hasSucceeded && unanswered && sameness(request, unanswered))
    return alone('left alone, with this edit sent and never taken');
  if (hasSucceeded) return undefined;
  const refused = (why: string): ApplyResult => ({ ...alone(`not applied, since ${why}`), outcome: 'rejected' });
  if (accepted.document === undefined) return refused("what it would be compared with is past Temporal's retention");
  return wasAtWork ? refused('it was stopped just now') : undefined;
}

/** Undefined if the plan's latest run is no longer the one that was found, or was still being aborted. */
async function start(plans: PlanWorkflows, request: Request, found?: Found): Promise<ApplyResult | undefined> {
  if (request.options.dryRun) return started(request, found);
  const latest = await plans.describe(request.name);
  const isAsFound = found ? latest?.runId === found.execution.runId : !latest || latest.status.name === 'FAILED';
  if (!isAsFound) return undefined;
  if (found && latest && isRunning(latest)) return awaitAbort(plans, request, found);
  return (await startRun(plans, request.document, request.options)) ? started(request, found) : undefined;
}

/** An abort needs a worker to be carried out. */
async function awaitAbort(plans: PlanWorkflows, request: Request, found: Found): Promise<ApplyResult | undefined> {
  const { execution, status } = found;
  if (!status.waitingFor.some(({ kind }) => kind === 'worker')) return void (await untilEnded(plans, request.name));
  const message = `not started: its run ${describeEnd(status)}, and no worker is there to end it. Apply it again once one has`;
  const about = { name: request.name, taskQueue: execution.taskQueue, phase: status.phase };
  return { ...about, outcome: 'rejected', message, diff: diffOf(request, found) };
}

function started(request: Request, found?: Found): ApplyResult {
  const { name, document, queue = DEFAULT_TASK_QUEUE, options } = request;
  const verb = options.dryRun ? 'would start' : 'started';
  const about = { name, outcome: 'started', taskQueue: queue } as const;
  if (!found) return { ...about, message: verb, diff: documentDiff(name, undefined, document) };
  const end = describeEnd(found.status);
  return {
    ...about,
    message: `${verb} a new run, since the file has changed; the last ${end}`,
    diff: diffOf(request, found),
  };
}

function diffOf({ name, document }: Request, { accepted }: RunDocuments): string | undefined {
  return accepted.document === undefined ? undefined : documentDiff(name, accepted.document, document);
}
