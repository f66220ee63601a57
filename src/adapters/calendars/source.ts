import { readFile, stat } from 'node:fs/promises';
import { formatSize, LIMITS } from '../../plan/limits.js';
import type { Calendar } from '../../plan/model.js';
import { CALENDAR_VARIABLE, isCalendarFile, parseFeed, shownSource } from '../../protocol/calendars.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import type { HttpClient } from '../http/client.js';
import { describeStatus } from '../http/failures.js';
import { PolicyRefusal } from '../policy.js';

/** With its retries. The gate is judged in a local activity, during which its plan answers nothing. */
const TIMEOUT_MS = 10_000;
const FILE_CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file; put it at that path, or correct calendar',
  EACCES: 'permission is denied; make the file readable',
};

/** A calendar's bytes. No error holds the path or query of a feed, or of an address that it redirects to. */
export async function readSource(
  source: Calendar['source'],
  http: HttpClient,
  env: NodeJS.ProcessEnv,
): Promise<Buffer> {
  try {
    return await (isCalendarFile(source) ? readLocal(source) : download(feedOf(source, env), http));
  } catch (error) {
    if (error instanceof PolicyRefusal) throw error;
    const cause = FILE_CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new TidegateError(
      cause
        .replace(/https?:\/\/\S+?(?=:?(\s|$))/g, shownSource)
        .replace('as ca.crt in its credentials', 'in NODE_EXTRA_CA_CERTS'),
    );
  }
}

function feedOf(source: Calendar['source'], env: NodeJS.ProcessEnv): URL {
  if (typeof source === 'string') return new URL(source);
  // An activity's input need not have passed the plan's schema.
  const address = CALENDAR_VARIABLE.test(source.env) ? env[source.env]?.trim() : undefined;
  if (!address) throw new TidegateError("the variable is not set here; set it to the feed's URL");
  const url = parseFeed(address);
  if (url) return url;
  throw new TidegateError("the variable holds no https, http or webcal address; set it to the feed's URL");
}

async function download(url: URL, http: HttpClient): Promise<Buffer> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const headers = { accept: 'text/calendar, */*;q=0.5', 'accept-encoding': 'gzip' };
  const { status, body } = await http
    .sendWithRetry({ url, headers, timeoutMs: TIMEOUT_MS, maxBytes: LIMITS.calendarBytes, signal })
    .catch((error: unknown) => {
      if (!signal.aborted) throw error;
      throw new TidegateError('it does not answer in time; check the address, the network and any proxy');
    });
  if (status === 200) return body;
  throw new TidegateError(`it answers ${describeStatus(status)}; check the address, and that the calendar is shared`);
}

/** A pipe or a device could be read for ever. */
async function readLocal(path: string): Promise<Buffer> {
  const file = await stat(path);
  if (file.isFile() && file.size <= LIMITS.calendarBytes) return readFile(path);
  throw new TidegateError(`it is not a file of at most ${formatSize(LIMITS.calendarBytes)}; correct calendar`);
}
