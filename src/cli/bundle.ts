import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { builtFile } from '../built-file.js';

// Node takes longer to load the CLI's hundreds of modules than the quick commands take to run. So the build also joins
// what they need into scripts, and keeps V8's compiled code for each (scripts/bundle-cli.js).

type Wrapper<T> = (module: { exports?: T }, require: NodeJS.Require, builtFileUrl: string) => void;

export const BUNDLED_COMMANDS = {
  offline: ['help', 'validate', 'windows'],
  client: ['start', 'status', 'history', 'suspend', 'resume', 'approve', 'override', 'retry', 'skip', 'abort'],
};

/** Undefined for a command that runs from the modules. */
export function bundleFor(args: string[]): string | undefined {
  const isCommand = (word: string, n: number): boolean =>
    !/^-/.test(word) && !/^(-o|--output)$/.test(args[n - 1] ?? '');
  const command = args.find(isCommand) ?? 'help';
  return Object.entries(BUNDLED_COMMANDS).find(([, commands]) => commands.includes(command))?.[0];
}

export function filesOf(bundle: string): { script: string; compiled: string } {
  return { script: builtFile(`cli/bundles/${bundle}.js`), compiled: builtFile(`cli/bundles/${bundle}.cache`) };
}

/** The first line of a script holds its hash, and its compiled code begins with the same: V8 compares only lengths. */
export function stampOf(source: string): string {
  return source.slice(0, source.indexOf('\n') + 1);
}

export function evaluate<T>(script: Script): T {
  const module: { exports?: T } = {};
  const builtFileUrl = pathToFileURL(builtFile('built-file.js')).href;
  (script.runInThisContext() as Wrapper<T>)(module, createRequire(builtFileUrl), builtFileUrl);
  return module.exports as T;
}

/** V8 ignores code that another version of Node compiled, and the bundle is then only slower to start. */
export function loadBundle<T>(bundle: string): T {
  const files = filesOf(bundle);
  const source = readFileSync(files.script, 'latin1');
  const compiled = readFileSync(files.compiled);
  const stamp = stampOf(source);
  const fits = compiled.toString('latin1', 0, stamp.length) === stamp;
  const cachedData = fits ? compiled.subarray(stamp.length) : undefined;
  return evaluate(new Script(source, { filename: files.script, cachedData }));
}
