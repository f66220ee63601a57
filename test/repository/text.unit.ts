import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { coversPath, matchesGlob } from '../../src/plan/glob.js';
import { widened } from '../../src/plan/import/widen.js';
import { inRange } from '../../src/plan/version-range.js';
import { envsubst } from '../../src/rules/flux/envsubst.js';

const SEEDED = { seed: 7, numRuns: 300 };

describe("Flux's variables", () => {
  const VALUES = { V: 'v1.2.3', PATH: 'a/b/c', EMPTY: '', UP: 'ABC' };
  const lookup = (name: string) => (name === 'SECRET' ? undefined : (VALUES[name] ?? null));

  test.each([
    ['$V ${V} $${V} $$', '$V v1.2.3 ${V} $'],
    ['${NONE:=a} ${NONE:-b} ${NONE=c} ${EMPTY:=d} ${V:=e} ${NONE:+f}', 'a b c d v1.2.3 f'],
    ['${NONE:=x${V}y}${EMPTY}', 'xv1.2.3y'],
    ['${V:1} ${V:1:3} ${V:9} ${#V}', '1.2.3 1.2  6'],
    ['${V#v} ${V%.*} ${V%%.*} ${PATH#*/} ${PATH##*/}', '1.2.3 v1.2 v1 b/c c'],
    ['${V/./-} ${V//./-} ${V/#v/w} ${V/%3/4} ${PATH//\\//.} ${V/v/}', 'v1-2.3 v1-2-3 w1.2.3 v1.2.4 a.b.c 1.2.3'],
    ['${PATH^} ${PATH^^} ${UP,} ${UP,,}', 'A/b/c A/B/C aBC abc'],
    ...['${NONE}', '${SECRET}', '${SECRET:=a}', '${NONE:=${SECRET}}', '${V', '${}', '${V-a}', '${ V }'].map((it) => [
      it,
      undefined,
    ]),
  ])('%s is %s', (text, expected) => expect(envsubst(text, lookup)).toBe(expected));

  test('any text comes back from its escaped form, and none throws', () => {
    const texts = fc.string({ unit: fc.constantFrom(...'${}V:=/#%\\*[ a'), maxLength: 20 });
    const property = fc.property(texts, (text) => {
      envsubst(text, lookup);
      expect(envsubst(text.split('$').join('$$'), lookup)).toBe(text);
    });
    fc.assert(property, SEEDED);
  });
});

describe('patterns', () => {
  test.each([
    ['old', 'a/old/b.yaml', true],
    ['old/', 'a/old', false],
    ['/old', 'a/old/b.yaml', false],
    ['./a/old/', 'a/old/b.yaml', true],
    ['*.yaml', 'a/b.yaml', true],
    ['a/*.yaml', 'a/b/c.yaml', false],
    ['a/**/c.yaml', 'a/c.yaml', true],
    ['a/**/c.yaml', 'a/xc.yaml', false],
    ['{a,b}/[!x-z]?.y*', 'b/c1.yml', true],
    ['\\*', 'a', false],
    [`${'*a'.repeat(40)}b`, 'a'.repeat(200), false],
  ])('%s on %s is %s', (pattern, path, expected) => expect(coversPath(pattern, path)).toBe(expected));

  test('a pattern fits what its regular expression fits', () => {
    const PARTS = { a: 'a', b: 'b', '/': '/', '?': '[^/]', 'a*': 'a[^/]*', '/**/': '/(.*/)?' };
    const parts = fc.array(fc.constantFrom(...Object.keys(PARTS)), { maxLength: 4 });
    const property = fc.property(
      parts,
      fc.string({ unit: fc.constantFrom(...'ab/'), maxLength: 5 }),
      (pattern, path) => {
        expect(matchesGlob(pattern.join(''), path)).toBe(
          new RegExp(`^${pattern.map((it) => PARTS[it]).join('')}$`).test(path),
        );
      },
    );
    fc.assert(property, { ...SEEDED, numRuns: 3000 });
  });
});

test('a widened version admits exactly the later ones in which no larger part differs', () => {
  const version = fc.tuple(fc.nat(2), fc.nat(2), fc.nat(2));
  const property = fc.property(version, version, fc.constantFrom('major', 'minor', 'patch'), (from, to, width) => {
    const kept = ['major', 'minor', 'patch'].indexOf(width);
    const expected = to.join('') >= from.join('') && to.slice(0, kept).join() === from.slice(0, kept).join();
    expect(inRange(widened(`v${from.join('.')}`, width), to.join('.'))).toBe(expected);
  });
  fc.assert(property, SEEDED);
  expect(widened('1.x', 'major')).toBe('1.x');
});
