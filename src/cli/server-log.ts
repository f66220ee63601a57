import { visible } from '../protocol/text.js';
import { toJson, wantsJson } from './output.js';

/** Writes a line of a server's log. */
export function log(message: string): void {
  const time = new Date().toISOString();
  process.stdout.write(`${wantsJson() ? toJson({ time, message }) : `${time} ${visible(message)}`}\n`);
}
