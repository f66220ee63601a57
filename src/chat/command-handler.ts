import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { ControlRequest } from '../client/grammar.js';
import type { Outcome } from '../client/plan-workflows.js';
import type { Tidegate } from '../client/tidegate.js';
import { describeControl } from '../client/wording.js';
import type { LoadedPlan } from '../plan/file.js';
import type { ChatMessage, Press } from '../protocol/chat-message.js';
import { messageOf, TidegateError, UsageError } from '../protocol/errors.js';
import type { Change, ChatConfig } from '../protocol/grants.js';
import { targetLines } from '../protocol/status-view.js';
import { sha256 } from '../signing.js';
import { RateLimiter, ttlCache } from './limits.js';
import { type Command, readLine } from './parse-command.js';
import { covers, grantsOf, type Principal } from './principals.js';
import { helpReply, historyReply, overviewReply, statusReply } from './replies.js';

export interface CommandHandlerOptions extends ChatConfig {
  tidegate: Tidegate;
  taskQueue?: string;
  loadPlan: (path: string) => Promise<LoadedPlan>;
  log: (line: string) => void;
}

/** An authenticated request, from whichever service. */
export interface ChatCommand {
  principal: Principal;
  /** The same when the service delivers this request again, and for no other. */
  delivery: string;
  what: { text: string; occasion?: string } | Press;
}

export interface Reply extends ChatMessage {
  outcome: Outcome | 'answered' | 'bad-input' | 'forbidden' | 'failed';
  /** The client's own answer, for programs. */
  result?: unknown;
}

export const TOO_MANY = 'Too many requests. Wait a moment, and send it again.';

class Forbidden extends TidegateError {}

/** A change is shown to the channel, and everything else only to its sender. */
export function audienceOf({ outcome }: Reply): 'in_channel' | 'ephemeral' {
  return outcome === 'accepted' || outcome === 'queued' ? 'in_channel' : 'ephemeral';
}

/** Parses, authorises and executes chat commands. */
export class CommandHandler {
  private readonly rateLimiter = new RateLimiter();
  private readonly changes = ttlCache<Promise<Reply>>();

  constructor(private readonly options: CommandHandlerOptions) {}

  /** The rate limit, which is for each principal, so that nobody's flood shuts out another. */
  admits({ id }: Principal): boolean {
    return this.rateLimiter.take(id);
  }

  /** Never rejects. */
  async answer(request: ChatCommand): Promise<Reply> {
    const { principal, what } = request;
    try {
      const command = commandOf(what);
      const reply = await this.execute(command, request);
      this.options.log(`${principal.author}: ${command.verb}: ${reply.outcome}`);
      return reply;
    } catch (error) {
      const outcome = error instanceof Forbidden ? 'forbidden' : error instanceof UsageError ? 'bad-input' : 'failed';
      this.options.log(`${principal.author}: ${outcome}: ${messageOf(error)}`);
      const text =
        error instanceof TidegateError ? error.message : 'Something went wrong. The log of tidegate chatops says what.';
      return { outcome, lines: text.split('\n') };
    }
  }

  private async execute(command: Command, request: ChatCommand): Promise<Reply> {
    const { tidegate } = this.options;
    if ('payload' in command)
      return this.once(request, (requestId) => this.control(command, request.principal, requestId));
    const { verb, argument } = command;
    const name = argument?.toLowerCase();
    if (verb === 'start')
      return this.once(request, (requestId) => this.start(name ?? '', request.principal, requestId));
    if (verb === 'help') return answered(undefined, () => helpReply(name));
    if (name === undefined) return answered(await tidegate.list(), overviewReply);
    if (verb === 'history') return answered(await tidegate.history(name), historyReply);
    return answered(await tidegate.status(name), (status) => statusReply(status, Date.now()));
  }

  /**
   * Runs a change once for each delivery. After a restart this cache is empty, and the plan drops the repeat by its id.
   */
  private once({ principal, delivery }: ChatCommand, change: (requestId: string) => Promise<Reply>): Promise<Reply> {
    const requestId = `chat-${sha256(`${principal.id} ${delivery}`).slice(0, 32)}`;
    const earlier = this.changes.get(requestId);
    if (earlier) return earlier;
    const reply = change(requestId);
    this.changes.set(requestId, reply);
    reply.catch(() => this.changes.delete(requestId));
    return reply;
  }

  private async control(request: ControlRequest, principal: Principal, requestId: string): Promise<Reply> {
    this.authorise(principal, request.verb, request.plan);
    const payload = { ...request.payload, by: principal.author, requestId };
    const result = await this.options.tidegate.send({ ...request, payload });
    const said = `By ${principal.author}${payload.message ? `: ${payload.message}` : ''}`;
    const lines = [...describeControl(request, result), ...(result.outcome === 'rejected' ? [] : [said])];
    return { outcome: result.outcome, lines, result };
  }

  private async start(name: string, principal: Principal, requestId: string): Promise<Reply> {
    const { tidegate, taskQueue, loadPlan, grants } = this.options;
    if (grantsOf(grants, principal, 'start').length === 0) throw forbidden(principal, 'start', name);
    const { document, plan } = await loadPlan(await this.planFile(name));
    this.authorise(principal, 'start', plan.name);
    const result = await tidegate.start(document, { by: principal.author, defaultTaskQueue: taskQueue, requestId });
    const { outcome, message } = result;
    const lines = [`${plan.name}: ${outcome === 'started' ? '' : `running already; edit ${outcome}: `}${message}.`];
    lines.push(...targetLines({ taskQueue: await tidegate.taskQueueOf(plan.name) }), `By ${principal.author}`);
    return { outcome: outcome === 'started' ? 'accepted' : outcome, lines, result };
  }

  /** The name is looked up in the folder's listing, and never becomes part of a path. */
  private async planFile(name: string): Promise<string> {
    const { plansFolder } = this.options;
    if (plansFolder === undefined)
      throw new UsageError('No plans can be started from chat. Set plansFolder in the file of --config.');
    const files = (await readdir(plansFolder)).filter((file) => /^[^.].*\.(ya?ml|json)$/i.test(file)).sort();
    const stemOf = (file: string): string => file.toLowerCase().replace(/\.\w+$/, '');
    const file = files.find((one) => one.toLowerCase() === name || stemOf(one) === name);
    if (file !== undefined) return join(plansFolder, file);
    throw new UsageError(`The folder has no plan ${name}. It has: ${files.map(stemOf).join(', ') || 'none'}.`);
  }

  private authorise(principal: Principal, verb: Change, plan: string | undefined): void {
    if (!grantsOf(this.options.grants, principal, verb).some((grant) => covers(grant, plan)))
      throw forbidden(principal, verb, plan);
  }
}

function commandOf(what: ChatCommand['what']): Command {
  const { occasion: waitId } = what;
  if ('verb' in what) return { verb: what.verb, plan: what.plan, payload: { occasion: waitId } };
  const command = readLine(what.text);
  return 'payload' in command ? { ...command, payload: { ...command.payload, occasion: waitId } } : command;
}

function answered<T>(result: T, describe: (result: T) => ChatMessage): Reply {
  return { ...describe(result), outcome: 'answered', result };
}

function forbidden({ id }: Principal, verb: Change, plan: string | undefined): Forbidden {
  return new Forbidden(
    `You are not allowed to ${verb} ${plan ?? 'all plans'}, so nothing was done. Ask to have ${id} added to TIDEGATE_CHAT_OPERATORS, or to a grant.`,
  );
}
