import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { decodeText } from '../../src/plan/yaml/encoding.js';

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

test.each([
  ['UTF-8', bytes('Köln €'), 'Köln €', undefined],
  ['UTF-8 with a mark', bytes('\uFEFFKöln'), 'Köln', undefined],
  ['UTF-16', Buffer.from('\uFEFFKöln €', 'utf16le'), 'Köln €', /read as UTF-16/],
  ['Windows-1252', bytes('5 ', [0x80], ' f', [0xfc], 'r'), '5 € für', /^is not UTF-8, and was read as Windows-1252/],
  ['Windows-1252 in which `ß“` is valid UTF-8', bytes([0x84], 'Gr', [0xfc, 0xdf, 0x93]), '„Grüß“', /^is not UTF-8/],
  ['UTF-8 with a stray byte', bytes('a: Köln\r\n# caf', [0xe9], '\n'), 'a: Köln\r\n# café\n', /first on line 2/],
  ['a stray byte beside a character', bytes('€', [0x80], '€'), '€€€', /first on line 1/],
])('%s', (_, input, text, remark) => {
  expect(decodeText(input)).toEqual({ text, remark: remark && expect.stringMatching(remark) });
});

test('one stray byte changes nothing else in a UTF-8 file', () => {
  const text = fc.string({ unit: fc.constantFrom('a', ' ', '\n', 'ö', '€', '日', '😀') });
  const staysWhole = (before, stray, after) => {
    const decoded = decodeText(bytes(`ö${before}`, [stray], after));
    expect([...decoded.text].toSpliced([...before].length + 1, 1).join('')).toBe(`ö${before}${after}`);
    expect(decoded.remark).toContain(`line ${before.split('\n').length}`);
  };
  fc.assert(fc.property(text, fc.integer({ min: 0x80, max: 0xff }), text, staysWhole), { seed: 1, numRuns: 300 });
});
