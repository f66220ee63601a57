import type { Desk } from './command-handler.js';
import type { Door } from './request-guard.js';
import type { LateReplies } from './deferred-responses.js';

/** What every endpoint works with. */
export interface Services {
  desk: Desk;
  door: Door;
  late: LateReplies;
  log: (line: string) => void;
}
