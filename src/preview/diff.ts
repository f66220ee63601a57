import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { REDACTED, type Redactor } from '../adapters/redaction.js';
import { isMapping, valueAt } from '../plan/json.js';
import { GENERATED, type ObjectChange } from '../rules/manifest/changes.js';

/** Nothing is folded or cut, since a secret in two pieces would not be found. */
const YAML = {
  lineWidth: 0,
  blockQuote: 'literal',
  doubleQuotedAsJSON: true,
  aliasDuplicateObjects: false,
  sortMapEntries: true,
} as const;
const MAX_EDITS = 5000;

/** One object's unified diff. It is made first and redacted afterwards, so that a secret that changes shows as such. */
export function diffOf(object: ObjectChange, title: string, redactor: Redactor): string {
  const { before, after } = object.kind === 'Secret' ? withoutData(object) : object;
  const [old = '', next = ''] = [before, after].map((side) => (side === undefined ? '' : stringify(side, YAML)));
  const header = `--- ${old ? title : '/dev/null'}\n+++ ${next ? title : '/dev/null'}`;
  const patch = structuredPatch('', '', old, next, '', '', { context: 3, maxEditLength: MAX_EDITS });
  if (!patch) return `${header}\n@@ over ${MAX_EDITS} lines differ @@`;
  const hunks = patch.hunks.map(({ oldStart, oldLines, newStart, newLines, lines }) => {
    const texts = lines.map((line) => line.slice(0, 1) + redactor.redact(line.slice(1)));
    return [`@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`, ...texts].join('\n');
  });
  return [header, ...hunks].join('\n');
}

/** Whatever a Secret holds is hidden, however short or common. */
function withoutData({ before, after }: ObjectChange): Pick<ObjectChange, 'before' | 'after'> {
  function hide(secret: unknown, earlier?: unknown): unknown {
    if (!isMapping(secret) || !isMapping(secret.data)) return secret;
    const data = Object.entries(secret.data).map(([key, value]): [string, string] => {
      const old = valueAt(earlier, ['data', key]) ?? value;
      if (JSON.stringify(old) !== JSON.stringify(value)) return [key, `${REDACTED} (changed)`];
      return [key, value === GENERATED ? GENERATED : REDACTED];
    });
    return { ...secret, data: Object.fromEntries(data) };
  }
  return { before: hide(before), after: hide(after, before) };
}
