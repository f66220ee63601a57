import { dirname, isAbsolute, resolve } from 'node:path';
import { isMapping, valueAt } from '../json.js';
import { LIMITS } from '../limits.js';
import { check } from '../schema/check.js';
import { InvalidDocument, type Path, type ValidationIssue } from '../validation.js';
import type { Dialect } from '../yaml/convert.js';
import { parseYaml } from '../yaml/parse.js';
import { type NamedText, readTextFile } from '../yaml/text.js';
import type { PolicyFile, Rules } from './model.js';
import { POLICY_KIND, policyDocument, rulesOf } from './schema.js';

const ARGUMENT_KEYS = new Set<unknown>(['commands', 'command', 'args']);
const BEGINNING = `A policy begins with "apiVersion: tidegate/v1" and "kind: ${POLICY_KIND}".`;

/** Throws InvalidDocument with the place of every mistake. */
export async function loadPolicyFile(path: string): Promise<PolicyFile> {
  return readPolicyText(await readTextFile(path, LIMITS.fileBytes), dirname(resolve(path)));
}

/** Relative paths are taken from `folder`. */
export function readPolicyText(source: NamedText, folder: string): PolicyFile {
  const { documents, conversionIssues } = parseYaml(source, dialectAt);
  const [first, second] = documents;
  const all = [...conversionIssues];
  if (!first)
    throw new InvalidDocument(
      all.length > 0 ? all : [{ file: source.name, path: [], message: `the file is empty. ${BEGINNING}` }],
    );
  if (second) all.push(second.locate({ path: [], message: 'a second YAML document begins here. Keep one policy.' }));

  const issues: ValidationIssue[] = [];
  const isOther =
    !isMapping(first.value) ||
    ['UpgradePlan', 'FleetPlan', 'Catalog'].some((kind) => kind === valueAt(first.value, ['kind']));
  if (isOther) issues.push({ path: [], message: `this is not a policy. ${BEGINNING}` });
  const written = isOther ? undefined : check(policyDocument, first.value, [], issues);
  all.push(...issues.map(first.locate));
  if (!written || all.length > 0) throw new InvalidDocument(all);
  return { name: source.name, rules: located(rulesOf(written), folder) };
}

/** An argument is text, whatever it looks like. */
function dialectAt(path: Path): Dialect {
  const isArgument = typeof path.at(-1) === 'number' && path.some((key) => ARGUMENT_KEYS.has(key));
  return isArgument ? 'text' : 'lossless';
}

/** As in a plan, a program with a slash in its name is a path, and any other is looked for on PATH. */
function located(rules: Rules, folder: string): Rules {
  const absolute = (path: string): string => (isAbsolute(path) ? path : resolve(folder, path));
  const commands = rules.commands?.map(([program = '', ...args]) => [
    /^[^\s/]+\//.test(program) ? absolute(program) : program,
    ...args,
  ]);
  return { ...rules, files: rules.files?.map(absolute), commands };
}
