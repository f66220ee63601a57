import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import fc from 'fast-check';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findProgram } from '../../src/adapters/programs/index.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { inRange } from '../../src/plan/version-range.js';

const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
const number = fc.nat(2).map(String);
const prefix = fc.constantFrom('', '', 'v');
const suffix = fc.constantFrom('', '', '', '-0', '-rc.1', '-rc.2', '+build');
const exact = joined(number, fc.constant('.'), number, fc.constant('.'), number, suffix);
const wildcard = fc.constantFrom('', '.x', '.X', '.*');
const bound = fc.oneof(exact, joined(number, wildcard), joined(number, fc.constant('.'), number, wildcard));
const operator = fc.constantFrom('', '=', '!=', '>', '<', '>=', '<=', '=>', '=<', '~', '~>', '^');
const term = fc.oneof(
  { weight: 8, arbitrary: joined(operator, fc.constantFrom('', '', ' '), prefix, bound) },
  joined(operator, fc.constant('*')),
);
const listOf = (entry, ...separators) =>
  fc
    .tuple(fc.array(entry, { minLength: 1, maxLength: 2 }), fc.constantFrom(...separators))
    .map(([entries, separator]) => entries.join(separator));
// Helm refuses `A - B` after a term and a space, or beside a `||` without spaces, so neither is generated.
const span = joined(bound, fc.constant(' - '), bound);
const range = listOf(fc.oneof({ weight: 5, arbitrary: listOf(term, ' ', ', ', ',') }, span), ' || ');

test("generated ranges mean what they mean to the real helm's semverCompare", async () => {
  const pairs = fc.sample(fc.tuple(range, joined(prefix, exact)), { seed: 1, numRuns: 5000 });
  const folder = await scratchFolder('ranges');
  try {
    await mkdir(join(folder.path, 'templates'));
    await writeFile(join(folder.path, 'Chart.yaml'), 'apiVersion: v2\nname: ranges\nversion: 1.0.0\n');
    await writeFile(join(folder.path, 'values.yaml'), JSON.stringify({ pairs }));
    const template = 'answers: [{{ range .Values.pairs }}{{ semverCompare (first .) (last .) }},{{ end }}]';
    await writeFile(join(folder.path, 'templates', 'answers.yaml'), template);
    const env = { KUBECONFIG: '/dev/null', HOME: folder.path };
    const { stdout } = await execa(await findProgram('helm'), ['template', folder.path], { env, extendEnv: false });
    const answers = stdout.match(/true|false/g).map((word) => word === 'true');

    expect(answers).toHaveLength(pairs.length);
    expect(answers.filter(Boolean).length).toBeGreaterThan(1000);
    expect(pairs.filter(([text, version], index) => inRange(text, version) !== answers[index])).toEqual([]);
  } finally {
    await folder.remove();
  }
});
