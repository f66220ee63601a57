import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { join } from 'node:path';
import { searchPath } from '../../src/adapters/programs/search-path.js';
import { debianPrograms } from '../support/debian.js';

test('the example alerts fire when they should, and only then', async () => {
  // conda-forge's Prometheus comes without it.
  const promtool =
    searchPath('promtool', process.env) ??
    join(await debianPrograms('promtool', ['prometheus'], ['promtool']), 'promtool');
  expect((await execa(promtool, ['check', 'rules', 'deploy/alerts.yaml'])).stdout).toContain('SUCCESS: 7 rules found');
  expect((await execa(promtool, ['test', 'rules', 'test/package/alerts.yaml'])).stdout).toContain('SUCCESS');
}, 600_000);
