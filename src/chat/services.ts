import type { Desk } from './desk.js';
import type { Door } from './door.js';
import type { LateReplies } from './late-replies.js';

/** What every endpoint works with. */
export interface Services {
  desk: Desk;
  door: Door;
  late: LateReplies;
  log: (line: string) => void;
}
