import { HOOK_POINTS } from '../protocol/hooks.js';
import { mapStrings, valueAt } from './json.js';
import type { StepKinds } from './steps/kind.js';
import { didYouMean, nearest } from './suggest.js';
import type { Path, ValidationIssue } from './validation.js';

const PLACEHOLDER = /\{\{\s*([A-Za-z_][\w-]*)\s*\}\}/g;
/** Those that a unit fills in when it runs. */
export const UNIT_PLACEHOLDER = /\{\{\s*(node|version|from)\s*\}\}/g;
const OURS = ['node', 'version', 'item', 'from'];
/** The keys under which placeholders are filled in, beside `job`. */
const FILLED_IN = ['command', 'doneLabels', 'matchers'];
const NO_VERSION = 'this step has no version to match. Add a version or channel, or remove versions.';
/** Words that stand alone in a Go template, as in kubectl's `-o go-template`. */
const TEMPLATE_WORDS = ['end', 'else', 'break', 'continue', 'nil', 'true', 'false', 'print', 'println'];

export function fillItem(step: unknown, item: string): unknown {
  return mapStrings(step, (text) => text.replace(PLACEHOLDER, (whole, name) => (name === 'item' ? item : whole)));
}

/**
 * Checks the placeholders in a step, or in the plan's own settings, and returns it with `{{ node }}` spelled
 * `{{node}}`. Helm's values, and templates that are clearly another program's, are left alone.
 */
export function checkPlaceholders(part: unknown, at: Path, issues: ValidationIssue[], kinds: StepKinds): unknown {
  return mapStrings(part, (text, path) => {
    if (path.includes('values')) return text;
    const isHookRange = path.at(-1) === 'versions' && HOOK_POINTS.some((point) => point === path[0]);
    if (isHookRange && unavailable('version', path, part, kinds))
      issues.push({ path: [...at, ...path], message: NO_VERSION });
    return text.replace(PLACEHOLDER, (whole, name: string) => {
      const message = issueWith(name, path, part, kinds);
      if (message) issues.push({ path: [...at, ...path], message });
      return OURS.includes(name) ? `{{${name}}}` : whole;
    });
  });
}

function issueWith(name: string, path: Path, step: unknown, kinds: StepKinds): string | undefined {
  if (name === 'item') return '{{item}} has a value only inside a group. Put this step under one that has "for".';
  const inJob = path.includes('job');
  if (path.includes('postRenderer') && OURS.includes(name))
    return `{{${name}}} has no value in postRenderer. Remove it.`;
  if (path.includes('doneLabels') && name === 'from') return '{{from}} has no value in doneLabels. Remove it.';
  if (!inJob && !FILLED_IN.some((key) => path.includes(key))) return undefined;
  if (OURS.includes(name)) return unavailable(name, path, step, kinds);

  const meant = nearest(name, OURS);
  // A Job's script may hold another tool's template, so there only a near miss is a mistake.
  if (TEMPLATE_WORDS.includes(name) || (inJob && (!meant || meant === 'from'))) return undefined;
  return `unknown placeholder {{${name}}}. ${meant ? didYouMean(`{{${meant}}}`) : 'Use {{node}}, {{version}}, {{from}} or {{item}}.'}`;
}

function unavailable(name: string, path: Path, step: unknown, kinds: StepKinds): string | undefined {
  if (path[0] === 'silence') return undefined;
  if (path[0] === 'health')
    return `{{${name}}} has no value in a health check, which belongs to no unit. Use a before or after hook.`;
  const written = Object.entries(kinds).filter(([key]) => valueAt(step, [key]));
  return written.map(([key, kind]) => kind.placeholderIssue?.(name, valueAt(step, [key]))).find(Boolean);
}
