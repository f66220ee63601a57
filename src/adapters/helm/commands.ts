import { isMapping } from '../../plan/json.js';
import type { Release, Values } from '../../plan/model.js';
import { oneLine } from '../redaction.js';

const MAX_ERROR_LENGTH = 1200;
/** JSON allows these as they are, but the YAML parser that reads it does not, or takes them for line breaks. */
const NOT_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const CHATTER = /^(level=|time=|WARNING: |[IWE]\d{4} |Use --debug flag)/;

/** Arguments that mean the same to Helm 3 and Helm 4. One with `values` renders a chart. */
export interface Command {
  args: string[];
  values?: Values;
}

type Subject = Pick<Release, 'name' | 'timeoutMs'>;

/** How helm applies a manifest. */
export interface ApplyOptions {
  waits: boolean;
  /** Only for Helm 4's server-side apply. */
  forcesConflicts: boolean;
}

export interface Deployment extends ApplyOptions {
  archive: string;
  /** All of them: nothing is taken over from the release. */
  values: Values;
  labels: Record<string, string>;
}

export function upgradeCommand(release: Subject, deployment: Deployment, historyMax: number): Command {
  // Without --reset-values, an empty set of values would mean the old ones.
  const args = ['upgrade', ...deploymentArgs(release, deployment), '--reset-values', `--history-max=${historyMax}`];
  return { args, values: deployment.values };
}

/** --replace, since an install that failed leaves a revision which holds the name. */
export function installCommand(release: Subject, deployment: Deployment, createNamespace: boolean): Command {
  const args = ['install', ...deploymentArgs(release, deployment), '--replace'];
  return { args: createNamespace ? [...args, '--create-namespace'] : args, values: deployment.values };
}

/** Always by number: without one, helm goes to the revision before the newest, even if that one failed. */
export function rollbackCommand(
  release: Subject,
  revision: number,
  historyMax: number,
  options: ApplyOptions,
): Command {
  const flags = [...applyFlags(options), timeoutFlag(release), `--history-max=${historyMax}`];
  return { args: ['rollback', release.name, String(revision), ...flags] };
}

/** Without --logs, which fails a passed test whose pod's log cannot be read. */
export function testCommand(release: Subject): Command {
  return { args: ['test', release.name, timeoutFlag(release)] };
}

/** JSON, so that Helm's YAML 1.1 cannot turn the text `yes` into a boolean. */
export function valuesInput(values: Values): string {
  const json = JSON.stringify(values, (_, value: unknown) => (typeof value === 'bigint' ? Number(value) : value));
  return json.replace(NOT_YAML, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Helm makes a float of every number in a values file. Only --set makes an integer, so each bigint gets one. */
export function integerFlags(value: unknown, path = ''): string[] {
  if (typeof value === 'bigint') return [`--set=${path.slice(1)}=${value}`];
  if (Array.isArray(value)) return value.flatMap((entry, index) => integerFlags(entry, `${path}[${index}]`));
  const entries = Object.entries(isMapping(value) ? value : {}).filter(([key]) => key !== '');
  return entries.flatMap(([key, entry]) => integerFlags(entry, `${path}.${key.replace(/[\\.,=[]/g, '\\$&')}`));
}

/** Helm's error on one line, out of its redacted output. */
export function errorIn(output: string): string {
  const lines = output.split('\n').filter((line) => !CHATTER.test(line));
  const first = lines.findIndex((line) => line.startsWith('Error: '));
  const text = lines.slice(first === -1 ? -10 : first).join(' ');
  return oneLine(text.replace(/^Error: ((UPGRADE|INSTALLATION) FAILED: )?/, ''), MAX_ERROR_LENGTH);
}

function deploymentArgs(release: Subject, { archive, labels, ...options }: Deployment): string[] {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return [
    release.name,
    archive,
    '--values=-',
    ...applyFlags(options),
    timeoutFlag(release),
    `--labels=${pairs.join(',')}`,
  ];
}

function applyFlags({ waits, forcesConflicts }: ApplyOptions): string[] {
  return [...(waits ? ['--wait'] : []), ...(forcesConflicts ? ['--force-conflicts'] : [])];
}

function timeoutFlag({ timeoutMs }: Subject): string {
  return `--timeout=${timeoutMs}ms`;
}
