import * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import { isMapping } from '../json.js';
import { LIMITS } from '../limits.js';
import type { Action, Drain, NodeRollout, NodeStep, Replacement } from '../model.js';
import { acceptedHazards } from '../schema/accept.js';
import { amount } from '../schema/amount.js';
import { action, actionOf, command, job, when } from '../schema/actions.js';
import { choice, duration, field, flag, readText, timeLimit, verbatim } from '../schema/fields.js';
import { objectRef } from '../schema/health.js';
import { KUBERNETES_VERSION, objectName, selector, url, versionField } from '../schema/names.js';
import { block, either, exactlyOne, type Keys, optionalList } from '../schema/structure.js';
import { isLabelKey, isLabelValue } from '../../protocol/selector.js';
import { quote } from '../validation.js';
import { type StepKind, untimed } from './kind.js';

const MAX_NODES = 100_000;

const version = versionField('version', (text) => {
  if (/^\w[\w.+~:-]{0,127}$/.test(text)) return text;
  throw new UsageError(`${quote(text)} is not one exact version. Write it as v1.34.3 or v1.34.3+k3s1.`);
});

const workload = objectRef.refine(
  (written) => !String(written).startsWith('node/'),
  'a node is not a workload. Write KIND/NAMESPACE/NAME.',
);

const drainOptions = block({
  timeout: timeLimit.prefault('15m').describe('How long a drain may take before the node is uncordoned and deferred.'),
  force: flag.prefault(false).describe('Also removes pods that no controller will replace.'),
  deleteEmptyDirData: flag.prefault(true).describe('Also removes pods with emptyDir volumes, whose data is lost.'),
  disableEviction: flag
    .prefault(false)
    .describe('Deletes pods instead of evicting them, which ignores PodDisruptionBudgets.'),
  gracePeriod: duration.optional().describe("How long a pod has to stop. Default: the pod's own."),
  podSelector: selector.optional().describe('Drains only the pods that match.'),
  skipWaitForDeleteTimeout: duration
    .optional()
    .describe('Stops waiting for a terminating pod this long after its grace period has ended.'),
  waitFor: selector.optional().describe('Pods to wait for instead of evicting them.'),
  evictTogether: optionalList(workload).describe(
    'Workloads with no PodDisruptionBudget whose pods on a node may all be down at once, as `statefulset/db/pg`.',
  ),
  volumeDetachTimeout: duration
    .optional()
    .describe("How long to wait for the evicted pods' volumes to detach. Default: `2m`, or `timeout` if that is less."),
}).transform((options): Drain => ({
  mode: 'evict',
  timeoutMs: options.timeout,
  force: options.force,
  deleteEmptyDirData: options.deleteEmptyDirData,
  disableEviction: options.disableEviction,
  gracePeriodMs: options.gracePeriod,
  podSelector: options.podSelector || undefined,
  skipWaitForDeleteAfterMs: options.skipWaitForDeleteTimeout || undefined,
  waitFor: options.waitFor || undefined,
  evictTogether: options.evictTogether,
  volumeDetachTimeoutMs: options.volumeDetachTimeout,
}));

const drainMode = choice('auto', 'evict', 'cordon-only', 'none').transform((mode): Drain => ({
  ...drainOptions.parse({}),
  mode,
}));

const labelValue = field({ title: 'text', type: ['string', 'number', 'boolean'] }, (value) => {
  const text = readText(value);
  if (isLabelValue(text.replace(/\{\{[^{}]*\}\}/g, 'x'))) return text;
  throw new UsageError(`${quote(text)} is not a label value. Use up to 63 letters, digits, "-", "_" and ".".`);
});

const labels = z.record(z.string().refine(isLabelKey), labelValue);

const replacesPlan = block({
  name: objectName.describe("The Plan's name."),
  hashInputs: optionalList(verbatim).describe(
    "The values of the paths in the Plan's `upgrade.cattle.io/digest` annotation.",
  ),
});

type Machines = Pick<Replacement, 'add' | 'remove'>;

const replace = either(
  choice('karpenter').transform((kind): Machines => ({ remove: { kind } })),
  block({
    add: action.optional().describe('Adds a machine, which must be Ready before the cordon.'),
    remove: action.describe("Removes the drained node's machine, so that its Node is deleted."),
  }).meta({ id: 'replace' }),
);

type Written = Pick<NodeRollout, 'version' | 'channel' | 'drain' | 'skipMinors'> & {
  verify?: NodeRollout['verify'];
  replace?: Machines;
  replacesPlan?: unknown;
};

function checkReplacement({ has, valid, complain }: Keys<Written>): void {
  if (valid.skipMinors && !has('replace') && (valid.drain?.mode === 'none' || valid.drain?.mode === 'cordon-only'))
    complain('a kubelet may skip minors only when it is drained. Remove skipMinors, or drain.', 'skipMinors');
  if (!has('replace')) return;
  if (valid.verify === 'reboot') complain('a replaced node does not reboot. Remove verify.', 'verify');
  if (has('replacesPlan'))
    complain('system-upgrade-controller upgrades in place. Remove replacesPlan, or replace.', 'replacesPlan');
}

function isKubernetesTarget({ version = '', channel }: Pick<NodeRollout, 'version' | 'channel'>): boolean {
  return channel !== undefined || KUBERNETES_VERSION.test(version);
}

export const nodes = block(
  {
    selector: selector
      .prefault('')
      .describe('A label selector for the nodes, as for `kubectl -l`. Default: all nodes.'),
    version: version.optional().describe('The target version, such as `v1.34.3`, or `1.34` for any patch.'),
    channel: url('http', 'https')
      .optional()
      .describe('A release channel that gives the target version, in place of `version`.'),
    concurrency: amount(LIMITS.concurrency)
      .prefault(1)
      .describe('How many nodes to upgrade at once (a percentage is rounded down, to at least 1).'),
    maxUnavailable: amount(MAX_NODES)
      .optional()
      .describe('How many selected nodes may be cordoned, not Ready or in flight. Default: `concurrency`.'),
    drain: either(drainMode, drainOptions).prefault('auto').describe('How to drain each node.'),
    job: job.optional().describe('Upgrades the node by a privileged Job on it.'),
    command: command.optional().describe('Upgrades the node by a command on the worker.'),
    replace: replace.optional().describe('Replaces the machine with a new one.'),
    verify: choice('kubelet-version', 'reboot', 'ready')
      .optional()
      .describe('What proves the upgrade. Default: `kubelet-version`, given a Kubernetes version or a channel.'),
    timeout: timeLimit
      .prefault('30m')
      .describe("How long a node's upgrade and verification may take before the run halts."),
    taintPending: flag
      .prefault(false)
      .describe('Steers evicted pods away from the nodes still to come, by a PreferNoSchedule taint.'),
    doneLabels: labels.optional().describe('Labels to put on each node that is done.'),
    replacesPlan: replacesPlan.optional().describe('The system-upgrade-controller Plan whose done label is honoured.'),
    when: when.optional().describe('A command or Job that says whether a node needs the upgrade.'),
    skipMinors: flag.optional().describe('Lets worker nodes skip minors in place, within the skew policy.'),
    accept: acceptedHazards(
      'Incompatible releases and local volumes that must not block the step, as for `controlPlane` and `nodePool`.',
    ),
  },
  (keys) => {
    const { has, valid, complain } = keys;
    exactlyOne(keys, 'job', 'command', 'replace');
    checkReplacement(keys);
    if (has('version') && has('channel')) complain('version and channel cannot be used together. Keep one.', 'channel');
    if (has('channel') || (has('version') && KUBERNETES_VERSION.test(valid.version ?? 'v1.0.0'))) return;

    const why = has('version')
      ? `${quote(valid.version)} is not a Kubernetes version, such as v1.34.3`
      : 'there is no version';
    if (!has('verify') && !has('replace'))
      complain(`verify is required, because ${why}. Add "verify: reboot" or "verify: ready".`);
    if (valid.verify === 'kubelet-version')
      complain(`kubelet-version has nothing to compare with: ${why}. Give one, or use reboot or ready.`, 'verify');
  },
)
  .meta({ id: 'nodes' })
  .transform(({ job, command, replace, timeout, verify, maxUnavailable, ...rest }): NodeRollout => ({
    ...rest,
    maxUnavailable: maxUnavailable ?? rest.concurrency,
    upgrade: replace ? { kind: 'replace', timeoutMs: timeout, ...replace } : actionOf({ job, command, timeout }),
    verify: verify ?? (isKubernetesTarget(rest) ? 'kubelet-version' : 'ready'),
  }));

export const nodesKind: StepKind<NodeStep> = {
  schema: nodes,
  description: 'Upgrades or replaces nodes, with a gate before each.',
  target: ({ nodes: { concurrency, maxUnavailable, drain, upgrade, accept, ...rest } }) => ({
    ...rest,
    drain: untimed({ ...drain, volumeDetachTimeoutMs: undefined }),
    upgrade: upgrade.kind === 'replace' ? upgradeActions(upgrade).map(untimed) : untimed(upgrade),
    when: untimed(rest.when),
  }),
  placeholderIssue: (name, written) =>
    name === 'version' && isMapping(written) && written.version === undefined && written.channel === undefined
      ? '{{version}} has no value, because this step has no version or channel. Add one.'
      : undefined,
  actions: ({ nodes: { when, upgrade } }) => [when ?? [], upgradeActions(upgrade)].flat(),
};

function upgradeActions(upgrade: NodeRollout['upgrade']): Action[] {
  if (upgrade.kind !== 'replace') return [upgrade];
  return [upgrade.add ?? [], upgrade.remove.kind === 'karpenter' ? [] : upgrade.remove].flat();
}
