import { isAbsolute } from 'node:path';
import { formatSelector, matchesSelector, parseSelector, type Requirement } from '../../protocol/selector.js';
import { UNIT_PLACEHOLDER } from '../placeholders.js';
import { fitsImage, gitAddress, isBelow, localRepository, repositoryAddress, webAddress } from './addresses.js';
import type { ChartEntry, Entries, JobEntry, Key, Rules, Use, Values } from './model.js';
import { CURRENT_CONTEXT } from './model.js';
import { climbs, fits, fitsList, fitsPath, literal } from './patterns.js';

/** A path with its links followed, as far as it exists. */
export type RealPath = (path: string) => string;

type Matchers = { [K in Key]: (entry: Entries[K], value: Values[K], realPath: RealPath) => boolean };

const NAME_PART = /^[\w*{][\w.:*{}-]*$/;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const isUrlBelow = (entry: string, url: string): boolean => isBelow(webAddress(entry), webAddress(url));

const MATCHERS: Matchers = {
  steps: (entry, kind) => entry === kind,
  contexts: fits,
  variables: fits,
  releases: fitsName,
  eks: fitsName,
  clusterApi: fitsName,
  secrets: fitsName,
  configMaps: fitsName,
  resources: fitsName,
  files: isFileBelow,
  commands: fitsCommand,
  jobs: (entry, job) => differences(entry, job).length === 0,

  nodes(entry, { selector, node, disableEviction, karpenter }) {
    if ((disableEviction && !entry.disableEviction) || (karpenter && !entry.karpenter)) return false;
    const allowed = parseSelector(entry.selector);
    if (node) return matchesSelector(allowed, node.labels);
    return allowed.every((needed) => parseSelector(selector).some((given) => implies(given, needed)));
  },

  charts: (entry, { repository, chart = '', plainHttp }) =>
    isBelow(repositoryAddress(entry.repository), repositoryAddress(repository)) &&
    fitsPath(entry.chart ?? '*', chart) &&
    (!plainHttp || entry.plainHttp === true),

  git(entry, { url, branch = '', file = '' }, realPath) {
    if (!fits(entry.branch ?? '*', branch) || !fitsPath(entry.file ?? '**', file)) return false;
    const [folder, local] = [localRepository(entry.url), localRepository(url)];
    if (folder !== undefined && local !== undefined) return isFileBelow(folder, local, realPath);
    return entry.url === url || isBelow(gitAddress(entry.url), gitAddress(url));
  },

  'urls.charts': isUrlBelow,
  'urls.forges': isUrlBelow,
  'urls.checks': isUrlBelow,
  'urls.calendars': isUrlBelow,
  'urls.channels': isUrlBelow,
  'urls.silences': isUrlBelow,
  'urls.notifications': isUrlBelow,
};

/** Whether some entry of the rules allows a use. */
export function allows<K extends Key>(rules: Rules, { key, value }: Use<K>, realPath: RealPath): boolean {
  if (key === 'contexts' && !rules.contexts?.length) return value === CURRENT_CONTEXT;
  if (key === 'urls.charts' && rules.charts?.some((entry) => servesUrl(entry, value as string))) return true;
  const entries: Entries[K][] = rules[key] ?? [];
  const matches: Matchers[K] = MATCHERS[key];
  return entries.some((entry) => matches(entry, value, realPath));
}

/** The keys of an entry that keep it from allowing a Job. */
export function differences(entry: JobEntry, job: JobEntry): (keyof JobEntry)[] {
  const isNamed = (pattern: string | undefined, name: string | undefined): boolean =>
    name === undefined || (pattern !== undefined && fits(pattern, name));
  const isSet = (variable: string): boolean => (entry.env ?? []).some((pattern) => fitsVariable(pattern, variable));
  const agreement: Record<keyof JobEntry, boolean> = {
    image: fitsImage(entry.image, job.image),
    namespace: fitsPath(entry.namespace, job.namespace),
    serviceAccount: isNamed(entry.serviceAccount, job.serviceAccount),
    priorityClass: isNamed(entry.priorityClass, job.priorityClass),
    privileged: !job.privileged || entry.privileged === true,
    command: fitsList(entry.command ?? [], job.command ?? []),
    args: fitsList(entry.args ?? [], job.args ?? []),
    env: (job.env ?? []).every(isSet),
  };
  return (Object.keys(agreement) as (keyof JobEntry)[]).filter((key) => !agreement[key]);
}

/** Its parts become arguments of helm and aws, so none may pass for an option, whatever the pattern. */
function fitsName(pattern: string, name: string): boolean {
  return fitsPath(pattern, name) && name.split('/').every((part) => NAME_PART.test(part));
}

function fitsCommand([pattern = '', ...patterns]: string[], [program = '', ...args]: string[]): boolean {
  if (pattern === '**' && patterns.length === 0) return true;
  // A placeholder may be empty, and so join two dots.
  const mayClimb = climbs(program.replace(UNIT_PLACEHOLDER, '')) && pattern !== literal(program);
  return !mayClimb && fitsPath(pattern, program) && fitsList(patterns, args);
}

/** A variable without `=` takes its value from elsewhere, so only an entry for any value allows it. */
function fitsVariable(pattern: string, variable: string): boolean {
  const split = (text: string): string[] => text.split(/=(.*)/s, 2);
  const [[namePattern = '', valuePattern], [name = '', value]] = [split(pattern), split(variable)];
  return fits(namePattern, name) && (valuePattern === undefined || (value !== undefined && fits(valuePattern, value)));
}

function implies(given: Requirement, needed: Requirement): boolean {
  if (given.key !== needed.key) return false;
  if (given.operator === 'In') return given.values.every((value) => matchesSelector([needed], { [given.key]: value }));
  if (given.operator === 'DoesNotExist') return matchesSelector([needed], {});
  if (given.operator === 'NotIn' && needed.operator === 'NotIn')
    return needed.values.every((value) => given.values.includes(value));
  return formatSelector([given]) === formatSelector([needed]);
}

/** A repository's own files; for a registry its whole host, where its API and mostly its token service are. */
function servesUrl({ repository, plainHttp }: ChartEntry, url: string): boolean {
  const address = repositoryAddress(repository);
  if (address?.scheme !== 'oci') return isBelow(address, webAddress(url));
  const schemes = plainHttp || LOOPBACK.test(address.host) ? ['https', 'http'] : ['https'];
  const host = address.port ? `${address.host}:${address.port}` : address.host;
  return schemes.some((scheme) => isUrlBelow(`${scheme}://${host}`, url));
}

/** A `..` is refused unread, since whether it resolves would tell which folders exist. */
function isFileBelow(entry: string, path: string, realPath: RealPath): boolean {
  if (entry === path) return true;
  if (!isAbsolute(path) || path.split('/').includes('..')) return false;
  return `${realPath(path)}/`.startsWith(realPath(entry).replace(/\/?$/, '/'));
}
