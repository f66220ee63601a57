import type { PullRequestTarget } from '../../plan/model.js';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import type { Api } from './api.js';
import type { Forge, PullRequest, Review } from './forge.js';
import { distinctChecks, reviewersOf } from './reviews.js';

export type MergeMethod = PullRequestTarget['mergeMethod'];
export type NewRequest = Parameters<Forge['open']>[0];

/** Of an address or a branch, which are of no use if they are cut. */
const MAX_NAME_LENGTH = 1024;

/** The requests that one kind of forge takes. None is written twice, and the text in its results is the server's. */
export interface Endpoints extends Pick<
  Forge,
  'account' | 'requireAccess' | 'mayPush' | 'find' | 'read' | 'review' | 'merge'
> {
  /** The new request, or the server's words if it refuses. */
  create(request: NewRequest): Promise<PullRequest | string>;
  close(number: number): Promise<void>;
  comment(number: number, text: string): Promise<void>;
  /** For a forge whose requests do not say who closed them. */
  closerOf?(number: number): Promise<string | undefined>;
}

/** What holds on every forge: a write whose answer is lost is found by reading, and a server's text is made safe. */
export class RestForge implements Forge {
  constructor(
    private readonly api: Api,
    private readonly endpoints: Endpoints,
  ) {}

  async account(): Promise<string | undefined> {
    const login = await this.endpoints.account();
    return login && this.api.shown(login);
  }

  requireAccess(base: string, method: MergeMethod): Promise<void> {
    return this.endpoints.requireAccess(base, method);
  }

  mayPush(branch: string): Promise<boolean | undefined> {
    // A token that git takes need not be one that the API does.
    return this.endpoints.mayPush(branch).catch((error: unknown) => {
      if (error instanceof TransientError || !(error instanceof TidegateError)) throw error;
      return undefined;
    });
  }

  async find(branch: string, base: string): Promise<PullRequest[]> {
    const requests: PullRequest[] = [];
    for (const request of await this.endpoints.find(branch, base)) requests.push(await this.#completed(request));
    return requests.sort((a, b) => b.number - a.number);
  }

  async open(request: NewRequest): Promise<PullRequest> {
    const { branch, base } = request;
    const result = await this.endpoints.create(request).catch(outageOf);
    if (typeof result !== 'string' && !(result instanceof TransientError)) return this.#completed(result);
    const existing = (await this.find(branch, base)).find(({ state }) => state === 'open');
    if (existing) return existing;
    if (result instanceof TransientError) throw result;
    throw new TidegateError(
      `${this.api.dialect.name} refuses a pull request from ${branch} into ${base} (${result}); correct that, and retry`,
    );
  }

  async read(number: number): Promise<PullRequest> {
    return this.#completed(await this.endpoints.read(asNumber(number)));
  }

  async review(request: PullRequest): Promise<Review> {
    if (!request.head) return { ...reviewersOf([]), checks: [], mergeability: 'unknown' };
    const review = await this.endpoints.review(request);
    const shown = (text: string): string => this.api.shown(text);
    return {
      ...review,
      approvers: review.approvers.map(shown),
      staleApprovers: review.staleApprovers.map(shown),
      changesRequestedBy: review.changesRequestedBy.map(shown),
      checks: distinctChecks(review.checks.map(({ name, state }) => ({ name: shown(name), state }))),
      ...(review.blockedBy && { blockedBy: shown(review.blockedBy) }),
    };
  }

  async merge(request: PullRequest, method: MergeMethod, permit?: () => Promise<void>): Promise<string | undefined> {
    // A server would merge any head for an empty one.
    if (!request.head) return 'its head is not known yet';
    const before = await this.endpoints.read(request.number);
    if (before.state !== 'open') return `it is ${before.state} already`;
    // The server holds a merge to the head, but not to the base.
    if (before.base !== request.base) return `its base is now ${this.api.shown(before.base)}`;
    const result = await this.endpoints.merge(request, method, permit).catch(outageOf);
    if (!(result instanceof TransientError)) return result && this.api.shown(result);
    const after = await this.endpoints.read(request.number);
    if (after.state === 'merged' && after.head === request.head) return undefined;
    throw result;
  }

  async close(number: number, comment: string): Promise<void> {
    if ((await this.endpoints.read(asNumber(number))).state !== 'open') return;
    const outage = await this.endpoints.close(number).catch(outageOf);
    if (outage && (await this.endpoints.read(number)).state === 'open') throw outage;
    // The comment comes last, so that no retry repeats it. The request is closed without it too.
    await this.endpoints.comment(number, comment).catch((error: unknown) => {
      if (!(error instanceof TidegateError)) throw error;
    });
  }

  async #completed(request: PullRequest): Promise<PullRequest> {
    const { endedBy, url, base, ...fields } = request;
    const rest = { ...fields, url: this.api.shown(url, MAX_NAME_LENGTH), base: this.api.shown(base, MAX_NAME_LENGTH) };
    const who = endedBy ?? (request.state === 'closed' ? await this.endpoints.closerOf?.(request.number) : undefined);
    return who ? { ...rest, endedBy: this.api.shown(who) } : rest;
  }
}

/** It comes from an activity's input, which anyone can write, and becomes part of a path. */
function asNumber(number: number): number {
  if (Number.isSafeInteger(number) && number > 0) return number;
  throw new TidegateError('that is not the number of a pull request; start a plan, and not its activities');
}

function outageOf(error: unknown): TransientError {
  if (error instanceof TransientError) return error;
  throw error;
}
