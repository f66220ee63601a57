import { parse as parseCel } from '@marcbachmann/cel-js';
import * as z from 'zod';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { LIMITS } from '../limits.js';
import { quote } from '../validation.js';
import type { Check } from '../model.js';
import { didYouMean, nearest } from '../suggest.js';
import { command } from './actions.js';
import { choice, duration, matching, text, textField, timeLimit } from './fields.js';
import { credentials, NAMESPACE, namespace, OBJECT_NAME, selector, url } from './names.js';
import { block, exactlyOne, optionalList } from './structure.js';

const REQUEST_TIMEOUT_MS = 10_000;
const COMMAND_TIMEOUT_MS = 60_000;

/** Each kind, with kubectl's short name for it. */
const KINDS = {
  node: 'no',
  deployment: 'deploy',
  statefulset: 'sts',
  daemonset: 'ds',
  replicaset: 'rs',
  rollout: 'ro',
  pod: 'po',
  job: 'job',
  persistentvolumeclaim: 'pvc',
  apiservice: 'apiservice',
  customresourcedefinition: 'crd',
};
const CLUSTER_SCOPED = ['node', 'apiservice', 'customresourcedefinition'];

function kindOf(written: string): string {
  const word = written.toLowerCase().replace(/\..*/, '');
  const known = Object.entries(KINDS).find(([kind, short]) => [kind, `${kind}s`, short].includes(word));
  if (known) return known[0];
  // Any other kind may be an operator's, so only a slip of the same length is taken for a mistake.
  const meant = nearest(
    word,
    Object.keys(KINDS).filter((kind) => kind.length > 7 && Math.abs(kind.length - word.length) < 2),
  );
  if (meant) throw new UsageError(`${quote(written)} is not a kind of workload. ${didYouMean(meant)}`);
  return word;
}

export const objectRef = textField('object', (value) => {
  const [written = '', ...names] = value.split('/');
  const kind = kindOf(written);
  const isClusterScoped = Object.hasOwn(KINDS, kind) ? CLUSTER_SCOPED.includes(kind) : names.length === 1;
  const patterns = isClusterScoped ? [OBJECT_NAME] : [NAMESPACE, OBJECT_NAME];
  const named =
    names.length === patterns.length && patterns.every((pattern, index) => pattern.test(names[index] ?? ''));
  if (named && /^[a-z][a-z0-9]*$/.test(kind)) return [kind, ...names].join('/');
  throw new UsageError(
    `${quote(value)} does not name an object. Write KIND/NAMESPACE/NAME, or KIND/NAME if it is cluster-scoped.`,
  );
});

const expression = textField('CEL', (value) => {
  try {
    parseCel(value);
    return value;
  } catch (error) {
    throw new UsageError(
      `${quote(value)} is not a CEL expression (${messageOf(error).split('\n')[0]}). Write it as in "status.phase == 'Ready'".`,
    );
  }
});

const webUrl = url('http', 'https');
const webCredentials = credentials('`token`, or `username` and `password`');

const prometheus = block({
  url: webUrl.describe("The server's address, without `/api/v1`."),
  query: text.describe('A PromQL query that returns what is wrong.'),
  credentials: webCredentials,
});

const http = block({
  url: webUrl.describe('The address to GET.'),
  expr: expression.optional().describe('Must be true of the answer, as in `body.status == "healthy"`.'),
  credentials: webCredentials,
});

const resource = block(
  {
    apiVersion: matching(
      'API version',
      /^([a-z0-9][-a-z0-9.]*\/)?[a-z][a-z0-9]*$/,
      'Write it as v1 or ceph.rook.io/v1.',
    ).describe('As in a manifest.'),
    kind: matching('kind', /^[a-z][a-z0-9]*$/i, 'Write it as in a manifest, such as CephCluster.').describe(
      'As in a manifest.',
    ),
    namespace: namespace.optional().describe('The namespace to look in. Default: all.'),
    name: matching('name', /^[^\s/%?#]*[^\s/%?#.]$/, 'Give the name of one object.')
      .optional()
      .describe('The name of one object. Default: all of the kind.'),
    selector: selector.optional().describe('A label selector for the objects, in place of `name`.'),
    expr: expression.describe('Must be true of every object, as in `status.phase == "Ready"`.'),
  },
  ({ has, complain }) => {
    if (has('name') && has('selector')) complain('name and selector cannot be used together. Keep one.', 'selector');
  },
);

const check = block(
  {
    prometheus: prometheus.optional().describe('Passes when the query returns nothing.'),
    http: http.optional().describe('Passes on a 2xx answer for which `expr`, if given, is true.'),
    resource: resource.optional().describe('Passes when some object matches, and `expr` holds for all that do.'),
    command: command.optional().describe('Passes when this command exits 0 on the worker.'),
    timeout: timeLimit.optional().describe('The time limit for one try. Default: `10s`, or `1m` for a command.'),
  },
  (keys) => exactlyOne(keys, 'prometheus', 'http', 'resource', 'command'),
).transform(({ prometheus, http, resource, command, timeout }): Check => {
  const timeoutMs = timeout ?? (command ? COMMAND_TIMEOUT_MS : REQUEST_TIMEOUT_MS);
  if (prometheus) return { kind: 'prometheus', ...prometheus, timeoutMs };
  if (http) return { kind: 'http', ...http, timeoutMs };
  if (command) return { kind: 'command', argv: command, timeoutMs };
  if (!resource) return z.NEVER;
  const { expr, ...query } = resource;
  return { kind: 'resource', resource: query, expr, timeoutMs };
});

/** It has no defaults of its own, because a step's settings are laid over the plan's. */
export const health = block({
  strategy: choice('none', 'affected', 'cluster').optional().describe('What must be healthy. Default: `affected`.'),
  stableFor: duration.optional().describe('How long health must hold after a unit, without a break. Default: `30s`.'),
  timeout: timeLimit.optional().describe('How long a unit has to recover before the run halts. Default: `30m`.'),
  ignore: optionalList(objectRef).describe(
    'Objects whose health is never judged, as `node/NAME` or `KIND/NAMESPACE/NAME`.',
  ),
  checks: optionalList(check.meta({ id: 'check' }), LIMITS.checks).describe(
    'Checks that must pass before and after every unit.',
  ),
})
  .meta({ id: 'health' })
  .nullish();

export type HealthSettings = z.output<typeof health>;
