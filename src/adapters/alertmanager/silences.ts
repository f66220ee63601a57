import { z } from 'zod';
import type { Matcher } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';
import { jsonOrText, MAX_ANSWER_BYTES, statusFault } from '../checks/web.js';
import { type Access, secretsOf } from '../http/access.js';
import type { HttpClient, HttpRequest } from '../http/client.js';
import { oneLine, Redactor } from '../redaction.js';

const AUTHOR = 'tidegate';
const REQUEST_TIMEOUT_MS = 4000;

const listed = z.array(
  z.object({
    id: z.string(),
    createdBy: z.string(),
    comment: z.string(),
    startsAt: z.string(),
    status: z.object({ state: z.string() }),
  }),
);

type Stored = z.infer<typeof listed>[number];

/** One silence of ours in Alertmanager's API v2. It is found by its comment, so that any worker can take it up. */
export class AlertmanagerSilence {
  constructor(
    private readonly http: HttpClient,
    private readonly server: { url: string; access: Access },
    private readonly content: { matchers: Matcher[]; comment: string },
  ) {}

  /** The copies of it that have not expired. */
  async find(): Promise<Stored[]> {
    const url = this.urlOf('silences');
    for (const { name, value, isEqual, isRegex } of this.content.matchers) {
      if (isEqual && !isRegex && /^[-\w.]+$/.test(value)) url.searchParams.append('filter', `${name}="${value}"`);
    }
    const { data } = listed.safeParse(await this.send({ url }));
    if (!data) throw new TidegateError("its answer is no list of silences; check that the URL is Alertmanager's");
    const { comment } = this.content;
    return data.filter((it) => it.createdBy === AUTHOR && it.comment === comment && it.status.state !== 'expired');
  }

  /** Creates it or, given a stored one, extends that. Alertmanager keeps the id only if the start stays the same. */
  async holdFor(ms: number, stored?: Stored): Promise<void> {
    const now = Date.now();
    const times = {
      startsAt: stored?.startsAt ?? new Date(now).toISOString(),
      endsAt: new Date(now + ms).toISOString(),
    };
    const json = JSON.stringify({ id: stored?.id, createdBy: AUTHOR, ...this.content, ...times });
    await this.send({ url: this.urlOf('silences'), json });
  }

  async expire(): Promise<void> {
    for (const { id } of await this.find())
      await this.send({ url: this.urlOf(`silence/${encodeURIComponent(id)}`), method: 'DELETE' });
  }

  private urlOf(path: string): URL {
    const url = new URL(this.server.url);
    url.pathname = `${url.pathname.replace(/\/$/, '')}/api/v2/${path}`;
    return url;
  }

  private async send(request: Pick<HttpRequest, 'url' | 'json' | 'method'>): Promise<unknown> {
    const { access } = this.server;
    const limits = { timeoutMs: REQUEST_TIMEOUT_MS, maxBytes: MAX_ANSWER_BYTES, stopsAtRedirect: true };
    const { status, body } = await this.http.send({ ...request, ...limits, access });
    const answer = jsonOrText(body);
    if (status < 300) return answer;
    const said = status === 400 && typeof answer === 'string' && new Redactor(secretsOf(access)).redact(answer);
    throw new TidegateError(`${statusFault(status)}${said ? `: ${oneLine(said)}` : ''}`);
  }
}
