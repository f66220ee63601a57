// Runs the checks that need public files which are not part of the project. Usage: npm run test:samples -- FOLDER
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';

const [folder, ...rest] = process.argv.slice(2);
if (!folder || !existsSync(folder)) {
  console.error('Give the folder of samples: npm run test:samples -- FOLDER. CONTRIBUTING.md says what it holds.');
  process.exit(2);
}
const env = { ...process.env, TIDEGATE_SAMPLES: resolve(folder), TIDEGATE_TEST_TIER: 'samples' };
const args = ['test', '--silent', '--', ...rest];
process.exit(spawnSync('npm', args, { env, stdio: 'inherit' }).status ?? 1);
