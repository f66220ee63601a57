import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { withoutFieldSets } from '../../src/adapters/kubernetes/field-sets.js';

const PIECES = [
  '}',
  '{',
  ']',
  '"',
  '\\',
  ',',
  ':',
  'a',
  '}]',
  '},{"manager":',
  ',"subresource":',
  '"fieldsV1":{"f:a":{}}',
];
const tricky = fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }).map((pieces) => pieces.join(''));
const key = fc.oneof(
  fc.constantFrom('.', 'f:nodeName'),
  fc.tuple(fc.constantFrom('f:', 'k:', 'v:', 'i:'), tricky).map((parts) => parts.join('')),
);
const setOf = (depth: number) =>
  depth === 0 ? fc.constant({}) : fc.dictionary(key, setOf(depth - 1), { maxKeys: 3, noNullPrototype: true });
const entry = fc
  .tuple(tricky, setOf(3), fc.option(fc.constant('status'), { nil: undefined }))
  .map(([manager, fieldsV1, subresource]) => ({ manager, fieldsType: 'FieldsV1', fieldsV1, subresource }));
const holds = (set: object): boolean =>
  Object.entries(set).some(([name, inner]) => name === 'f:nodeName' || holds(inner));

test('the field sets without a wanted key are emptied, and nothing else changes', () => {
  const property = fc.property(fc.array(entry, { maxLength: 4 }), tricky, (managedFields, note) => {
    const pod = (entries) =>
      JSON.stringify({ metadata: { annotations: { note }, managedFields: entries }, spec: { note } });
    const wanted = managedFields.map((it) => (holds(it.fieldsV1) ? it : { ...it, fieldsV1: {} }));
    expect(withoutFieldSets(pod(managedFields), ['f:nodeName'])).toBe(pod(wanted));
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test.each([
  ['with white space', JSON.stringify([{ fieldsV1: { 'f:a': {} } }], undefined, 1)],
  ['before an entry with no manager', '[{"fieldsV1":{"f:a":{}}},{"operation":"Update"}]'],
  ['in another order', '[{"fieldsV1":{"f:a":{}},"manager":"m"}]'],
  ['that is none', '[{"fieldsV1":{"f:a":{"b":1}}}]'],
])('a field set %s stays', (_, json) => {
  expect(withoutFieldSets(json, [])).toBe(json);
});
