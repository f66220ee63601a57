// Makes the bundles that src/cli/bundle.ts loads, out of the modules in dist/.
import { build } from 'esbuild';
import { createHash } from 'node:crypto';
import { Script } from 'node:vm';
import { BUNDLED_COMMANDS, evaluate, filesOf, stampOf } from '../dist/cli/bundle.js';

/** V8 compiles a function when it is first called, so these call what the commands will. They connect to nothing. */
const REHEARSALS = {
  offline: `await (await import('./plan/file.js')).loadPlanFile('examples/harbor.yaml');`,
  client: `await Promise.all([import('./client/tidegate.js'), import('@temporalio/envconfig')]);`,
};

function entryOf(bundle) {
  return `
    export { execute } from './cli/execute.js';
    export async function rehearse() {
      (await import('./cli/program.js')).createProgram().helpInformation();
      ${REHEARSALS[bundle]}
    }`;
}

/** Leaves out what only the commands of other bundles, or of none, load as they run. */
function onlyCommandsOf(bundle) {
  const used = [...BUNDLED_COMMANDS[bundle], ...(bundle === 'client' ? ['controls', 'session'] : [])];
  function resolve({ kind, importer, path }) {
    const user = /cli[\\/](?:commands[\\/]([^\\/]+)|(session))\.js$/.exec(importer)?.slice(1).join('');
    return kind === 'dynamic-import' && user && !used.includes(user) ? { path, external: true } : undefined;
  }
  return { name: 'only-commands', setup: (bundler) => bundler.onResolve({ filter: /^\.\.\// }, resolve) };
}

/** One such character, in a comment or a pattern, would double the string that Node has to read the script into. */
function inAscii(code) {
  return code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

async function make(bundle) {
  const { outputFiles, metafile } = await build({
    stdin: { contents: entryOf(bundle), resolveDir: 'dist' },
    bundle: true,
    platform: 'node',
    format: 'cjs',
    supported: { 'dynamic-import': false },
    // Needed only to install and start the embedded Temporal.
    external: ['execa', 'undici'],
    define: { 'import.meta.url': 'builtFileUrl' },
    plugins: [onlyCommandsOf(bundle)],
    minifyWhitespace: true,
    metafile: true,
    write: false,
  });
  const code = inAscii(outputFiles[0].text);
  const hash = createHash('sha256').update(code).digest('hex');
  const source = `// ${hash}\n(function (module, require, builtFileUrl) {'use strict';${code}\n})`;
  const files = filesOf(bundle);
  const script = new Script(source, { filename: files.script });
  await evaluate(script).rehearse();
  const compiled = Buffer.concat([Buffer.from(stampOf(source)), script.createCachedData()]);
  return { outputs: { [files.compiled]: compiled, [files.script]: source }, inputs: Object.keys(metafile.inputs) };
}

/** Returns the files to write, with their contents, and the files of dist/ that went into them. */
export async function bundleCli() {
  const made = await Promise.all(Object.keys(BUNDLED_COMMANDS).map(make));
  return {
    outputs: made.flatMap(({ outputs }) => Object.entries(outputs)),
    inputs: [...new Set(made.flatMap(({ inputs }) => inputs))].filter((file) => file.startsWith('dist/')),
  };
}
