// Makes the bundles that src/cli/main.ts loads, out of the modules in dist/.
import { build } from 'esbuild';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { BUNDLED_COMMANDS, codeCacheFileOf, codeCacheHeaderOf, compile, fileOf } from '../dist/cli/bundle.js';

/** Leaves out what only the commands of other bundles, or of none, load as they run. */
function onlyCommandsOf(bundle) {
  const used = [...BUNDLED_COMMANDS[bundle], ...(bundle === 'client' ? ['controls', 'session'] : [])];
  function resolve({ kind, importer, path }) {
    const user = /cli[\\/](?:commands[\\/]([^\\/]+)|(session))\.js$/.exec(importer)?.slice(1).join('');
    return kind === 'dynamic-import' && user && !used.includes(user) ? { path, external: true } : undefined;
  }
  return { name: 'only-commands', setup: (bundler) => bundler.onResolve({ filter: /^\.\.\// }, resolve) };
}

/**
 * Temporal's client builds an object for each message and field of its protocol as it loads. This leaves out Temporal
 * Cloud's management API, and the HTTP routes of methods. V8 also reads JSON faster than a literal.
 */
const leanProtos = {
  name: 'lean-protos',
  setup(bundler) {
    bundler.onLoad({ filter: /@temporalio[\\/]proto[\\/]protos[\\/]json-module\.js$/ }, ({ path }) => {
      const source = readFileSync(path, 'utf8');
      const [, before, literal, after] = /^(.*?\.addJSON\()(\{.*\n\})(\);.*)$/s.exec(source);
      const protos = JSON.parse(literal, (key, value) => (value?.requestType ? withoutOptions(value) : value));
      delete protos.temporal.nested.api.nested.cloud;
      return { contents: `${before}JSON.parse(${JSON.stringify(JSON.stringify(protos))})${after}` };
    });
  },
};

function withoutOptions({ options, parsedOptions, ...method }) {
  return method;
}

/** The bytecode of every function: which of them a command needs would show only by running it. */
function codeCacheOf(bundle, code) {
  setFlagsFromString('--no-lazy');
  const script = compile(bundle, code);
  setFlagsFromString('--lazy');
  return Buffer.concat([codeCacheHeaderOf(code), script.createCachedData()]);
}

/** One such character, in a comment or a pattern, would double the string that Node has to read the script into. */
function inAscii(code) {
  return code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

async function make(bundle) {
  const { outputFiles, metafile } = await build({
    entryPoints: ['dist/cli/execute.js'],
    bundle: true,
    platform: 'node',
    format: 'cjs',
    supported: { 'dynamic-import': false },
    // Needed only to install and start the embedded Temporal, and to read a calendar.
    external: ['execa', 'undici', 'ical.js'],
    define: { 'import.meta.url': 'builtFileUrl' },
    banner: {
      js: "'use strict';const builtFileUrl = require('node:url').pathToFileURL(`${__dirname}/../../built-file.js`).href;",
    },
    plugins: [onlyCommandsOf(bundle), leanProtos],
    minifyWhitespace: true,
    metafile: true,
    write: false,
  });
  const text = inAscii(outputFiles[0].text);
  const code = `// ${createHash('sha256').update(text).digest('hex')}\n${text}`;
  const cache = bundle === 'client' && { [codeCacheFileOf(bundle)]: codeCacheOf(bundle, code) };
  return {
    outputs: { [fileOf(bundle)]: code, ...cache },
    inputs: [...Object.keys(metafile.inputs), 'dist/cli/bundle.js'],
  };
}

/** Returns the files to write, with their contents, and the files of dist/ that went into them. */
export async function bundleCli() {
  const made = await Promise.all(Object.keys(BUNDLED_COMMANDS).map(make));
  return {
    outputs: made.flatMap(({ outputs }) => Object.entries(outputs)),
    inputs: [...new Set(made.flatMap(({ inputs }) => inputs))].filter((file) => file.startsWith('dist/')),
  };
}
