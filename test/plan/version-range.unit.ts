import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { compareVersions, inRange, parseRange, parseVersion, reachesBeyond } from '../../src/plan/version-range.js';
import { UsageError } from '../../src/protocol/errors.js';

const SEEDED = { seed: 1, numRuns: 300 };

describe('ranges mean what they mean to Helm', () => {
  test.each([
    ['1.9.*', ['1.9.0', 'v1.9.12', '1.9.1+up2'], ['1.8.9', '1.10.0', '1.9.1-rc.1']],
    ['1.9', ['1.9.0', '1.9.7'], ['1.10.0']],
    ['v7.x.x', ['7.0.0', '7.11.3'], ['8.0.0']],
    ['1.9.3', ['1.9.3', '1.9.3+a'], ['1.9.4']],
    ['', ['0.0.1', '30.0.0'], ['1.0.0-rc.1', 'latest']],
    ['>5.2', ['5.3.0'], ['5.2.9']],
    ['=<5.2', ['5.2.9', '4.9.0'], ['5.3.0']],
    ['=> 5, < 7, != 6.1', ['5.0.0', '6.2.0'], ['6.1.4', '7.0.0']],
    ['!=6', ['5.0.0', '7.0.0'], ['6.4.0']],
    ['~>5.2.1', ['5.2.9'], ['5.2.0', '5.3.0']],
    ['~0.0.0', ['9.9.9'], []],
    ['^5.2', ['5.9.0'], ['6.0.0', '5.1.0']],
    ['^0.7.1', ['0.7.9'], ['0.8.0']],
    ['^0.0.7', ['0.0.7'], ['0.0.8']],
    ['5.1 - 6.2 !=5.5.0 || 9.*', ['5.1.0', '6.2.9', '9.1.0'], ['5.5.0', '6.3.0']],
    ['>=1.21.0-0', ['1.30.2-eks-1552ad0', 'v1.29.1-gke.100'], ['1.20.9']],
    ['>=2.0.0-0 <3 || 4.*', ['2.5.0-beta.1'], ['4.1.0-beta.1']],
  ])('%j', (range, inside, outside) => {
    expect([...inside, ...outside].filter((version) => inRange(range, version))).toEqual(inside);
  });

  test.each([
    'latest',
    '1.2.3.4',
    '>=',
    '1.x ||',
    '1.2,',
    '>=1<2',
    '1 -',
    '1.2.3-01',
    '9'.repeat(30),
    '1 '.repeat(400),
  ])('refuses bad range %# in one line', (text) => {
    expect(() => parseRange(text)).toThrow(UsageError);
    expect(() => parseRange(text)).toThrow(/^[^\n]{20,200}$/);
  });
});

test('versions are read leniently, and 1.10 sorts after 1.9', () => {
  expect(['v1.2.3', '1.2', ' 7 ', '2024.01.05'].map((text) => parseVersion(text)?.version)).toEqual([
    '1.2.3',
    '1.2.0',
    '7.0.0',
    '2024.1.5',
  ]);
  expect(['', 'latest', '1.x', '1.2.3.4'].map(parseVersion)).toEqual([undefined, undefined, undefined, undefined]);
  expect(['1.10.0', 'v1.9.0', '1.10.0-rc.1'].sort(compareVersions)).toEqual(['v1.9.0', '1.10.0-rc.1', '1.10.0']);
});

describe('for any range', () => {
  const numbers = (minLength) => fc.array(fc.nat(3), { minLength, maxLength: 3 }).map((parts) => parts.join('.'));
  const term = fc
    .tuple(fc.constantFrom('', '!=', '>', '<', '>=', '<=', '~', '^'), numbers(1))
    .map((parts) => parts.join(''));
  const range = fc.array(term, { minLength: 1, maxLength: 2 }).map((terms) => terms.join(' '));
  const upTo5 = [0, 1, 2, 3, 4, 5];
  const everyVersion = upTo5.flatMap((a) => upTo5.flatMap((b) => upTo5.map((c) => parseVersion(`${a}.${b}.${c}`))));

  test('a comma is "and", and || is "or"', () => {
    fc.assert(
      fc.property(range, range, numbers(3), (a, b, version) => {
        expect(inRange(`${a}, ${b}`, version)).toBe(inRange(a, version) && inRange(b, version));
        expect(inRange(`${a} || ${b}`, version)).toBe(inRange(a, version) || inRange(b, version));
      }),
      SEEDED,
    );
  });

  test('reachesBeyond agrees with trying every version', () => {
    fc.assert(
      fc.property(range.map(parseRange), numbers(3).map(parseVersion), (parsed, from) => {
        const found = everyVersion.some((version) => version.compare(from) > 0 && inRange(parsed, version));
        expect(reachesBeyond(parsed, from)).toBe(found);
      }),
      SEEDED,
    );
  });
});
