// Lets `npm test` and `npm run demo` be the first command in a fresh clone.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

function isInstalled([name, version]) {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version;
}

if (!Object.entries({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  console.error('Installing npm packages...');
  // `npm pack` hands its --dry-run down to this npm, and its --json needs standard output to itself.
  const args = ['ci', '--include=dev', '--ignore-scripts', '--dry-run=false'];
  process.exit(spawnSync('npm', args, { stdio: ['inherit', 2, 2] }).status ?? 1);
}
