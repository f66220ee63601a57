import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** Where Tidegate keeps what must outlive a process: the embedded database, subprocess records, the sandbox. */
export function tidegateHome(env: NodeJS.ProcessEnv = process.env): string {
  if (env.TIDEGATE_HOME) return resolve(env.TIDEGATE_HOME);
  return join(env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'tidegate');
}
