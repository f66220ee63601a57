import { type Command, Option } from 'commander';
import { tidegateHome } from '../../home.js';
import type { Route } from '../../plan/model.js';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { visible } from '../../protocol/text.js';
import { printAside, printResult } from '../output.js';

const PATHS = ['every-version', 'every-minor', 'every-major', 'direct'] as const;
/** A comma parts two ranges, unless what follows it narrows the first, as in `>=1.8, <1.9`. */
const BETWEEN_RANGES = /,(?!\s*(?:<|=<|!=))/;

interface Options {
  repository: string;
  chart: string;
  from: string;
  to: string;
  path?: string[];
  stopsBy: Route['stopsBy'];
  exclude?: string[];
  finishMinor?: boolean;
  acceptMissingMinors?: string | true;
  plainHttp?: boolean;
}

export function addVersionsCommand(program: Command): void {
  program
    .command('versions')
    .description('list the chart versions that a release would be walked through')
    .requiredOption('--repository <url>', 'a chart repository, or an oci:// path')
    .requiredOption('--chart <name>', "the chart's name")
    .requiredOption('--from <version>', 'the deployed version')
    .requiredOption('--to <range>', 'the target: the newest match of a range, as in "1.9.*"')
    .option('--path <path>', `${PATHS.join(', ')}, or stops as in "8.3.*,8.5.*" (default: ${PATHS[0]})`, collect)
    .addOption(
      new Option('--stops-by <version>', 'which version the stops match').choices(['chart', 'app']).default('chart'),
    )
    .option('--exclude <ranges>', 'versions never to land on', collect)
    .option('--finish-minor', 'go to the newest patch of the current minor first')
    .option('--accept-missing-minors [minors]', 'minors that the repository may lack, as in 1.12,1.13; alone, any')
    .option('--plain-http', 'speak to an OCI registry without TLS')
    .action(async (options: Options) => {
      const { repository, chart, plainHttp, from, to } = options;
      const route = await readRoute(options);
      const { ChartRepositories } = await import('../../adapters/charts/repositories.js');
      const { listHops } = await import('../../activities/release/hops.js');
      const charts = new ChartRepositories({ env: process.env, home: tidegateHome() });
      const found = await listHops(charts, { repository, chart, plainHttp }, { from, range: to, route });
      const hops = found.map(({ version }) => version);
      printResult({ hops }, () => hops.map(visible));
      if (hops.length === 0) printAside(`No hops: ${from} is at or beyond ${to}.`);
    });
}

async function readRoute(options: Options): Promise<Route> {
  const { parseRange, requireVersion } = await import('../../plan/version-range.js');
  const { path = [PATHS[0]], stopsBy, exclude = [], finishMinor = false, acceptMissingMinors } = options;
  check('--from', [options.from], requireVersion);
  check('--to', [options.to], parseRange);
  check('--exclude', exclude, parseRange);
  const route = { stopsBy, exclude, finishMinor, acceptMissingMinors: readMinors(acceptMissingMinors) };

  const [word = ''] = path;
  const isWord = path.length === 1 && /^[a-z]{2}/i.test(word);
  if (!isWord) {
    check('--path', path, parseRange);
    return { ...route, path };
  }
  const { simplify, suggest } = await import('../../plan/suggest.js');
  const named = PATHS.find((name) => simplify(name) === simplify(word));
  if (!named) throw new UsageError(`--path: "${word}" is not a path. ${suggest(word, PATHS)}`);
  if (stopsBy === 'app')
    throw new UsageError('--stops-by: --path names no stops. Give some, as in --path "17.3.*,17.5.*".');
  return { ...route, path: named };
}

function readMinors(text: string | boolean = false): Route['acceptMissingMinors'] {
  if (typeof text === 'boolean') return text;
  const minors = collect(text);
  const odd = minors.find((minor) => !/^v?\d+\.\d+$/.test(minor));
  if (odd === undefined) return minors;
  throw new UsageError(`--accept-missing-minors: "${odd}" is not a minor version. Write it as 1.12.`);
}

function check(flag: string, texts: string[], read: (text: string) => unknown): void {
  try {
    // An empty range means any version to Helm, but here it is more likely an unset variable.
    if (texts.some((text) => text.trim() === '')) throw new UsageError('a value is empty; give one, as in 1.9.0');
    for (const text of texts) read(text);
  } catch (error) {
    throw new UsageError(`${flag}: ${messageOf(error)}.`);
  }
}

/** Takes a list in a repeated flag, with commas, or as the plan writes it: `["8.3.*", "8.5.*"]`. */
function collect(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .replace(/[[\]"']/g, '')
      .split(BETWEEN_RANGES)
      .map((item) => item.trim()),
  ];
}
