import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Plan } from '../plan/model.js';
import { refusalOf } from '../plan/policy/entries.js';
import { loadPolicyFile } from '../plan/policy/file.js';
import { allows } from '../plan/policy/judge.js';
import type { PolicyFile, Use } from '../plan/policy/model.js';
import { planUses, stepUses } from '../plan/policy/uses.js';
import { TidegateError, UsageError } from '../protocol/errors.js';
import { few } from '../protocol/text.js';
import { oneLine } from './redaction.js';

/** What may fill a placeholder: nothing that a shell, a path or a parser of options reads as more than a word. */
const WORD = /^(\w[\w.+~:-]*)?$/;
/** A group's step is `group/item/step`, and a pool of mixed versions is at `v1.33.1 on 2, v1.32.4 on 3`. */
const WIDER: Record<string, RegExp | undefined> = {
  TIDEGATE_STEP: /^\w[\w.+-]*(\/[\w.+*-]+\/\w[\w.+-]*)?$/,
  TIDEGATE_FROM: /^(\w[\w.+~:-]*( on \d+(, v?\d[\w.+-]* on \d+)+(, others)?)?)?$/,
};

/** What a policy does not allow. It is never retried, nor taken for a fault of the thing that was asked. */
export class PolicyRefusal extends TidegateError {}

export interface PolicySettings {
  /** Without it, everything but commands is allowed. */
  file?: PolicyFile;
  /** The only commands that may run, as their plans write them. Default: those of the file, or without one any. */
  commands?: readonly (readonly string[])[];
}

/** What one worker will do. Whatever acts for a plan asks it first. */
export class Policy {
  readonly file?: PolicyFile;
  readonly #commands?: Set<string>;

  constructor({ file, commands }: PolicySettings = {}) {
    this.file = file;
    this.#commands = commands && new Set(commands.map((argv) => JSON.stringify(argv)));
  }

  /** Why each use that is not allowed is not, once each. */
  refusals(uses: readonly Use[]): string[] {
    return [...new Set(uses.flatMap((use) => this.#refusal(use) ?? []))];
  }

  /** What its file refuses in a plan, each at the first step that asks for it. `env` is the worker's. */
  planRefusals(plan: Plan, env: NodeJS.ProcessEnv): { step?: string; message: string }[] {
    if (!this.file) return [];
    const found = new Map<string, string | undefined>(this.refusals(planUses(plan, env)).map((it) => [it, undefined]));
    for (const step of plan.steps)
      for (const message of this.refusals(stepUses(step, env))) if (!found.has(message)) found.set(message, step.name);
    return [...found].map(([message, step]) => ({ step, message }));
  }

  require(...uses: Use[]): void {
    const refusals = this.refusals(uses);
    if (refusals.length > 0) throw new (this.file ? PolicyRefusal : TidegateError)(few(refusals, '\n'));
  }

  /** Commands and Jobs are judged as they are written, so what is filled into them must not change their meaning. */
  requireWords(variables: Record<string, string | undefined>): void {
    if (!this.file) return;
    for (const [name, value = ''] of Object.entries(variables)) {
      if ((WIDER[name] ?? WORD).test(value)) continue;
      throw new PolicyRefusal(
        `under the policy ${this.file.name}, ${name} must be one word of letters, digits and "_.+~:-", ` +
          `but it is ${oneLine(JSON.stringify(value), 80)}; correct the plan`,
      );
    }
  }

  #refusal(use: Use): string | undefined {
    if (use.key === 'commands' && this.#commands && !this.#commands.has(JSON.stringify(use.value))) {
      const program = oneLine(use.value[0] ?? '');
      return `this worker may not run the command ${program}; start it with \`tidegate worker --allow-commands\`, or list the command in its --policy`;
    }
    return !this.file || allows(this.file.rules, use, realPath) ? undefined : refusalOf(this.file, use);
  }
}

/** For what a person runs by hand, and for a worker with `--allow-commands` and no policy. */
export const UNRESTRICTED = new Policy();

/** With no path here or in TIDEGATE_POLICY, a policy that has no file. Throws UsageError for a bad file. */
export async function loadPolicy(
  path = process.env.TIDEGATE_POLICY || undefined,
  commands?: PolicySettings['commands'],
): Promise<Policy> {
  if (path === '') throw new UsageError('--policy is empty. Give it the path of a policy, or remove it.');
  if (path === '-') throw new UsageError('--policy cannot be standard input. Give it the path of a file.');
  return new Policy({ file: path === undefined ? undefined : await loadPolicyFile(path), commands });
}

function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}
