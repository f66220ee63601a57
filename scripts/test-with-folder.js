// Runs the tests that need a folder which is not part of the project. Usage: npm run test:SUITE -- FOLDER [jest arguments]
import { spawnSync } from 'node:child_process';
import { accessSync, constants, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';

const FLUX_SOURCES = ['gitrepositories', 'helmrepositories', 'helmcharts', 'ocirepositories', 'buckets'];

const SUITES = {
  samples: { variable: 'TIDEGATE_SAMPLES', tier: 'samples', holds: 'the public files that CONTRIBUTING.md lists' },
  flux: {
    variable: 'TIDEGATE_FLUX',
    tier: 'slow',
    path: 'test/flux',
    holds: "Flux's source-controller, kustomize-controller and helm-controller, and their CRDs as crds/*.yaml",
    programs: ['source-controller', 'kustomize-controller', 'helm-controller'],
    crds: [
      ...[...FLUX_SOURCES, 'externalartifacts'].map((plural) => `${plural}.source.toolkit.fluxcd.io`),
      'kustomizations.kustomize.toolkit.fluxcd.io',
      'helmreleases.helm.toolkit.fluxcd.io',
    ],
  },
  argocd: {
    variable: 'TIDEGATE_ARGOCD',
    tier: 'slow',
    path: 'test/argocd',
    holds: "Argo CD's programs and CRDs, as docs/argocd.md lists them",
  },
};

function isProgram(file) {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

const isFolder = (path) => statSync(path, { throwIfNoEntry: false })?.isDirectory();

function whyUnfit(folder, { programs = [], crds = [] }) {
  if (!folder || folder.startsWith('-')) return 'no folder is given';
  if (!isFolder(folder)) return `${folder} is not a folder`;
  const files = isFolder(join(folder, 'crds')) ? readdirSync(join(folder, 'crds')) : [];
  const manifests = files
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => readFileSync(join(folder, 'crds', file), 'utf8'));
  const missing = [
    ...programs.filter((name) => !isProgram(join(folder, name))).map((name) => `the program ${name}`),
    ...crds.filter((name) => !manifests.some((text) => text.includes(`name: ${name}`))).map((it) => `the CRD ${it}`),
  ];
  return missing.length > 0 ? `${folder} lacks ${missing.join(', ')}` : undefined;
}

const [name, given, ...rest] = process.argv.slice(2);
const suite = SUITES[name];
// npm runs a script in the project's root, wherever the user is.
const folder = given && !given.startsWith('-') ? resolve(process.env.INIT_CWD ?? '.', given) : given;
const why = whyUnfit(folder, suite);
if (why) {
  console.error(`Cannot run test:${name}: ${why}. Run "npm run test:${name} -- FOLDER", with ${suite.holds} in it.`);
  process.exit(2);
}
// Jest joins paths by "or", so the suite's own would undo a narrower one. A scenario file is in no tier.
const paths = suite.path && !rest.some((argument) => argument.startsWith('test/')) ? [suite.path] : [];
const tier = rest.some((argument) => argument.includes('.scenarios')) ? 'scenarios' : suite.tier;
const env = { ...process.env, [suite.variable]: folder, TIDEGATE_TEST_TIER: tier };
process.exit(spawnSync('npm', ['test', '--silent', '--', ...paths, ...rest], { env, stdio: 'inherit' }).status ?? 1);
