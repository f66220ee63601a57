import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pinnedProgram } from '../../src/adapters/programs/index.js';
import { readHelmValues } from '../../src/plan/helm-yaml.js';
import { errorsOf } from './plans.js';

const VALUES = `
words: [y, N, yes, No, ON, off, True, yEs, "yes", ~, Null, nULL, =]
integers: [0755, 0o17, 089, 0x1F, -0x1f, 0b101, 1_000, +12, 007, 0, _1, 0x]
floats: [1.10, 1., .5, -.5, 1e3, 1E-2, 1_0.5, 1.2.3, 1e, 12e03, 1234567e890]
times: [22:00, 1:30:00, 2027-01-04, 2027-01-04T10:00:00Z]
tags: [!!str 1.10, !!int "12", !!binary aGk=, !!float 3]
keys: {on: 1, n: 2, 0x10: 3, 1.10: 4, "off": 5}
twice: {a: 1, a: 2}
base: &base {a: 1, b: 1}
other: &other {b: 2, c: 2}
mergedFirst: {<<: [*base, *other], a: 3}
mergedLast: {a: 3, <<: *base}
block: |
  yes
---
base: {b: 9}
`;

test('values are read as the real Helm reads them', async () => {
  const chart = mkdtempSync(join(tmpdir(), 'tidegate-values-'));
  try {
    mkdirSync(join(chart, 'templates'));
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: echo\nversion: 1.0.0\n');
    writeFileSync(join(chart, 'templates/echo.yaml'), 'kind: ConfigMap\n# values {{ toJson .Values }}\n');
    const env = { KUBECONFIG: join(chart, 'none'), HOME: chart };
    const { stdout } = await execa(await pinnedProgram('helm'), ['template', chart, '-f', '-'], { input: VALUES, env });
    expect(readHelmValues(VALUES, 'values.yaml')).toEqual(JSON.parse(/# values (.*)/.exec(stdout)[1]));
  } finally {
    rmSync(chart, { recursive: true });
  }
});

test('a text with nothing but comments is no values', () => {
  expect(readHelmValues('# None.\n', 'values.yaml')).toEqual({});
});

test.each([
  'hunter2',
  'a: "hunter2',
  'a: !hunter2',
  'hunter2: *hunter2',
  'a: "\\hunter2"',
  'a: "x" hunter2',
  'a: >hunter2',
  'hunter2: .nan',
])('the error for %s names the place and quotes nothing', (text) => {
  const errors = errorsOf(() => readHelmValues(text, 'Secret db/values'));
  expect(errors).toEqual([expect.stringMatching(/^Secret db\/values:1:\d+: /)]);
  expect(errors[0]).not.toContain('hunter2');
});
