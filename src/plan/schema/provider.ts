import { UsageError } from '../../protocol/errors.js';
import type { Action, Job, ProviderUpgrade } from '../model.js';
import type { ClusterApiTarget, EksTarget } from '../providers.js';
import { quote } from '../validation.js';
import { actionOf, command, job, refusePrepare } from './actions.js';
import { BARE_MINOR, KUBERNETES_VERSION, versionField } from './names.js';
import { exactlyOne, type Keys } from './structure.js';

// What the settings of `controlPlane` and `nodePool` share.

interface Written {
  version: string;
  command?: string[];
  job?: Job;
  eks?: EksTarget;
  clusterApi?: ClusterApiTarget;
  timeout: number;
  accept?: string[];
}

export const providerKeys = {
  version: versionField('version', (text) => {
    if (KUBERNETES_VERSION.test(text) && /^[\w.+-]{1,128}$/.test(text)) return text;
    throw new UsageError(`${quote(text)} is not a Kubernetes version. Write it as "1.34" or v1.34.3.`);
  }).describe('The target version, such as `v1.34.3`, or `1.34` for any patch.'),
  command: command.optional().describe('A command on the worker that starts the upgrade.'),
  job: job.optional().describe('A Job that starts the upgrade.'),
};

export function checkProvider(keys: Keys<Written>): void {
  const { has, valid, complain } = keys;
  exactlyOne(keys, 'command', 'job', 'eks', 'clusterApi');
  refusePrepare(keys);
  if (valid.version === undefined) return;
  const isBare = BARE_MINOR.test(valid.version);
  if (has('eks') && !isBare) complain('EKS chooses the patch itself. Write only the minor, as "1.34".', 'version');
  if (has('clusterApi') && isBare) complain('Cluster API needs an exact version. Write it as v1.34.3.', 'version');
}

export function providerUpgradeOf(written: Written): ProviderUpgrade {
  const { version, eks, clusterApi, timeout, accept } = written;
  return { version, provider: eks ?? clusterApi ?? actionOf(written), timeoutMs: timeout, accept };
}

export function providerActions({ provider }: ProviderUpgrade): Action[] {
  return provider.kind === 'command' || provider.kind === 'job' ? [provider] : [];
}

/** `accept` is left out: it only lets the same upgrade through. */
export function providerTarget({ version, provider }: ProviderUpgrade): object {
  return { version, provider: { ...provider, timeoutMs: undefined } };
}
