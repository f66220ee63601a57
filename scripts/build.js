// Compiles src/ to dist/ and bundles the workflows and the CLI. Types are checked apart, by `npm run typecheck`.
import { transformFile } from '@swc/core';
import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';

const BUNDLE = 'dist/workflow-bundle.js';
const BUNDLE_INPUTS = '.cache/workflow-bundle.sha256';
const CLI_INPUTS = 'dist/cli/bundles/inputs.json';

const contentsOf = (file) => readFile(file, 'utf8').catch(() => undefined);

/** Replaces a file in one step, so that a program that is starting never reads half of it. */
async function publish(file, contents) {
  if ((await contentsOf(file)) === contents) return;
  await mkdir(dirname(file), { recursive: true });
  const draft = `${file}.${process.pid}`;
  await writeFile(draft, contents, { mode: contents.slice(0, 2) === '#!' ? 0o755 : 0o644 });
  await rename(draft, file);
}

async function compile(source) {
  const jsc = { parser: { syntax: 'typescript' }, target: 'es2023', transform: { verbatimModuleSyntax: true } };
  const { code } = await transformFile(join('src', source), { jsc, swcrc: false });
  await publish(join('dist', source.replace(/\.ts$/, '.js')), code);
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
  const { code } = await bundleWorkflowCode({ workflowsPath, payloadConverterPath, logger: new DefaultLogger('WARN') });
  await publish(BUNDLE, code);
  await publish(BUNDLE_INPUTS, inputs);
}

async function bundleQuickCommands() {
  const stampOf = async (inputs) =>
    JSON.stringify({ node: process.version, hash: await hashOf(['scripts/bundle-cli.js', ...inputs]), inputs });
  const last = await contentsOf(CLI_INPUTS);
  if (last && last === (await stampOf(JSON.parse(last).inputs))) return;

  const { outputs, inputs } = await (await import('./bundle-cli.js')).bundleCli();
  for (const [file, contents] of outputs) await publish(file, contents);
  await publish(CLI_INPUTS, await stampOf(inputs));
}

if (process.argv.includes('--clean')) await rm('dist', { recursive: true, force: true });
const sources = (await readdir('src', { recursive: true })).filter((file) => file.endsWith('.ts')).sort();
await Promise.all(sources.map(compile));
await bundleWorkflows(sources.filter((file) => /^(workflows|protocol)\//.test(file)));
await bundleQuickCommands();
