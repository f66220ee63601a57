// `npm run bench -- [CASE...] [options]`. See docs/measurements.md.
import { cpus, totalmem } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

const CASES = [
  'drain',
  'suc',
  'hops',
  'gap',
  'scale',
  'fleet',
  'asleep',
  'heartbeats',
  'startup',
  'chart-index',
  'route',
];

const USAGE = `Usage: npm run bench -- [CASE...] [options]

Cases (default: all): ${CASES.join(', ')}

  --pairs N       how often the two sides of a ratio are run (default: 3; scale 1; startup 20)
  --nodes N,N     scale: the sizes to run, the first being the yardstick (default: 100,1000)
  --pods N        scale: pods on each node (default: 10)
  --pending N     scale: for a shorter run, only so many nodes need the upgrade (default: all)
  --steer HOW     scale: taint, for taintPending; or surge, which also replaces each node once its successor is Ready
  --wide N        scale: how many nodes go at once (default: 10%)
  --clusters N,N  fleet: the sizes to run, the first being the yardstick (default: 50,500)
  --plans N       asleep: how many plans (default: 1000)
  --charts DIR    hops: a folder with packaged versions of one chart, to walk from the oldest through all the others
  --suc PROGRAM   suc: system-upgrade-controller's program; without it the case is not run
  --samples DIR   route: the folder of samples, for the comparison over real indexes
  --profile DIR   keep the worker's CPU profile and the plans' histories there; fleet: its histories
  --json          print a line of JSON for each figure

Exit codes: 0 every target met; 1 one missed, or a case failed; 2 bad usage.`;

function count(flag, text, least = 1) {
  if (text === undefined) return undefined;
  if (/^\d{1,5}$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`--${flag} is ${JSON.stringify(text)}; give a whole number from ${least} to 99999`);
}

function readArguments() {
  const texts = [
    'pairs',
    'nodes',
    'pods',
    'pending',
    'steer',
    'wide',
    'clusters',
    'plans',
    'charts',
    'suc',
    'samples',
    'profile',
  ].map((name) => [name, { type: 'string' }]);
  const options = { ...Object.fromEntries(texts), json: { type: 'boolean' }, help: { type: 'boolean', short: 'h' } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const unknown = positionals.find((name) => !CASES.includes(name));
  if (unknown) throw new Error(`There is no case ${JSON.stringify(unknown)}; choose from ${CASES.join(', ')}`);
  if (![undefined, 'taint', 'surge'].includes(values.steer))
    throw new Error(`--steer is ${JSON.stringify(values.steer)}; give taint or surge`);
  return {
    ...values,
    names: positionals.length > 0 ? positionals : CASES,
    pairs: count('pairs', values.pairs),
    nodes: values.nodes?.split(',').map((text) => count('nodes', text, 10)),
    pods: count('pods', values.pods, 0),
    wide: count('wide', values.wide),
    pending: count('pending', values.pending),
    clusters: values.clusters?.split(',').map((text) => count('clusters', text, 10)),
    plans: count('plans', values.plans),
    charts: values.charts && resolve(values.charts),
    suc: values.suc && resolve(values.suc),
    profile: values.profile && resolve(values.profile),
  };
}

function lineOf({ what, value, unit = '', atMost, detail }) {
  const shown = `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${unit}`;
  const verdict = atMost === undefined ? '' : `${value <= atMost ? 'met' : 'MISSED'} (at most ${atMost})`;
  return `  ${what.padEnd(58)}${shown.padEnd(12)}${verdict.padEnd(24)}${detail ?? ''}`.trimEnd();
}

/** A case yields figures: `{ what, value, unit, atMost, detail }`. */
async function runCase(name, options) {
  const { title, run } = await import(`./cases/${name}.js`);
  if (!options.json) console.log(`\n${name}: ${title}`);
  for await (const figure of run(options)) {
    console.log(options.json ? JSON.stringify({ case: name, ...figure }) : lineOf(figure));
    if (figure.value > figure.atMost) process.exitCode = 1;
  }
}

let options;
try {
  options = readArguments();
} catch (error) {
  console.error(`${error.message}. Add --help for usage.`);
  process.exit(2);
}

if (options.help) {
  console.log(USAGE);
} else {
  console.error(
    `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`,
  );
  for (const name of options.names) await runCase(name, options);
}
