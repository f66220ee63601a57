import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFileIfRoom } from '../full-disk.js';

/**
 * A random id stored in the worker's home. A home with this id and no record of a command has not started it, which a
 * host name could not prove. Undefined when the home cannot be written: starting the command reports that.
 */
export function workerId(home: string): string | undefined {
  const file = join(home, 'launcher-id');
  try {
    if (!existsSync(file)) {
      mkdirSync(home, { recursive: true, mode: 0o700 });
      writeFileIfRoom(file, randomUUID(), 'wx');
    }
    return readFileSync(file, 'utf8') || undefined;
  } catch {
    return undefined;
  }
}
