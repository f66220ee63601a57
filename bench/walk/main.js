// `npm run walk -- FOLDER [CHART...]`: real charts across their years, on the sandbox. See docs/measurements.md.
import { delimiter, dirname, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { pinnedProgram } from '../../dist/adapters/programs/index.js';
import { serveFolder } from './repository.js';
import { walkChart } from './walk.js';

const USAGE = `Usage: npm run walk -- FOLDER [CHART...] [--helm VERSION] [--verbose]

Installs the oldest usable version of each chart that is packaged anywhere under FOLDER, previews the walk to the
newest, fixes what the preview names, runs the walk, and counts the halts.

  FOLDER/CHART.values.yaml   optional: the values that it is installed with
  FOLDER/CHART.step.yaml     optional: keys of its step, for what only a person can fix; its hooks are run
  --helm VERSION             the helm that installs and upgrades (default: the sandbox's)
  --verbose                  print each blocker and warning

Exit codes: 0 no halt that the preview did not name; 1 such a halt, or a walk that did not end; 2 bad usage.`;

function refuse(message) {
  console.error(`${message}. Add --help for usage.`);
  process.exit(2);
}

function readArguments() {
  const options = { helm: { type: 'string' }, verbose: { type: 'boolean' }, help: { type: 'boolean', short: 'h' } };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse(error.message);
  }
}

const { values, positionals } = readArguments();
const [folder, ...wanted] = positionals;
if (values.help) {
  console.log(USAGE);
  process.exit(0);
}
if (folder === undefined) refuse('Name a folder of packaged charts');
process.env.PATH = dirname(await pinnedProgram('helm', values.helm)) + delimiter + process.env.PATH;

const repository = await serveFolder(resolve(folder)).catch((error) => refuse(error.message));
const unknown = wanted.find((name) => !repository.charts.has(name));
if (unknown) refuse(`${folder} has no chart ${unknown}; it has ${[...repository.charts.keys()].join(', ')}`);

const COLUMNS = ['Chart', 'From', 'To', 'Hops', 'Blockers named', 'Warnings', 'Halts not named'];
const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);
printRow(COLUMNS);
printRow(COLUMNS.map(() => '---'));
for (const chart of wanted.length > 0 ? wanted : repository.charts.keys()) {
  const { from, to, hops, blockers, warnings, halts, unfixed } = await walkChart(repository, chart);
  printRow([chart, from, to, hops, blockers.length, warnings.length, halts.length]);
  const lines = { halt: halts, unfixed, ...(values.verbose && { blocker: blockers, warning: warnings }) };
  for (const [label, messages] of Object.entries(lines))
    for (const text of messages) console.error(`  ${label}: ${text}`);
  if (halts.length + unfixed.length > 0) process.exitCode = 1;
}
repository.close();
