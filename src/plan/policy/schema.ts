import * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import { formatSelector, parseSelector } from '../../protocol/selector.js';
import { UNIT_PLACEHOLDER } from '../placeholders.js';
import { anyMapping, choice, type Field, field, flag, matching, readText, text, textField } from '../schema/fields.js';
import { context } from '../schema/names.js';
import { block, optionalList } from '../schema/structure.js';
import { STEP_KINDS } from '../steps/index.js';
import { quote } from '../validation.js';
import { gitAddress, localRepository, parseImage, webAddress } from './addresses.js';
import type { Rules } from './model.js';

export const POLICY_KIND = 'WorkerPolicy';
export const MAX_ENTRIES = 1000;

const HOST_PATTERN = /^(\*|(\*\.)?[^*]+)$/;

function entries<T>(entry: Field<T>, description: string): Field<T[] | undefined> {
  return optionalList(entry, MAX_ENTRIES).describe(description);
}

/** From `least` to `most` parts, or fewer that end in `**`. */
function path(title: string, least: number, most = least): Field<string> {
  return textField(title, (value) => {
    const parts = value.split('/');
    const isCounted = parts.length <= most && (parts.length >= least || parts.at(-1) === '**');
    if (isCounted && parts.every((part) => /^[\w.:*-]+$/.test(part))) return value;
    throw new UsageError(`${quote(value)} is not ${title}. Write it so, with * for any part.`);
  });
}

/** Kubernetes names are in lower case, so another spelling would silently fit nothing. */
function lowerCase(name: Field<string>): Field<string> {
  return name.transform((value) => value.toLowerCase());
}

function address(...schemes: string[]): Field<string> {
  return textField('URL', (value) => {
    // Judged before anything quotes it.
    if (/[@?#]/.test(value.replace(/^(\w+:\/\/[^/]*\/[^@?#]*)@/, '$1')))
      throw new UsageError('an entry has no user name, password, query or fragment. Give only the host and path.');
    const { scheme = '', host = '', segments = [] } = (!/\s/.test(value) && webAddress(value)) || {};
    if (!schemes.includes(scheme) || !value.includes('://'))
      throw new UsageError(`${quote(value)} is not a URL of that kind. Begin it with ${schemes.join(':// or ')}://.`);
    requirePlainStars(value, host, segments);
    return value;
  });
}

function requirePlainStars(value: string, host: string, segments: string[]): void {
  if (!HOST_PATTERN.test(host))
    throw new UsageError(`${quote(value)} has a * inside its host. Write *.example.com, or * for any host.`);
  if (segments.some((segment) => segment.includes('*')))
    throw new UsageError(`${quote(value)} has a * in its path. Remove it: an entry allows all that is below it.`);
}

const gitUrl = textField('Git URL', (value) => {
  if (/^https?:\/\/[^/]*@|^\w+:\/\/[^/]*:[^/]*@/i.test(value))
    throw new UsageError('an entry has no user name or password. Give only the host and path.');
  const remote = gitAddress(value);
  if (remote) requirePlainStars(value, remote.host, remote.segments);
  if (remote ?? localRepository(value)) return value;
  throw new UsageError(
    `${quote(value)} is not a Git URL. Write https://HOST/PATH, USER@HOST:PATH or an absolute path.`,
  );
});

const file = textField('path', (value) => {
  if (!value.includes('*')) return value;
  throw new UsageError(`${quote(value)} has a *. Name a file, or a folder for all that is in it.`);
});

const image = textField('image', (value) => {
  const { name, digest } = parseImage(value);
  if (value === '*') throw new UsageError('"*" would be an official image of Docker Hub. Write "**" for any image.');
  if (/^[\w.:/*[\]-]+$/.test(name) && !name.includes('//') && /^\w+:[\da-f]+$/.test(digest ?? 'a:0')) return value;
  throw new UsageError(`${quote(value)} is not an image. Write registry/name, with :tag or @digest for only that one.`);
});

const selector = field({ title: 'selector', type: 'string' }, (value) => {
  const written = readText(value).trim();
  if (written === '') throw new UsageError('this is empty. Write "*" for all nodes.');
  return written === '*' ? '' : formatSelector(parseSelector(written));
});

/** Spelled as a plan's are after reading. */
const word = field({ title: 'text', type: ['string', 'number', 'boolean'] }, (value) =>
  readText(value).replace(UNIT_PLACEHOLDER, '{{$1}}'),
);
const words = z.array(word, 'this is a list. Write it as [program, argument], with "**" for any further arguments.');
const name = lowerCase(matching('name', /^[\w.*-]+$/, 'Use letters, digits, "-" and ".", and * for any run of them.'));

const nodes = block({
  selector: selector.describe('The nodes that steps may select, or `"*"` for all.'),
  disableEviction: flag.optional().describe('Their pods may be deleted, past disruption budgets.'),
  karpenter: flag.optional().describe('Their NodeClaims may be deleted.'),
});

const job = block({
  image: image.describe('Without a tag or digest, any version of it.'),
  namespace: name.describe('Where it may run.'),
  serviceAccount: name.optional().describe('The service account that it may name.'),
  priorityClass: name.optional().describe('The priority class that it may name.'),
  privileged: flag.optional().describe('It may run on a node, mount host paths, or gain privileges.'),
  command: words.optional().describe("Default: only the image's own entry point."),
  args: words.optional().describe('Default: none.'),
  env: optionalList(word).describe('The variables that it may set: `NAME`, or `NAME=VALUE`.'),
});

const chart = block({
  repository: address('https', 'http', 'oci').describe('This repository, and those below it.'),
  chart: matching('chart name', /^[\w.+*-]+$/, 'Give the name alone.')
    .optional()
    .describe('Default: any.'),
  plainHttp: flag.optional().describe('A registry may be reached without TLS.'),
});

const git = block({
  url: gitUrl.describe('This repository, and those below it.'),
  branch: text.optional().describe('Default: any.'),
  file: text.optional().describe('The file that holds the version. Default: any.'),
});

const url = address('https', 'http');
const urls = block({
  charts: entries(url, 'Where repositories may send the worker for archives, redirects and tokens.'),
  forges: entries(url, 'What `pullRequest.api` may name.'),
  checks: entries(url, 'For `http` and `prometheus` checks.'),
  calendars: entries(url, 'For calendar feeds.'),
  channels: entries(url, 'For release channels.'),
  silences: entries(url, 'For Alertmanager.'),
  notifications: entries(url, 'For webhooks and Slack.'),
});

const spec = block({
  steps: entries(choice(...Object.keys(STEP_KINDS)), 'The kinds of step.'),
  contexts: entries(context, 'Kubeconfig contexts. Default: only `(current)`, for plans that name none.'),
  nodes: entries(nodes, 'The nodes that may be cordoned, drained and upgraded.'),
  eks: entries(path('REGION/CLUSTER or REGION/CLUSTER/NODEGROUP', 2, 3), 'EKS control planes and node groups.'),
  clusterApi: entries(
    lowerCase(path('NAMESPACE/CLUSTER or NAMESPACE/CLUSTER/MACHINEDEPLOYMENT', 2, 3)),
    'Control planes and pools of Cluster API.',
  ),
  releases: entries(lowerCase(path('NAMESPACE/NAME', 2)), 'The Helm releases that may be installed or upgraded.'),
  charts: entries(chart, 'Chart repositories and registries.'),
  git: entries(git, 'Git repositories, with their usual API.'),
  jobs: entries(job, 'The Jobs that may be created.'),
  commands: entries(
    words.refine((argv) => Boolean(argv[0]), 'this command names no program. Write it as [program, argument].'),
    'The commands that may run on the worker.',
  ),
  urls: urls.nullish().describe('Where the worker may send requests, by purpose.'),
  files: entries(file, 'Values files, calendars and keys, or their folders.'),
  secrets: entries(lowerCase(path('NAMESPACE/NAME', 2)), 'The Secrets that plans may name.'),
  configMaps: entries(lowerCase(path('NAMESPACE/NAME', 2)), 'The ConfigMaps that plans may name.'),
  resources: entries(lowerCase(path('KIND/NAMESPACE/NAME', 3)), 'The other objects that checks may read.'),
  variables: entries(
    matching('variable', /^[\w*]+$/, 'Write it as TIDEGATE_NOTIFY_SLACK, with * for any run of characters.'),
    "The worker's variables that plans may name.",
  ),
});

/** The keys of `spec`, in the order in which a policy is written. */
export const SPEC_KEYS = Object.keys(spec.shape);

export const policyDocument = block({
  apiVersion: choice('tidegate/v1'),
  kind: choice(POLICY_KIND),
  metadata: anyMapping.optional(),
  spec: spec.nullable(),
});

/** The format as JSON Schema, for editors. */
export function policyJsonSchema(): z.core.JSONSchema.JSONSchema {
  return z.toJSONSchema(policyDocument.meta({ title: 'Tidegate worker policy' }), { io: 'input', target: 'draft-7' });
}

export function rulesOf({ spec: written }: z.output<typeof policyDocument>): Rules {
  const { urls: byPurpose, ...lists } = written ?? {};
  return { ...lists, ...Object.fromEntries(Object.entries(byPurpose ?? {}).map(([key, it]) => [`urls.${key}`, it])) };
}
