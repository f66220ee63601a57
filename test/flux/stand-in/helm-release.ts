// How helm-controller 1.5 picks its next action, and what it reports between two. It returns a delay to be requeued.
import { parseDuration } from '../../../src/protocol/duration.js';
import { fluxObject, holds, REQUESTED } from '../objects.js';
import { HelmActions } from './helm-actions.js';
import { type Reconciliation, REQUEUE_MS } from './reconciliation.js';

const RESET = 'reconcile.fluxcd.io/resetAt';
const STAGES = { install: 'release', upgrade: 'release', test: 'test', rollback: 'remediate', uninstall: 'remediate' };

export async function reconcileHelmRelease(it: Reconciliation) {
  const source = it.spec.chartRef ?? (await applyHelmChart(it));
  it.mark('Reconciling', 'True', 'Progressing', 'Fulfilling prerequisites');
  await it.patch();
  for (const { name, namespace = it.metadata.namespace } of it.spec.dependsOn ?? []) {
    if (holds(await it.sandbox.get('HelmRelease', `${namespace}/${name}`), 'Ready')) continue;
    return notReady(it, 'DependencyNotReady', `dependency '${namespace}/${name}' is not ready`);
  }
  const { chart, error = 'latest generation of object has not been reconciled' } = it.read(source) ?? {};
  const title = `${source.kind} '${source.namespace ?? it.metadata.namespace}/${source.name}'`;
  const live = await it.sandbox.get(source.kind, `${source.namespace ?? it.metadata.namespace}/${source.name}`);
  const isCurrent =
    source.kind === 'ExternalArtifact' || live?.status?.observedGeneration === live?.metadata.generation;
  if (!chart || !isCurrent) return notReady(it, 'SourceNotReady', `${title} is not ready: ${error}`);
  const helm = await HelmActions.prepare(it, chart);
  resetFailures(it, helm);
  return release(it, helm);
}

async function applyHelmChart({ metadata, spec, status, sandbox }: Reconciliation) {
  const { namespace = metadata.namespace, ...sourceRef } = spec.chart.spec.sourceRef;
  const name = `${metadata.namespace}-${metadata.name}`;
  await sandbox.apply(fluxObject('HelmChart', namespace, name, { ...spec.chart.spec, sourceRef }));
  status.helmChart = `${namespace}/${name}`;
  return { kind: 'HelmChart', namespace, name };
}

function notReady(it: Reconciliation, reason: string, message: string) {
  it.mark('Ready', 'False', reason, message);
  return REQUEUE_MS;
}

/** A reset counts only in the first reconciliation after a request with the same token. */
function resetFailures({ metadata: { annotations = {}, generation }, status }: Reconciliation, helm: HelmActions) {
  const isReset = annotations[RESET] === annotations[REQUESTED] && annotations[RESET] !== status.lastHandledReconcileAt;
  const attempt = {
    lastAttemptedGeneration: generation,
    lastAttemptedRevision: helm.version,
    lastAttemptedConfigDigest: helm.configDigest,
  };
  if (isReset || Object.entries(attempt).some(([key, value]) => status[key] !== value))
    Object.assign(status, { installFailures: null, upgradeFailures: null });
  Object.assign(status, attempt);
}

/** Each stage runs once at most, and a remediation is the last. */
async function release(it: Reconciliation, helm: HelmActions) {
  const done = new Set<string>();
  for (;;) {
    const action = nextAction(it, helm);
    if (action === 'stall') return stall(it);
    if (!action) return settle(it, helm);
    if (done.has(STAGES[action])) return retry(it);
    done.add(STAGES[action]);
    const message = `Running '${action}' action with timeout of 5m0s`;
    it.mark('Reconciling', 'True', 'Progressing', message);
    if (STAGES[action] === 'release') it.mark('Ready', 'Unknown', 'Progressing', message);
    await it.patch();
    const isStored = await helm[action]();
    summarize(it);
    if (!isStored) return REQUEUE_MS;
    if (STAGES[action] === 'remediate') {
      const { isExhausted, strategy } = policyOf(it);
      return isExhausted && strategy !== 'uninstall' ? stall(it) : retry(it);
    }
    await it.patch();
  }
}

function policyOf({ spec, status }: Reconciliation, action = status.lastAttemptedReleaseAction) {
  const { retries = 0, strategy, remediateLastFailure, ignoreTestFailures } = spec[action]?.remediation ?? {};
  const failures = status[`${action}Failures`] ?? 0;
  return {
    failures,
    isExhausted: retries >= 0 && failures > retries,
    strategy: action === 'install' ? undefined : strategy,
    remedy: action === 'install' ? 'uninstall' : (strategy ?? 'rollback'),
    remediatesLast: remediateLastFailure ?? (action === 'upgrade' && retries > 0),
    ignoresTests: ignoreTestFailures ?? spec.test?.ignoreFailures,
    retryInterval: spec[action]?.strategy?.name === 'RetryOnFailure' && (spec[action].strategy.retryInterval ?? '5m'),
  };
}

function nextAction(it: Reconciliation, helm: HelmActions) {
  const [latest] = it.status.history ?? [];
  const attempt = (action) => (policyOf(it, action).isExhausted ? 'stall' : action);
  if (!latest || latest.status === 'uninstalled') return attempt('install');
  if (latest.status === 'failed') return afterFailure(it);
  if (latest.chartVersion !== helm.version || latest.configDigest !== helm.configDigest) return attempt('upgrade');
  if (!it.spec.test?.enable) return undefined;
  if (!latest.testHooks) return 'test';
  return latest.testHooks.test.phase === 'Failed' && !policyOf(it).ignoresTests ? afterFailure(it) : undefined;
}

function afterFailure(it: Reconciliation) {
  const { failures, isExhausted, remediatesLast, remedy, retryInterval } = policyOf(it);
  if (retryInterval || failures === 0) return 'upgrade';
  return isExhausted && !remediatesLast ? 'stall' : remedy;
}

function stall(it: Reconciliation) {
  const message = `Failed to ${it.status.lastAttemptedReleaseAction} after ${policyOf(it).failures} attempt(s)`;
  return void it.mark('Stalled', 'True', 'RetriesExceeded', message);
}

function retry(it: Reconciliation) {
  const { retryInterval } = policyOf(it);
  const message = retryInterval ? `retrying after ${retryInterval}` : it.condition('Ready').message;
  it.mark('Reconciling', 'True', 'ProgressingWithRetry', message);
  return retryInterval ? parseDuration(retryInterval) : REQUEUE_MS;
}

/** The release is as its spec asks, which after a rollback and a revert takes no action. */
function settle(it: Reconciliation, helm: HelmActions) {
  if (!holds(it.object, 'Released') || holds(it.object, 'Remediated'))
    it.mark('Released', 'True', 'UpgradeSucceeded', `Helm upgrade succeeded for ${helm.title}`);
  it.unmark('Reconciling', 'Remediated');
  return void summarize(it);
}

function summarize(it: Reconciliation) {
  const countsTests = it.spec.test?.enable && !it.spec.test.ignoreFailures;
  const types = ['Remediated', ...(countsTests ? ['TestSuccess'] : []), 'Released'];
  const { type, status, reason, message } = types.map((one) => it.condition(one)).find(Boolean);
  it.mark('Ready', type === 'Remediated' ? 'False' : status, reason, message);
}
