import type { CommandHandler } from './command-handler.js';
import type { RequestGuard } from './request-guard.js';
import type { DeferredResponses } from './deferred-responses.js';

/** What every endpoint works with. */
export interface Services {
  handler: CommandHandler;
  guard: RequestGuard;
  late: DeferredResponses;
  log: (line: string) => void;
}
