import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { inRange } from '../../src/plan/version-range.js';
import { setAtPath } from '../../src/rules/values/path.js';
import { scalarsIn, secretDataIn, suspectsIn } from '../../src/rules/values/secrecy.js';
import { mergeValues, valuesFor } from '../../src/rules/values/merge.js';

const scope = (range, values) => ({ appliesTo: (version) => inRange(range, version), values });
const declared = (parts = {}) => ({ reset: false, common: {}, scoped: [], ...parts });
const key = fc.constantFrom('a', 'b', 'c');
const leaf = fc.oneof(fc.integer(), fc.constant(null), fc.array(fc.integer(), { maxLength: 2 }));
const mapOf = (value) => fc.dictionary(key, value, { noNullPrototype: true });
const trees = mapOf(fc.oneof(leaf, mapOf(fc.oneof(leaf, mapOf(leaf)))));

describe('merging', () => {
  test('maps merge deeply, lists replace, and a null stays to delete the default', () => {
    expect(mergeValues({ a: { x: 1, y: 2 }, l: [1, 2], n: { z: 1 } }, { a: { y: 3 }, l: [3], n: null })).toEqual({
      a: { x: 1, y: 3 },
      l: [3],
      n: null,
    });
  });

  test('__proto__ and constructor are ordinary keys', () => {
    const text = '{"__proto__":{"a":1},"constructor":{"b":2}}';
    expect(JSON.stringify(mergeValues({}, JSON.parse(text)))).toBe(text);
    expect(JSON.stringify(setAtPath({}, '__proto__.a', '1,constructor.b=2'))).toBe(text);
    expect({}).not.toHaveProperty('a');
  });

  test('laying the same values over a release again changes nothing', () => {
    const property = fc.property(trees, trees, (own, over) => {
      const once = mergeValues(own, over);
      expect(mergeValues(once, over)).toEqual(once);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('the values of a hop', () => {
  const own = { version: '1.0.0', values: { size: 1, db: { host: 'pg' } } };

  test("the plan's values lie over the release's own, and scoped values over both", () => {
    const values = declared({ common: { size: 2, log: 'info' }, scoped: [scope('>=2', { log: 'debug' })] });
    expect(valuesFor('1.1.0', values, own)).toEqual({ size: 2, db: { host: 'pg' }, log: 'info' });
    expect(valuesFor('2.0.0', values, own)).toEqual({ size: 2, db: { host: 'pg' }, log: 'debug' });
  });

  test('resetValues with no values leaves none', () => {
    expect(valuesFor('1.1.0', declared({ reset: true }), own)).toEqual({});
  });

  test('scoped values that an earlier run stored do not follow the release out of their range', () => {
    const held = { version: '1.5.0', values: { size: 1, legacy: { on: true } } };
    const values = declared({ scoped: [scope('<2', { legacy: { on: true } })] });
    expect(valuesFor('2.0.0', values, held, held)).toEqual({ size: 1 });
  });

  test('a scoped value that someone has since changed is theirs, and stays', () => {
    const held = { version: '1.5.0', values: { size: 9 } };
    expect(valuesFor('2.0.0', declared({ scoped: [scope('1.5.*', { size: 3 })] }), held, own)).toEqual({ size: 9 });
  });

  test('walking through a range and out again gives back the values from before it', () => {
    const property = fc.property(trees, trees, (before, scoped) => {
      const origin = { version: '1.0.0', values: before };
      const values = declared({ scoped: [scope('2.*', scoped)] });
      const inside = { version: '2.0.0', values: valuesFor('2.0.0', values, origin, origin) };
      expect(valuesFor('3.0.0', values, inside, origin)).toEqual(before);
    });
    fc.assert(property, { seed: 2 });
  });
});

describe('targetPath', () => {
  test.each([
    ['a.b', 'text', { a: { b: 'text' } }],
    ['a', 'TRUE', { a: true }],
    ['a', 'null', { a: null }],
    ['a', '42', { a: 42 }],
    ['a', '042', { a: '042' }],
    ['a', '1.10', { a: '1.10' }],
    ['a', '123456789012', { a: '123456789012' }],
    ['a', '"42"', { a: '42' }],
    ['a', "'true'", { a: 'true' }],
    ['a', '', { a: '' }],
    ['a', 'x=y\n', { a: 'x=y\n' }],
    ['a', 'x\\,y', { a: 'x,y' }],
    ['a', '{x,2}', { a: ['x', 2] }],
    ['a[1].b', 'x', { a: [null, { b: 'x' }] }],
    ['a[0][1]', 'x', { a: [[null, 'x']] }],
    ['labels.kubernetes\\.io/role', 'x', { labels: { 'kubernetes.io/role': 'x' } }],
  ])('%s=%j', (path, text, expected) => {
    expect(setAtPath({}, path, text)).toEqual(expected);
  });

  test('an index changes one item of a list from an earlier source', () => {
    expect(setAtPath({ l: [{ a: 1, b: 2 }, 3] }, 'l[0].a', '5')).toEqual({ l: [{ a: 5, b: 2 }, 3] });
  });

  test.each([
    ['a', 'hunter2,hunter3', /comma/],
    ['a', '{hunter2', /opens a list/],
    ['a[99999999]', 'hunter2', /index/],
    ['a..b', 'hunter2', /key is empty/],
    ['a.'.repeat(40) + 'b', 'hunter2', /deep/],
  ])('%s=%s is refused without repeating the value', (path, text, cause) => {
    expect(() => setAtPath({}, path, text)).toThrow(cause);
    expect(() => setAtPath({}, path, text)).not.toThrow(/hunter/);
  });
});

describe('what may be secret', () => {
  test('long text, and anything under a telling key', () => {
    const values = { log: 'info', port: 80, db: { password: 'abc', url: 'pg://u:p@db' }, secrets: { pin: 'x1y' } };
    expect(suspectsIn(values)).toEqual(['abc', 'pg://u:p@db', 'x1y']);
  });

  test('a number also as Go prints it', () => {
    expect(scalarsIn({ pin: 12345678 })).toEqual(['12345678', '1.2345678e+07']);
  });

  test("the data of a manifest's Secrets, and of nothing else", () => {
    const objects = [
      { kind: 'Secret', data: { a: btoa('made-up') }, stringData: { b: 'plain' } },
      { kind: 'ConfigMap', data: { c: 'open' } },
    ];
    expect(secretDataIn(objects)).toEqual(['made-up', 'plain']);
  });
});
