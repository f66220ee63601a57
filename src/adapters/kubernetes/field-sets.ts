const KEY = String.raw`"(?:[fkvi]:[^"\\]*(?:\\.[^"\\]*)*|\.)"`;

/**
 * One `fieldsV1` of `metadata.managedFields`, as the API server writes it. It holds nothing but objects, whose keys are
 * "." or begin with f:, k:, v: or i:. Keys are matched whole, so no brace inside one is taken for the end.
 */
const FIELD_SET = new RegExp(
  String.raw`"fieldsV1":\{${KEY}(?::\{(?:\}+,)?${KEY})*:\{\}+(?=,"subresource":|\},\{"manager":|\}\])`,
  'g',
);

/**
 * Empties the field sets in the JSON of built-in objects, unless they hold one of these keys. They are half of a pod, and
 * more than half of the time to parse it. One that is written in any other way stays.
 */
export function withoutFieldSets(json: string, keys: readonly string[]): string {
  return json.replace(FIELD_SET, (set) => (keys.some((key) => set.includes(`"${key}"`)) ? set : '"fieldsV1":{}'));
}
