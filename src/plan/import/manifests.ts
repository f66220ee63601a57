import { entriesOf, isMapping, type Mapping, valueAt } from '../json.js';
import { InvalidDocument, type ValidationIssue, type Path } from '../validation.js';
import type { Dialect } from '../yaml/convert.js';
import { parseYaml } from '../yaml/parse.js';
import type { NamedText } from '../yaml/text.js';

/** One Kubernetes object of the input. */
export interface Manifest {
  /** Empty for the core group. */
  group: string;
  /** Empty if it is no Kubernetes object. */
  kind: string;
  name: string;
  namespace?: string;
  body: Mapping;
  /** Gives a mistake, whose path begins at this object, its file and position. */
  locate: (issue: ValidationIssue) => ValidationIssue;
}

/** The API has only text here, so people's unquoted numbers and booleans keep their spelling. */
const TEXT_KEYS = new Set<unknown>([
  'version',
  'tag',
  'semver',
  'command',
  'args',
  'value',
  'values',
  'startTime',
  'endTime',
]);
const LABEL_KEYS = new Set<unknown>(['matchLabels', 'postCompleteLabels']);

export function manifestsOf(input: NamedText): Manifest[] {
  const { documents, conversionIssues } = parseYaml(input, dialectAt);
  if (conversionIssues.length > 0) throw new InvalidDocument(conversionIssues);
  return documents.flatMap(({ value, locate }) => {
    function unpack(object: unknown, at: Path): Manifest[] {
      if (Array.isArray(object)) return object.flatMap((entry, index) => unpack(entry, [...at, index]));
      const body = isMapping(object) ? object : {};
      const kind = textAt(body, 'kind') ?? '';
      if (kind.endsWith('List') && 'items' in body) return unpack(entriesOf(body.items), [...at, 'items']);
      return [
        {
          group: /^(.*)\//.exec(textAt(body, 'apiVersion') ?? '')?.[1]?.toLowerCase() ?? '',
          kind,
          name: textAt(body, 'metadata', 'name') ?? '',
          namespace: textAt(body, 'metadata', 'namespace'),
          body,
          locate: (issue) => ({ ...locate({ ...issue, path: [...at, ...issue.path] }), path: issue.path }),
        },
      ];
    }
    return unpack(value, []);
  });
}

function dialectAt(path: Path): Dialect {
  // A key of `values` is Helm's; an entry of `values` is a label selector's.
  const values = path.indexOf('values');
  if (values !== -1 && typeof path[values + 1] !== 'number') return 'kubernetes';
  const key = path.findLast((part) => typeof part === 'string');
  return TEXT_KEYS.has(key) || LABEL_KEYS.has(key) || LABEL_KEYS.has(path.at(-2)) ? 'text' : 'kubernetes';
}

export function textAt(body: unknown, ...path: string[]): string | undefined {
  const value = valueAt(body, path);
  return (typeof value === 'string' || typeof value === 'number') && value !== '' ? String(value) : undefined;
}
