import { isMapping } from './json.js';
import { InvalidDocument, type ValidationIssue } from './validation.js';
import type { Values } from './model.js';
import { parseYaml } from './yaml/parse.js';

/**
 * Reads values as Helm does: by YAML 1.1, and with later documents laid over earlier ones. `source` is what errors
 * call the text. They give a line and a column, but nothing of the text itself, which may be secret.
 */
export function readHelmValues(text: string, source: string): Values {
  const { documents, conversionIssues } = parseYaml({ name: source, text }, () => 'kubernetes');
  const issues: ValidationIssue[] = conversionIssues.map((issue) => ({ ...issue, path: [] }));
  let values: Values = {};
  for (const { value, locate } of documents) {
    if (isMapping(value)) values = overlay(values, value);
    else issues.push(locate({ path: [], message: 'values must be a mapping. Write them as "key: value".' }));
  }
  if (issues.length > 0) throw new InvalidDocument(issues.slice(0, 1));
  return values;
}

function overlay(base: Values, over: Values): Values {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    const earlier = merged.get(key);
    merged.set(key, isMapping(earlier) && isMapping(value) ? overlay(earlier, value) : value);
  }
  return Object.fromEntries(merged);
}
