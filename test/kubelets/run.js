// `npm run test:kubelets`: upgrades real kubelets inside an enclosure, and checks that this machine is as it was.
// With --required, a machine that cannot run it is a failure.
import { execa } from 'execa';
import { deepStrictEqual } from 'node:assert';
import { fileURLToPath } from 'node:url';
import { Enclosure } from './enclosure.js';
import { hostState } from './host-state.js';
import { installPrograms } from './programs.js';
import { whyUnsupported } from './requirements.js';

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));
const JEST = [
  ...['--experimental-vm-modules', '--disable-warning=ExperimentalWarning'],
  ...[pathOf('../../node_modules/jest/bin/jest.js'), '--config', pathOf('jest.config.js'), '--verbose'],
];

const obstacle = whyUnsupported();
if (obstacle) {
  console.log(`Skipping the test on real kubelets: ${obstacle}.`);
  process.exit(process.argv.includes('--required') ? 1 : 0);
}

const programs = await installPrograms().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
const env = { ...process.env, TIDEGATE_PROGRAMS: JSON.stringify(programs) };

// Nothing real is started unless the enclosure holds.
const trial = await execa(process.execPath, [...JEST, 'enclosure.kubelets'], { env, stdio: 'inherit', reject: false });
if (trial.failed) process.exit(1);

const enclosure = new Enclosure(programs.busybox);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => enclosure.close());
const before = hostState(enclosure);
process.exitCode = await enclosure.run([process.execPath, ...JEST, 'upgrade.kubelets'], env);
deepStrictEqual(hostState(enclosure), before);
console.log('Sysctls, network and memory cgroup are unchanged, and no process, mount, cgroup or folder is left.');
