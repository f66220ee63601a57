import * as z from 'zod';
import type { Check } from '../../plan/model.js';
import { secretsOf } from '../http/access.js';
import { oneLine, Redactor } from '../redaction.js';
import { jsonOrText, MAX_ANSWER_BYTES, statusFault, type WebContext } from './web.js';

const MAX_GET_QUERY_LENGTH = 1500;
const MAX_NAMED = 3;

const refusalSchema = z.object({ status: z.literal('error'), error: z.string() });
const answerSchema = z.object({
  status: z.literal('success'),
  data: z.object({ resultType: z.string(), result: z.array(z.unknown()) }),
  warnings: z.array(z.string()).nullish(),
  isPartial: z.boolean().optional(),
});
const seriesSchema = z.object({ metric: z.record(z.string(), z.string()) });

/** What is wrong, or undefined: only a complete and empty result passes. */
export async function prometheusFault(
  check: Extract<Check, { kind: 'prometheus' }>,
  context: WebContext,
): Promise<string | undefined> {
  const { http, access, signal } = context;
  const { query, timeoutMs } = check;
  const url = new URL(check.url);
  url.pathname = url.pathname.replace(/(\/api\/v1(\/query)?)?\/*$/, '/api/v1/query');
  const form = query.length > MAX_GET_QUERY_LENGTH ? new URLSearchParams({ query }) : undefined;
  if (!form) url.searchParams.set('query', query);
  const { status, body } = await http.send({
    url,
    form,
    access,
    timeoutMs,
    maxBytes: MAX_ANSWER_BYTES,
    staysOnHost: true,
    signal,
  });

  const redactor = new Redactor(secretsOf(access));
  const shown = (text: string): string => oneLine(redactor.redact(text), 160);
  const document = jsonOrText(body);
  const refusal = refusalSchema.safeParse(document).data;
  if (refusal && (status === 400 || status === 422)) return `the query is refused: ${shown(refusal.error)}`;
  if (status !== 200) return statusFault(status);
  const answer = answerSchema.safeParse(document).data;
  if (!answer) return 'it does not answer as Prometheus does; check the URL';
  return resultFault(answer, shown);
}

function resultFault(answer: z.output<typeof answerSchema>, shown: (text: string) => string): string | undefined {
  const { resultType, result } = answer.data;
  if (resultType !== 'vector' && resultType !== 'matrix') {
    return `the query gives a ${shown(resultType)}, which is never empty; write one that returns what is wrong, such as up == 0`;
  }
  // Values and counts are left out, since they would differ on every look.
  const names = [...new Set(result.map(nameOf))].sort();
  if (names.length > 0) {
    return `it returns ${names.slice(0, MAX_NAMED).map(shown).join(', ')}${names.length > MAX_NAMED ? ' and more' : ''}`;
  }
  // Thanos and others answer with a warning, and without the series, when a store is down.
  const warning = answer.warnings?.find((text) => !text.startsWith('PromQL info'));
  if (warning === undefined && !answer.isPartial) return undefined;
  return `its empty result may be incomplete: ${shown(warning ?? 'it is marked as partial')}`;
}

function nameOf(series: unknown): string {
  const { __name__: metric = '', alertname, alertstate, ...labels } = seriesSchema.safeParse(series).data?.metric ?? {};
  const pairs = Object.entries(labels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
  const name =
    `${alertname ?? metric}${pairs.length > 0 ? `{${pairs.sort().join(',')}}` : ''}` || 'a series without labels';
  return alertstate === 'pending' ? `${name} (pending)` : name;
}
