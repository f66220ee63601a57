import { isMapping, mapStrings, valueAt } from './json.js';
import type { ValidationIssue, Path } from './validation.js';
import { didYouMean, nearest } from './suggest.js';

const PLACEHOLDER = /\{\{\s*([A-Za-z_][\w-]*)\s*\}\}/g;
const OURS = ['node', 'version', 'item'];
/** Words that stand alone in a Go template, as in kubectl's `-o go-template`. */
const TEMPLATE_WORDS = ['end', 'else', 'break', 'continue', 'nil', 'true', 'false', 'print', 'println'];

export function fillItem(step: unknown, item: string): unknown {
  return mapStrings(step, (text) => text.replace(PLACEHOLDER, (whole, name) => (name === 'item' ? item : whole)));
}

/**
 * Checks the placeholders in a step, or in the plan's own settings, and returns it with `{{ node }}` spelled
 * `{{node}}`. Helm's values, and templates that are clearly another program's, are left alone.
 */
export function checkPlaceholders(part: unknown, at: Path, issues: ValidationIssue[]): unknown {
  return mapStrings(part, (text, path) => {
    if (path.includes('values')) return text;
    return text.replace(PLACEHOLDER, (whole, name: string) => {
      const message = issueWith(name, path, part);
      if (message) issues.push({ path: [...at, ...path], message });
      return OURS.includes(name) ? `{{${name}}}` : whole;
    });
  });
}

function issueWith(name: string, path: Path, step: unknown): string | undefined {
  if (name === 'item') return '{{item}} has a value only inside a group. Put this step under one that has "for".';
  const inJob = path.includes('job');
  if (!inJob && !path.includes('command') && !path.includes('doneLabels')) return undefined;
  if (OURS.includes(name)) return unavailable(name, path, step);

  const meant = nearest(name, OURS);
  // A Job's script may hold another tool's template, so there only a near miss is a mistake.
  if (TEMPLATE_WORDS.includes(name) || (inJob && !meant)) return undefined;
  return `unknown placeholder {{${name}}}. ${meant ? didYouMean(`{{${meant}}}`) : 'Use {{node}}, {{version}} or {{item}}.'}`;
}

function unavailable(name: string, path: Path, step: unknown): string | undefined {
  if (path[0] === 'health')
    return `{{${name}}} has no value in a health check, which belongs to no unit. Use a before or after hook.`;
  const nodes = valueAt(step, ['nodes']);
  if (name === 'node' && valueAt(step, ['release'])) return '{{node}} has no value in a release step. Remove it.';
  if (name === 'version' && isMapping(nodes) && nodes.version === undefined && nodes.channel === undefined) {
    return '{{version}} has no value, because this step has no version or channel. Add one.';
  }
  return undefined;
}
