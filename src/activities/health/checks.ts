import { createHash, randomUUID } from 'node:crypto';
import { prometheusFault } from '../../adapters/checks/prometheus.js';
import { resourceFault } from '../../adapters/checks/resource.js';
import { SingleFlight } from '../../adapters/checks/single-flight.js';
import { httpFault } from '../../adapters/checks/web.js';
import { type Access, accessFromSecret, secretsOf, shownUrl } from '../../adapters/http/access.js';
import { HttpClient } from '../../adapters/http/client.js';
import { PolicyRefusal } from '../../adapters/policy.js';
import { environmentForPrograms, secretsIn } from '../../adapters/process/environment.js';
import { runOnce } from '../../adapters/process/run-once.js';
import { forgetProcess } from '../../adapters/process/state.js';
import { oneLine, Redactor } from '../../adapters/redaction.js';
import type { Check, ObjectRef } from '../../plan/model.js';
import { checkUses, secretUses } from '../../plan/policy/uses.js';
import { formatDuration } from '../../protocol/duration.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { RunRef } from '../../protocol/units.js';
import { resultOf } from '../commands.js';
import type { Dependencies } from '../dependencies.js';

const MAX_MESSAGE_LENGTH = 600;
const MAX_TIMER_MS = 2 ** 31 - 1;
const NUMBERS_HOLD_MS = 5 * 60_000;
const COMMAND_GRACE_MS = 2000;

/** The run that asks, and what its step hides in the output of a command. */
type CheckOwner = RunRef & { secrets?: () => Promise<string[]> };

const checkers = new WeakMap<Dependencies, Checker>();

/** Tries every check once, side by side. Whatever is not a clear pass is an obstacle; only `signal` or a policy makes it throw. */
export async function failingChecks(
  deps: Dependencies,
  ref: CheckOwner,
  checks: readonly Check[],
  signal?: AbortSignal,
): Promise<Obstacle[]> {
  const checker = checkers.get(deps) ?? new Checker(deps);
  checkers.set(deps, checker);
  const distinct = new Map(checks.map((check) => [keyOf(check), check]));
  const obstacles = await Promise.all(
    [...distinct].map(async ([key, check]): Promise<Obstacle[]> => {
      const fault = await checker.faultOf(ref, check, signal);
      if (fault === undefined) return [];
      return [
        {
          kind: 'health',
          key,
          message: oneLine(`${check.kind} check ${subjectOf(check)}: ${fault}`, MAX_MESSAGE_LENGTH),
        },
      ];
    }),
  );
  return obstacles.flat();
}

class Checker {
  readonly #http: HttpClient;
  readonly #tries = new SingleFlight<string | undefined>();
  readonly #reported = new Map<string, { fault: string; at: number }>();

  constructor(private readonly deps: Dependencies) {
    this.#http = HttpClient.boundBy(deps, 'urls.checks');
  }

  faultOf(ref: CheckOwner, check: Check, signal?: AbortSignal): Promise<string | undefined> {
    const id = JSON.stringify([ref.plan, ref.context, ref.cluster, check]);
    return this.#tries.join(id, (wanted) => this.#judge(ref, check, wanted, id).catch(faultIn), signal);
  }

  async #judge(ref: CheckOwner, check: Check, signal: AbortSignal, id: string): Promise<string | undefined> {
    this.deps.policy.require(...checkUses(check));
    if (check.kind === 'command') {
      return this.#steadied(id, await commandFault(this.deps, check, (await ref.secrets?.()) ?? [], signal));
    }
    if (check.kind === 'resource') {
      return withinTimeLimit(
        check,
        this.deps.clusters.forRun(ref).then((cluster) => resourceFault(check, cluster, signal)),
      );
    }
    const { credentials } = check;
    const access = credentials ? await withinTimeLimit(check, accessOf(this.deps, ref, credentials)) : {};
    const context = { http: this.#http, access, signal };
    const fault = await (check.kind === 'http' ? httpFault(check, context) : prometheusFault(check, context));
    return fault && new Redactor(secretsOf(access)).redact(fault);
  }

  /**
   * A failure message with its numbers held steady. Output may hold a clock or counter, and each change is a history
   * event.
   */
  #steadied(id: string, fault: string | undefined): string | undefined {
    for (const [other, { at }] of this.#reported) if (Date.now() - at > NUMBERS_HOLD_MS) this.#reported.delete(other);
    const earlier = this.#reported.get(id)?.fault;
    if (earlier && fault && withoutNumbers(earlier) === withoutNumbers(fault)) return earlier;
    if (fault) this.#reported.set(id, { fault, at: Date.now() });
    else this.#reported.delete(id);
    return fault;
  }
}

/** Waiting would not help a check that the policy refuses. */
function faultIn(error: unknown): string {
  if (error instanceof PolicyRefusal) throw error;
  return messageOf(error);
}

async function commandFault(
  deps: Dependencies,
  { argv, timeoutMs }: Extract<Check, { kind: 'command' }>,
  secrets: string[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const key = { home: deps.home, key: `check/${randomUUID()}` };
  const env = environmentForPrograms(deps.env);
  const end = await runOnce({
    ...key,
    argv,
    env,
    timeoutMs,
    graceMs: COMMAND_GRACE_MS,
    secrets: [...secrets, ...secretsIn(deps.env)],
    signal,
  });
  await forgetProcess(key);
  const { outcome, summary, log } = resultOf(end, timeoutMs);
  if (outcome === 'succeeded') return undefined;
  const lastLine = log === summary ? '' : oneLine(log.split('\n').at(-1) ?? '');
  return `it ${summary}${lastLine && `: ${lastLine}`}`;
}

export async function accessOf(deps: Dependencies, ref: RunRef, credentials: ObjectRef): Promise<Access> {
  deps.policy.require(...secretUses(credentials));
  const subject = `its Secret ${credentials.namespace}/${credentials.name}`;
  const data = await (await deps.clusters.forRun(ref)).readSecret(credentials);
  if (!data) throw new TidegateError(`${subject} does not exist; create it`);
  const access = accessFromSecret(data);
  if (Object.values(access).some(Boolean)) return access;
  throw new TidegateError(`${subject} holds no credentials; give it token, or username and password, or ca.crt`);
}

async function withinTimeLimit<T>({ timeoutMs }: Check, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    const problem = new TidegateError(`the Kubernetes API did not answer within ${formatDuration(timeoutMs)}`);
    timer = setTimeout(reject, Math.min(timeoutMs, MAX_TIMER_MS), problem);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

function withoutNumbers(text: string): string {
  return text.replace(/(?<!code \d*)\d+/g, '0');
}

function keyOf(check: Check): string {
  const meaning = JSON.stringify({ ...check, timeoutMs: undefined, credentials: undefined });
  return `health:check/${check.kind}/${createHash('sha256').update(meaning).digest('hex').slice(0, 12)}`;
}

function subjectOf(check: Check): string {
  if (check.kind === 'prometheus') return `\`${oneLine(check.query, 120)}\``;
  if (check.kind === 'http') return URL.canParse(check.url) ? shownUrl(new URL(check.url)) : 'with a bad URL';
  if (check.kind === 'command') return `\`${oneLine(check.argv.join(' '), 80)}\``;
  const { kind, namespace, name, selector } = check.resource;
  if (name) return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  return [kind, namespace && `in ${namespace}`, selector && `with ${selector}`].filter(Boolean).join(' ');
}
