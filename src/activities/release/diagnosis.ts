import { objectsIn } from '../../adapters/helm/manifest.js';
import type { Hook, Revision } from '../../adapters/helm/revision.js';
import { PODS } from '../../adapters/kubernetes/resources.js';
import { lastLines, Redactor } from '../../adapters/redaction.js';
import { messageOf } from '../../protocol/errors.js';
import type { LiveRelease, ReleaseState } from './live-release.js';
import { secretsOf } from './values.js';
import { unreadyNow } from './workloads.js';

/** Far more than is shown, so that a secret of many lines is whole when it is looked for. */
const LOG_LINES = 200;
const MAX_NAMED = 3;

const REMEDIES: [RegExp, string][] = [
  [
    /conflicts? (occurred|with ")/,
    'someone else has set those fields: put their change in the values, or set `forceConflicts: true`; then retry',
  ],
  [
    /current release manifest/,
    'the deployed revision uses an API that the cluster no longer serves: fix it with `helm mapkubeapis`, then retry',
  ],
];

/** Helm's cause, with what it leaves out: what is not ready, the remedy, and the log of a hook that failed. */
export async function explainFailure(release: LiveRelease, state: ReleaseState, cause: string): Promise<string> {
  const remedy = REMEDIES.find(([symptom]) => symptom.test(cause))?.[1];
  if (remedy) return `${cause}; ${remedy}`;
  const failed = state.newest?.status === 'failed' ? state.newest : undefined;
  const log = failed ? await failedHookLog(release, failed) : '';
  const ranOut = failed && !log && /deadline|timed out|not ready|did not end/.test(cause);
  const unready = ranOut ? await unreadyNow(release, await release.storage.record(failed)).catch(() => []) : [];
  const named = unready.slice(0, MAX_NAMED).map(({ message }) => message);
  return `${[cause, ...named, 'fix the cause, then retry'].join('; ')}${log}`;
}

/** The end of the log of the revision's hook or test that failed or never ended, to append to a message. */
export async function failedHookLog(release: LiveRelease, revision: Revision): Promise<string> {
  const { hooks } = await release.storage.record(revision);
  const hook = hooks.findLast(({ kind, phase }) => /^(Pod|Job)$/.test(kind) && /^(Failed|Running)$/.test(phase ?? ''));
  if (!hook) return '';
  const redactor = new Redactor(await secretsOf(release, [revision]));
  const log = await logOf(release, hook).catch((error: unknown) => `(it cannot be read: ${messageOf(error)})`);
  return `\nLog of ${hook.kind} ${redactor.redact(hook.name)}:\n${lastLines(redactor.redact(log), { characters: 1500 })}`;
}

async function logOf({ cluster, spec }: LiveRelease, hook: Hook): Promise<string> {
  const namespace = objectsIn(hook.manifest)[0]?.metadata.namespace || spec.namespace;
  const scope =
    hook.kind === 'Job' ? { labelSelector: `job-name=${hook.name}` } : { fieldSelector: `metadata.name=${hook.name}` };
  const pods = await cluster.list(PODS, { namespace, ...scope });
  const createdAt = (pod: (typeof pods)[number]): string => pod.metadata?.creationTimestamp ?? '';
  const pod = pods.toSorted((a, b) => createdAt(a).localeCompare(createdAt(b))).at(-1);
  if (!pod) return "(its pod is gone; to keep it, leave hook-failed out of the hook's delete policy)";
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const culprit = [...initContainerStatuses, ...containerStatuses].find(
    ({ state }) => state?.terminated?.exitCode !== 0,
  );
  const container = culprit?.name ?? pod.spec?.containers[0]?.name;
  return cluster.podLog({ namespace, name: pod.metadata?.name ?? '' }, { container, tailLines: LOG_LINES });
}
