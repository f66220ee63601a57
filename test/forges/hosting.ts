import { afterAll, beforeAll } from '@jest/globals';
import type { ForgeKind } from '../../src/plan/model.js';

/** The account of `token`. It has write access, and is no administrator. */
export const BOT = 'bot';
/** The second person, who owns every repository. */
export const MAINTAINER = 'maintainer';
/** Someone who may only read. */
export const OUTSIDER = 'outsider';

export type Files = Record<string, string>;
export type CheckState = 'passed' | 'pending' | 'failed';

/** A forge on loopback. */
export interface Hosting {
  provider: ForgeKind;
  start(): Promise<void>;
  stop(): Promise<void>;
  /** With the files on `main`. */
  createRepository(name: string, files: Files): Promise<HostedRepository>;
}

export interface Protection {
  approvals?: number;
  /** GitLab names none: with any, it requires a pipeline that has passed. */
  checks?: string[];
  /** On GitHub it holds only beside a required check. */
  upToDate?: boolean;
}

export interface ListedRequest {
  number: number;
  state: 'open' | 'closed' | 'merged';
  title: string;
  body: string;
  branch: string;
  head: string;
  merger?: string;
}

/** A repository, as its maintainer works with it. */
export interface HostedRepository {
  /** For git, with BOT as the user name and `token` as the password. */
  url: string;
  api: string;
  token: string;
  /** That of an administrator. */
  maintainerToken: string;
  /** Then only the maintainer may push to `main`. */
  protect(protection: Protection): Promise<void>;
  approve(number: number, as?: typeof OUTSIDER): Promise<void>;
  requestChanges(number: number): Promise<void>;
  /** On the request's head. */
  setCheck(number: number, name: string, state: CheckState): Promise<void>;
  /** Adds a commit, and returns it. A new branch starts at `main`. */
  pushTo(branch: string, files: Files): Promise<string>;
  /** A file on `main`. */
  read(path: string): Promise<string>;
  /** It needs what the protection requires. */
  merge(number: number): Promise<void>;
  close(number: number): Promise<void>;
  reopen(number: number): Promise<void>;
  /** The outsider's request into `main`, from that branch of a fork. */
  openFromFork(branch: string): Promise<void>;
  /** Oldest first. */
  requests(): Promise<ListedRequest[]>;
  comments(number: number): Promise<string[]>;
  /** Cuts the connection once that write has taken effect. Only the stand-ins can. */
  dropNextAnswer?(write: 'open' | 'merge'): void;
}

/** A forge that is up for all the tests of a file. */
export function useHosting<T extends Hosting>(hosting: T): T {
  beforeAll(() => hosting.start(), 600_000);
  afterAll(() => hosting.stop());
  return hosting;
}
