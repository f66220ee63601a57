import { formatSelector } from '../../protocol/selector.js';
import { shorten } from '../../protocol/text.js';
import { UNIT_PLACEHOLDER } from '../placeholders.js';
import { listOf } from '../suggest.js';
import { printable } from '../validation.js';
import { parseImage } from './addresses.js';
import { differences } from './judge.js';
import type { Entries, JobEntry, Key, PolicyFile, Use, Values } from './model.js';
import { literal } from './patterns.js';

interface Wording<K extends Key> {
  /** The narrowest entry that allows the value. It holds no part of a URL that may be a secret. */
  entry: (value: Values[K]) => Entries[K];
  /** Ends "does not allow". */
  subject: (entry: Entries[K], value: Values[K]) => string;
}

const MAX_SHOWN = 300;

function named(noun: string): { entry: (name: string) => string; subject: (entry: string, name: string) => string } {
  return { entry: anyFilling, subject: (_, name) => `${noun} ${name}` };
}

function requests(
  purpose: string,
  entry = withoutSecrets,
): { entry: (url: string) => string; subject: (url: string) => string } {
  return { entry, subject: (url) => `${purpose} to reach ${url}` };
}

const WORDING: { [K in Key]: Wording<K> } = {
  steps: { entry: String, subject: (kind) => `steps of the kind ${kind}` },
  contexts: { ...named('the context'), entry: literal },
  variables: named('the variable'),
  releases: named('the release'),
  eks: named('upgrading the EKS target'),
  clusterApi: named('upgrading the Cluster API target'),
  secrets: named('the Secret'),
  configMaps: named('the ConfigMap'),
  resources: named('a check on'),
  files: { ...named('the file'), entry: String },
  commands: { entry: (argv) => argv.map(literal), subject: (_, [program]) => `this command of ${program}` },
  jobs: { entry: jobEntry, subject: (_, { image, namespace }) => `this Job of ${image} in ${namespace}` },
  nodes: {
    entry: ({ selector, disableEviction, karpenter, node }) => ({
      selector: node ? selectorOf(node.name) : selector,
      disableEviction: disableEviction || undefined,
      karpenter: karpenter || undefined,
    }),
    subject({ selector, disableEviction, karpenter }, { node }) {
      const nodes = node ? `the node ${node.name}` : selector ? `the nodes ${selector}` : 'all nodes';
      return `upgrading ${nodes}${disableEviction ? ' with disableEviction' : ''}${karpenter ? ' by Karpenter' : ''}`;
    },
  },
  charts: {
    entry: ({ repository, chart, plainHttp }) => ({
      repository: withoutSecrets(repository),
      chart,
      plainHttp: plainHttp || undefined,
    }),
    subject: ({ repository, chart, plainHttp }) => `the chart ${chart} of ${repository}${plainHttp ? ' by HTTP' : ''}`,
  },
  git: {
    entry: ({ url, branch, file }) => ({
      url: url.replace(/^(https?:\/\/)[^/]*@/i, '$1'),
      branch,
      file: file && literal(file),
    }),
    subject: ({ url, branch, file }) => `${file} on ${branch ? `branch ${branch}` : 'the default branch'} of ${url}`,
  },
  'urls.charts': requests('chart downloads', originOf),
  'urls.forges': requests('pull requests'),
  'urls.checks': requests('checks'),
  'urls.calendars': requests('calendars', originOf),
  'urls.channels': requests('channels'),
  'urls.silences': requests('silences'),
  'urls.notifications': requests('notifications', originOf),
};

export function entryFor<K extends Key>({ key, value }: Use<K>): Entries[K] {
  const wording: Wording<K> = WORDING[key];
  return wording.entry(value);
}

/** One line that names the policy, what it refuses, and the entry and key that would allow it. */
export function refusalOf<K extends Key>({ name, rules }: PolicyFile, use: Use<K>): string {
  const wording: Wording<K> = WORDING[use.key];
  const entry = entryFor(use);
  const addition = `add ${shorten(JSON.stringify(entry), MAX_SHOWN)} to spec.${use.key}`;
  const remedy = (use.key === 'jobs' && widening(rules.jobs ?? [], use.value as JobEntry)) || addition;
  const subject = shorten(wording.subject(entry, use.value), MAX_SHOWN);
  return printable(`the policy ${name} does not allow ${subject}; to allow it, ${remedy}`);
}

/** For a Job whose image has an entry: what the nearest such entry lacks. */
function widening(entries: JobEntry[], job: JobEntry): string | undefined {
  const [nearest] = entries
    .map((entry, index) => ({ index, keys: differences(entry, job) }))
    .filter(({ keys }) => !keys.includes('image'))
    .sort((a, b) => a.keys.length - b.keys.length);
  if (!nearest) return undefined;
  const wanted = jobEntry(job);
  const settings = nearest.keys.map((key) => `${key}: ${shorten(JSON.stringify(wanted[key] ?? []), MAX_SHOWN)}`);
  return `spec.jobs[${nearest.index}] needs ${listOf(settings, 'and')}`;
}

function jobEntry({ image, privileged, command, args, env, ...names }: JobEntry): JobEntry {
  const exactly = (items: string[] | undefined): string[] | undefined =>
    items?.length ? items.map((item) => literal(String(item))) : undefined;
  const { name, tag, digest } = parseImage(image);
  return {
    image: anyFilling(digest === undefined ? `${name}:${tag ?? 'latest'}` : `${name}@${digest}`),
    ...names,
    privileged: privileged || undefined,
    command: exactly(command),
    args: exactly(args),
    env: exactly(env),
  };
}

function anyFilling(name: string): string {
  return name.replace(UNIT_PLACEHOLDER, '*').replace(/\*+/g, '*');
}

function selectorOf(node: string): string {
  return formatSelector([{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }]);
}

function withoutSecrets(url: string): string {
  return URL.canParse(url) ? originOf(url) + new URL(url).pathname.replace(/\/$/, '') : 'an address that is no URL';
}

function originOf(url: string): string {
  return URL.canParse(url) ? `${new URL(url).protocol}//${new URL(url).host}` : 'an address that is no URL';
}
