import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Names a worker's home, and is lost with it. So a home that has this id and no record of a command has not started
 * it, which a host name could not promise. Undefined when the home cannot be written: starting the command says why.
 */
export function workerId(home: string): string | undefined {
  const file = join(home, 'launcher-id');
  try {
    if (!existsSync(file)) {
      mkdirSync(home, { recursive: true, mode: 0o700 });
      writeFileSync(file, randomUUID(), { flag: 'wx' });
    }
    return readFileSync(file, 'utf8') || undefined;
  } catch {
    return undefined;
  }
}
