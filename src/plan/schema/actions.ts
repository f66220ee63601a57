import * as z from 'zod';
import { UsageError } from '../../protocol/errors.js';
import { LIMITS } from '../limits.js';
import { quote } from '../validation.js';
import type { Action, Hook, Job } from '../model.js';
import {
  anyMapping,
  choice,
  field,
  type Field,
  flag,
  matching,
  text,
  timeLimit,
  verbatim,
  wholeNumber,
} from './fields.js';
import { namespace, objectName, versionRange } from './names.js';
import { block, exactlyOne, type Keys, list, optionalList } from './structure.js';

const NOT_A_LIST =
  'a command is a list, because no shell runs it. Write it as [program, argument], or [sh, -c, "script"].';

export const command = z
  .array(verbatim, NOT_A_LIST)
  .refine((argv) => Boolean(argv[0]), 'this command names no program. Write it as [program, argument].');

const absolutePath = matching('path', /^(\/|[a-z]:[\\/])/i, 'Begin it with "/".');

const fileMode = field({ type: 'integer' }, (value) => {
  const mode = typeof value === 'string' && /^0o?[0-7]+$/.test(value) ? parseInt(value.replace('o', ''), 8) : value;
  if (typeof mode === 'number' && Number.isInteger(mode) && mode >= 0 && mode <= 0o777) return mode;
  throw new UsageError(`${quote(value)} is not a file mode. Write it in octal with a leading zero, as 0755.`);
});

const variable = block(
  {
    name: matching('name', /^[^=]+$/, 'Leave out "=".').describe("The variable's name."),
    value: verbatim.optional().describe('Its value.'),
    valueFrom: anyMapping.optional().describe('Where its value comes from, as in a pod.'),
  },
  ({ has, complain }) => {
    if (has('value') && has('valueFrom'))
      complain('value and valueFrom cannot be used together. Keep one.', 'valueFrom');
  },
).meta({ id: 'variable' });

const volume = block({
  name: objectName.describe("The volume's name."),
  source: absolutePath.describe('The path on the node.'),
  destination: absolutePath.describe('The path in the container.'),
}).meta({ id: 'volume' });

export const toleration = block({
  key: verbatim.optional().describe("The taint's key. Default: any."),
  operator: choice('Equal', 'Exists').optional().describe('How the value is compared. Default: `Equal`.'),
  value: verbatim.optional().describe("The taint's value."),
  effect: choice('NoSchedule', 'PreferNoSchedule', 'NoExecute')
    .optional()
    .describe("The taint's effect. Default: any."),
  tolerationSeconds: wholeNumber(0, 2 ** 31)
    .optional()
    .describe('How long a `NoExecute` taint is tolerated.'),
});

export const secret = block({
  name: objectName.describe("A Secret in the Job's namespace."),
  path: text
    .optional()
    .describe("The mount path, absolute or under `/run/system-upgrade/secrets`. Default: the Secret's name."),
  ignoreUpdates: flag
    .optional()
    .describe('Makes the Secret optional, and leaves it out of the hash in the done label of `replacesPlan`.'),
  defaultMode: fileMode.optional().describe('The mode of its files, as `0755`.'),
});

export const container = {
  image: matching('image', /^\S+$/, 'Write it as registry/name or registry/name:tag.').describe('The container image.'),
  command: z.array(verbatim, NOT_A_LIST).optional().describe("Replaces the image's entry point."),
  args: optionalList(verbatim).describe("Replaces the image's arguments."),
  env: optionalList(variable).describe('Environment variables.'),
  envFrom: optionalList(anyMapping).describe('As in a pod.'),
  securityContext: anyMapping.optional().describe("Replaces the container's default security context."),
  volumes: optionalList(volume).describe('Host paths to mount.'),
};

export const job = block({
  ...container,
  namespace: namespace.prefault('kube-system').describe("The Job's namespace."),
  serviceAccountName: objectName.optional().describe("The pod's service account."),
  imagePullPolicy: choice('Always', 'IfNotPresent', 'Never').optional().describe('As in a pod.'),
  imagePullSecrets: optionalList(objectName).describe("Names of Secrets in the Job's namespace."),
  priorityClassName: objectName.optional().describe('As in a pod.'),
  tolerations: list(toleration).optional().describe('Tolerations, as in a pod.'),
  secrets: optionalList(secret).describe('Secrets to mount, read-only.'),
  prepare: block(container).optional().describe('A container that runs on the node before the cordon.'),
  backoffLimit: wholeNumber(0, 1000)
    .optional()
    .describe("How many times a failed or lost pod is replaced. Default: `2` for a node's upgrade, otherwise `0`."),
}).meta({ id: 'job' });

export function actionOf(written: { command?: string[]; job?: Job; timeout: number }): Action {
  const timeoutMs = written.timeout;
  return written.job
    ? { kind: 'job', job: written.job, timeoutMs }
    : { kind: 'command', argv: written.command ?? [], timeoutMs };
}

function actionKeys(timeout: string): {
  command: Field<string[] | undefined>;
  job: Field<Job | undefined>;
  timeout: Field<number>;
} {
  return {
    command: command.optional().describe('A command to run on the worker, without a shell.'),
    job: job.optional().describe('A Job to run in the cluster.'),
    timeout: timeLimit.prefault(timeout).describe('How long the command or Job may take before the run halts.'),
  };
}

function checkAction(keys: Keys<{ command?: string[]; job?: Job }>): void {
  exactlyOne(keys, 'command', 'job');
  refusePrepare(keys);
}

export function refusePrepare(keys: Keys<{ job?: Job }>): void {
  if (keys.valid.job?.prepare) keys.complain("prepare belongs to a node's upgrade. Remove it from this job.", 'job');
}

const versions = versionRange.optional().describe('Runs the hook only for an upgrade to a version in this range.');

const hook = block({ ...actionKeys('30m'), versions }, checkAction)
  .meta({ id: 'hook' })
  .transform((written): Hook => ({ ...actionOf(written), versions: written.versions }));

export const action = block(actionKeys('30m'), checkAction).meta({ id: 'action' }).transform(actionOf);
export const hooks = z.union([hook, list(hook, LIMITS.hooks)]);
export const when = block(actionKeys('2m'), checkAction).meta({ id: 'when' }).transform(actionOf);
