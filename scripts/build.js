// Compiles src/ to dist/ and bundles the workflows and the CLI. Types are checked apart, by `npm run typecheck`.
import { transformFile } from '@swc/core';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';

const BUNDLE = 'dist/workflow-bundle.js';
const BUNDLE_INPUTS = '.cache/workflow-bundle.sha256';
const CLI_INPUTS = '.cache/cli-bundles.json';

const contentsOf = (file) => readFile(file, 'utf8').catch(() => undefined);

/** Replaces a file in one step, so that a program that is starting never reads half of it. */
async function publish(file, contents) {
  if ((await contentsOf(file)) === contents) return;
  await mkdir(dirname(file), { recursive: true });
  const draft = `${file}.${process.pid}`;
  await writeFile(draft, contents, { mode: contents.slice(0, 2) === '#!' ? 0o755 : 0o644 });
  await rename(draft, file);
}

/** See src/temporal/envconfig.ts. */
async function bundleEnvconfig(source) {
  const packages = ['@temporalio/envconfig', 'smol-toml'];
  const licences = await Promise.all(packages.map((name) => readFile(`node_modules/${name}/LICENSE`, 'utf8')));
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    entryPoints: [join('src', source)],
    bundle: true,
    platform: 'node',
    format: 'esm',
    banner: {
      js: `/*! ${packages.join(', ')}\n${licences.join('\n')}*/
import { createRequire } from 'node:module';
const require = createRequire(import.meta.url);`,
    },
    write: false,
  });
  await publish('dist/temporal/envconfig.js', outputFiles[0].text);
}

async function compile(source) {
  if (source === join('temporal', 'envconfig.ts')) return bundleEnvconfig(source);
  const jsc = { parser: { syntax: 'typescript' }, target: 'es2023', transform: { verbatimModuleSyntax: true } };
  const { code } = await transformFile(join('src', source), { jsc, swcrc: false });
  await publish(join('dist', source.replace(/\.ts$/, '.js')), code);
  if (source !== join('protocol', 'failure-converter.ts')) return;
  // Temporal's SDK loads it with require().
  const common = await transformFile(join('src', source), { jsc, swcrc: false, module: { type: 'commonjs' } });
  await publish('dist/protocol/failure-converter.cjs', common.code);
}

async function hashOf(files) {
  const hash = createHash('sha256');
  for (const text of await Promise.all(['package-lock.json', ...files].map(contentsOf))) hash.update(text ?? '');
  return hash.digest('hex');
}

async function bundleWorkflows(sources) {
  const inputs = await hashOf(sources.map((source) => join('src', source)));
  if ((await contentsOf(BUNDLE_INPUTS)) === inputs && (await contentsOf(BUNDLE))) return;

  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = resolve('src/workflows/index.ts');
  const payloadConverterPath = resolve('src/workflows/payload-converter.ts');
  const workflowInterceptorModules = [resolve('src/workflows/task-boundaries.ts')];
  const logger = new DefaultLogger('WARN');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    payloadConverterPath,
    failureConverterPath: resolve('src/workflows/failure-converter.ts'),
    workflowInterceptorModules,
    logger,
  });
  await publish(BUNDLE, code);
  await publish(BUNDLE_INPUTS, inputs);
}

async function bundleQuickCommands() {
  const stampOf = async (inputs) =>
    JSON.stringify({ hash: await hashOf(['scripts/bundle-cli.js', ...inputs]), inputs });
  const last = await contentsOf(CLI_INPUTS);
  if (last && existsSync('dist/cli/bundles') && last === (await stampOf(JSON.parse(last).inputs))) return;

  const { outputs, inputs } = await (await import('./bundle-cli.js')).bundleCli();
  for (const [file, contents] of outputs) await publish(file, contents);
  await publish(CLI_INPUTS, await stampOf(inputs));
}

if (process.argv.includes('--clean')) await rm('dist', { recursive: true, force: true });
const sources = (await readdir('src', { recursive: true })).filter((file) => file.endsWith('.ts')).sort();
await Promise.all(sources.map(compile));
await bundleWorkflows(sources.filter((file) => /^(workflows|protocol)\//.test(file)));
await bundleQuickCommands();
