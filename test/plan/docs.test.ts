import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { readdirSync } from 'node:fs';
import { loadPlanFile } from '../../src/plan/file.js';

const examples = readdirSync('examples').filter((name) => name.endsWith('.yaml'));

test.each(examples)('examples/%s is a valid plan', async (name) => {
  expect((await loadPlanFile(`examples/${name}`)).plan.steps).not.toEqual([]);
});

test('the reference and the JSON Schema are in step with the schema', async () => {
  const { exitCode, stderr } = await execa('node', ['scripts/plan-reference.js', '--check'], { reject: false });
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
});
