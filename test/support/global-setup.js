import { execFileSync } from 'node:child_process';

const PROGRAMS = [
  'temporal',
  'helm',
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
  'kustomize',
];
const PINNED_PROGRAMS = [['helm', '3.19.0'], ['helm'], ['prometheus'], ['docker-compose'], ['cosign']];

/** Tests run the built CLI, so the build has to match the source. Installing here keeps it out of their time limits. */
export default async function setUp() {
  execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
  const { cacheFolder, findProgram, pinnedProgram } = await import('../../dist/adapters/programs/index.js');
  // Helm and kubectl live for a moment, and spend much of it collecting garbage.
  process.env.GOGC ??= '800';
  // Several servers share each core, where Go's idle threads would only spin.
  process.env.GOMAXPROCS ??= '1';
  // Tests that give a subprocess another HOME still share this cache.
  process.env.TIDEGATE_CACHE = cacheFolder();
  for (const name of PROGRAMS) await findProgram(name);
  for (const [name, version] of PINNED_PROGRAMS) await pinnedProgram(name, version);
}
