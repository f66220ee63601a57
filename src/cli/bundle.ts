import { createRequire } from 'node:module';
import type * as Fs from 'node:fs';
import { dirname } from 'node:path';
import type * as V8 from 'node:v8';
import { Script } from 'node:vm';
import { builtFile } from '../built-file.js';

// Node takes longer to load the CLI's hundreds of modules than the quick commands take to run. So the build also joins
// what they need into scripts (scripts/bundle-cli.js).

// An `import` would also load the streams and promises that node:fs loads lazily.
const require = createRequire(import.meta.url);
const { existsSync, readFileSync } = require('node:fs') as typeof Fs;

/** A multiple of eight, so that V8 need not copy what follows it. */
const HEADER_BYTES = 128;

export const BUNDLED_COMMANDS = {
  offline: ['help', 'validate', 'windows'],
  client: ['start', 'apply', 'status', 'history', 'suspend', 'resume', 'approve', 'override', 'retry', 'skip', 'abort'],
};

/** Those that may parse a large plan or history, and so gain from optimized code. */
const READ_MUCH = ['start', 'apply', 'history'];

export function commandIn(args: string[]): string {
  const isCommand = (word: string, n: number): boolean =>
    !/^-/.test(word) && !/^(-o|--output)$/.test(args[n - 1] ?? '');
  return args.find(isCommand) ?? 'help';
}

/** Undefined for a command that runs from the modules. */
export function bundleFor(args: string[]): string | undefined {
  const command = commandIn(args);
  return Object.entries(BUNDLED_COMMANDS).find(([, commands]) => commands.includes(command))?.[0];
}

export function fileOf(bundle: string): string {
  return builtFile(`cli/bundles/${bundle}.cjs`);
}

export function codeCacheFileOf(bundle: string): string {
  return builtFile(`cli/bundles/${bundle}.cache`);
}

export function compile(bundle: string, code: string, cachedData?: Buffer): Script {
  const wrapped = `(function (module, require, __dirname) {${code}\n})`;
  return new Script(wrapped, { filename: fileOf(bundle), cachedData });
}

/**
 * What a code cache begins with. A bundle's first line is its digest, since V8 itself compares only the length of a
 * script with that of the one which it has cached.
 */
export function codeCacheHeaderOf(code: string): Buffer {
  const line = `${code.slice(0, code.indexOf('\n'))} ${process.version} ${process.platform} ${process.arch}`;
  return Buffer.from(line.padEnd(HEADER_BYTES));
}

/** Like `require`, but with the bytecode that the build has kept, if it is of this bundle and this Node. */
export function loadBundle(bundle: string, command: string): unknown {
  const file = fileOf(bundle);
  const code = readFileSync(file, 'latin1');
  const cache = existsSync(codeCacheFileOf(bundle)) ? readFileSync(codeCacheFileOf(bundle)) : undefined;
  const isCurrent = cache?.subarray(0, HEADER_BYTES).equals(codeCacheHeaderOf(code));
  const script = compile(bundle, code, isCurrent ? cache?.subarray(HEADER_BYTES) : undefined);
  // A flag that is set any earlier makes V8 refuse the cache.
  if (bundle === 'client' && !READ_MUCH.includes(command)) tuneForShortLife();
  const module = { exports: {} };
  (script.runInThisContext() as (...args: unknown[]) => void)(module, createRequire(file), dirname(file));
  return module.exports;
}

/** The process ends before optimized code would pay, and nearly all that it allocates stays until then. */
function tuneForShortLife(): void {
  // V8 complains on stderr of a flag that it no longer has.
  if (parseInt(process.versions.node) > 22) return;
  const { setFlagsFromString } = require('node:v8') as typeof V8;
  setFlagsFromString('--no-opt');
  setFlagsFromString('--semi-space-growth-factor=16');
}
