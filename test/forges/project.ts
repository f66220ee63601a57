import type { BareRepository } from './bare-repository.js';
import type { Clone } from './clone.js';
import {
  type CheckState,
  type Files,
  type HostedRepository,
  MAINTAINER,
  OUTSIDER,
  type Protection,
} from './hosting.js';

export interface Request {
  number: number;
  state: 'open' | 'closed' | 'merged';
  title: string;
  body: string;
  branch: string;
  base: string;
  isFromFork?: boolean;
  endedBy?: string;
  /** Oldest first. `at` is the time, and serves as an id. */
  heads: { commit: string; at: number }[];
  reviews: { user: string; state: 'approved' | 'changes' | 'commented' | 'dismissed'; commit: string; at: number }[];
  comments: string[];
}

export const headOf = ({ heads }: Request) => heads.at(-1).commit;

/** What a stand-in knows of one repository, whatever its API. */
export class Project implements HostedRepository {
  url: string;
  api: string;
  token: string;
  maintainerToken: string;
  clone: Clone;
  protection?: Required<Protection>;
  /** Laid over the answer that describes the repository, in its API's own words. */
  settings: Record<string, unknown> = {};
  readonly checks: { commit: string; name: string; state: CheckState; at: number }[] = [];
  readonly dropped = new Set<string>();
  readonly #requests: Request[] = [];
  #clock = 0;

  constructor(
    readonly name: string,
    readonly bare: BareRepository,
    private readonly pushRefusal: string,
  ) {}

  /** The open ones have caught up with their branches. */
  all(): Request[] {
    for (const request of this.#requests.filter(({ state, isFromFork }) => state === 'open' && !isFromFork)) {
      const commit = this.bare.tipOf(request.branch);
      if (!commit) request.state = 'closed';
      else if (commit !== headOf(request)) request.heads.push({ commit, at: this.now() });
    }
    return this.#requests;
  }

  get(number: number | string): Request {
    return this.all()[Number(number) - 1];
  }

  /** Undefined if that branch has an open request already. */
  add(fields: Pick<Request, 'branch' | 'base' | 'title' | 'body' | 'isFromFork'>): Request | undefined {
    const isSame = (it: Request) => it.branch === fields.branch && it.base === fields.base && !it.isFromFork;
    if (!fields.isFromFork && this.all().some((it) => it.state === 'open' && isSame(it))) return undefined;
    const heads = [{ commit: this.bare.tipOf(fields.isFromFork ? fields.base : fields.branch), at: this.now() }];
    const number = this.#requests.length + 1;
    this.#requests.push({ ...fields, number, state: 'open', heads, reviews: [], comments: [] });
    return this.#requests.at(-1);
  }

  /** It never gives the same time twice. */
  now() {
    return (this.#clock = Math.max(Date.now(), this.#clock + 1));
  }

  /** Each reviewer's last word, comments aside. */
  verdicts({ reviews }: Request) {
    return [...new Map(reviews.filter(({ state }) => state !== 'commented').map((it) => [it.user, it])).values()];
  }

  latestChecks(commit: string) {
    return [...new Map(this.checks.filter((it) => it.commit === commit).map((it) => [it.name, it])).values()];
  }

  /** What a forge works out of a request. Approvals outlast a push, as they do by default. */
  async standing(request: Request) {
    const { approvals = 0, checks = [], upToDate } = this.protection ?? {};
    const { tree, behindBy } = await this.bare.compare(request.base, headOf(request));
    const verdicts = this.verdicts(request).filter(({ user }) => user !== OUTSIDER);
    const passed = this.latestChecks(headOf(request)).filter(({ state }) => state === 'passed');
    return {
      conflicts: !tree,
      isBehind: upToDate && behindBy > 0,
      lacksApproval: verdicts.filter(({ state }) => state === 'approved').length < approvals,
      hasChangesRequested: approvals > 0 && verdicts.some(({ state }) => state === 'changes'),
      lacksChecks: checks.some((name) => !passed.some((it) => it.name === name)),
    };
  }

  async mergeAs(user: string, request: Request, method = 'merge') {
    const commit = await this.bare.merge(request.base, headOf(request), { method, message: request.title, user });
    Object.assign(request, { state: 'merged', endedBy: user });
    return commit;
  }

  review(number: number, state: Request['reviews'][number]['state'], user = MAINTAINER) {
    const request = this.get(number);
    request.reviews.push({ user, state, commit: headOf(request), at: this.now() });
  }

  async protect({ approvals = 0, checks = [], upToDate = false }: Protection) {
    this.protection = { approvals, checks, upToDate };
    await this.bare.refusePushesToMain(this.pushRefusal);
  }

  async approve(number: number, as?: string) {
    this.review(number, 'approved', as);
  }

  async requestChanges(number: number) {
    this.review(number, 'changes');
  }

  async setCheck(number: number, name: string, state: CheckState) {
    this.checks.push({ commit: headOf(this.get(number)), name, state, at: this.now() });
  }

  pushTo(branch: string, files: Files) {
    return this.clone.pushTo(branch, files);
  }

  read(path: string) {
    return this.clone.read(path);
  }

  async merge(number: number) {
    const unmet = Object.entries(await this.standing(this.get(number))).filter(([, applies]) => applies);
    if (unmet.length > 0) throw new Error(`#${number} cannot be merged: ${unmet.map(([name]) => name)}`);
    await this.mergeAs(MAINTAINER, this.get(number));
  }

  async close(number: number) {
    Object.assign(this.get(number), { state: 'closed', endedBy: MAINTAINER });
  }

  async reopen(number: number) {
    Object.assign(this.get(number), { state: 'open', endedBy: undefined });
  }

  async openFromFork(branch: string) {
    this.add({ branch, base: 'main', title: 'From a fork', body: '', isFromFork: true });
  }

  async requests() {
    return this.all().map((request) => {
      const { number, state, title, body, branch, endedBy } = request;
      return {
        number,
        state,
        title,
        body,
        branch,
        head: headOf(request),
        merger: state === 'merged' ? endedBy : undefined,
      };
    });
  }

  async comments(number: number) {
    return this.get(number).comments;
  }

  dropNextAnswer(write: 'open' | 'merge') {
    this.dropped.add(write);
  }
}
