import { tolerate } from '../adapters/kubernetes/api-errors.js';
import type { Cluster } from '../adapters/kubernetes/clusters.js';
import type { InformerSpec } from '../adapters/kubernetes/informer.js';
import { JOBS, NAMESPACES, type ObjectOf, PODS } from '../adapters/kubernetes/resources.js';
import { lastLines, oneLine, Redactor } from '../adapters/redaction.js';
import { valueAt } from '../plan/json.js';
import type { Job, Step } from '../plan/model.js';
import { jobUses } from '../plan/policy/job-uses.js';
import { actionsOf } from '../plan/steps/index.js';
import { formatDuration } from '../protocol/duration.js';
import { messageOf, TidegateError } from '../protocol/errors.js';
import type { Obstacle } from '../protocol/reasons.js';
import type { Unit } from '../protocol/units.js';
import { isFinished, type NodeFacts, type PodFacts } from '../rules/health/facts.js';
import { unhealthy } from '../rules/health/obstacles.js';
import { JOB_LABEL, JOB_TTL_SECONDS, jobManifest, jobName, type JobRequest, secretsOf } from '../rules/nodes/job.js';
import type { CommandResult } from './commands.js';
import type { Dependencies } from './dependencies.js';
import type { CachedClusterView } from './health/cluster-view.js';
import { fillPlaceholders, variablesOf } from './variables.js';

const LOG_LINES = 200;
/** What a shell or a runtime reports for a process that was killed, or whose end it missed. */
const EXITS_OF_THE_KILLED = [129, 137, 143, 255];
const STUCK = /BackOff|Err|Invalid/;

interface JobFacts {
  outcome?: 'succeeded' | 'failed' | 'timed-out';
  failedPods: number;
}

export interface JobState extends JobFacts {
  /** Its pods, if it runs on a node. */
  pods: PodFacts[];
  obstacles: Obstacle[];
}

/** How a command or a Job ended. `unknown` is what a reboot leaves behind, and only the Node can then tell. */
export interface ActionEnd {
  outcome: 'succeeded' | 'failed' | 'timed-out' | 'unknown';
  exitCode?: number;
  /** As in "Job kube-system/x exited with code 3". */
  summary: string;
  /** The last lines of its output, redacted. */
  log: () => Promise<string>;
}

export function endOfCommand(argv: readonly string[], { outcome, exitCode, summary, log }: CommandResult): ActionEnd {
  return { outcome, exitCode, summary: `${argv[0]} ${summary}`, log: () => Promise.resolve(log) };
}

export async function withLog(message: string, end: ActionEnd): Promise<string> {
  const log = await end.log();
  return log === '' || end.summary.endsWith(log) ? message : `${message}. Last lines:\n${log}`;
}

/** Every Job is made from one of these, so this is where the policy judges it. */
export function jobRequestOf(
  deps: Dependencies,
  unit: Unit,
  action: Pick<JobRequest, 'job' | 'purpose' | 'index' | 'timeoutMs'>,
  node?: Pick<NodeFacts, 'name' | 'labels'>,
): JobRequest {
  const { version, node: own } = deps.backendOf(unit.step).contextOf(unit);
  const { plan, run } = unit.ref;
  const variables = variablesOf(deps, unit);
  const job = fillPlaceholders(action.job, variables);
  const request = { ...action, job, plan, run, unit: unit.unit, ticket: unit.ticket, version, variables };
  const placed =
    node && own ? { ...request, node: { ...own, isWindows: node.labels['kubernetes.io/os'] === 'windows' } } : request;
  requireAllowedJob(deps, action.job, placed);
  return placed;
}

/** The image is that of the manifest, since a version may change which one it is. The rest is judged as it is written. */
function requireAllowedJob({ policy }: Dependencies, written: Job, request: JobRequest): void {
  if (!policy.file) return;
  policy.requireWords(request.variables);
  const image = String(valueAt(jobManifest(request), ['spec', 'template', 'spec', 'containers', 0, 'image']));
  const container = (request.purpose === 'prepare' && written.prepare) || written;
  policy.require(...jobUses(written, { ...container, image }, { isOnNode: request.node !== undefined }));
}

export async function requireJobNamespaces(cluster: Cluster, step: Step): Promise<void> {
  for (const action of actionsOf(step)) if (action.kind === 'job') await requireNamespace(cluster, action.job);
}

export async function requireNamespace(cluster: Cluster, { namespace }: Job): Promise<void> {
  if (await cluster.get(NAMESPACES, { name: namespace })) return;
  throw new TidegateError(`There is no namespace ${namespace} for its Job. Create it, or set the job's namespace.`);
}

/** One Job, named after its unit's attempt id, so that a retried activity finds the same one. */
export class JobRun {
  readonly title: string;
  private readonly address: { namespace: string; name: string };
  private resourceVersion = '0';

  constructor(
    private readonly cluster: Cluster,
    private readonly request: JobRequest,
    /** What to hide in its log, beside its own Secrets. */
    private readonly secrets: () => Promise<string[]>,
  ) {
    this.address = { namespace: request.job.namespace, name: jobName(request) };
    this.title = `Job ${this.address.namespace}/${this.address.name}`;
  }

  /** When it was created, if it exists. */
  async find(): Promise<number | undefined> {
    const { resourceVersion = '0', creationTimestamp } = (await this.cluster.get(JOBS, this.address))?.metadata ?? {};
    this.resourceVersion = resourceVersion;
    return creationTimestamp ? Date.parse(creationTimestamp) : undefined;
  }

  /** Whether a Job that is not there could have come and gone since then, by its time to live. */
  mayHaveExpired(since: number): boolean {
    return Date.now() - since > JOB_TTL_SECONDS * 1000;
  }

  async create(): Promise<void> {
    const created = await this.cluster.create(JOBS, jobManifest(this.request)).catch(tolerate(409));
    if (created) this.resourceVersion = created.metadata?.resourceVersion ?? '0';
    else await this.find();
  }

  remove(): Promise<void> {
    return this.cluster.delete(JOBS, this.address);
  }

  /** Undefined once the Job has been deleted. Call `find` or `create` first. */
  async state(cache: CachedClusterView): Promise<JobState | undefined> {
    const { namespace, name } = this.address;
    const jobs = await cache.watchSession.open(jobsIn(namespace));
    await jobs.waitForResourceVersion(`${namespace}/${name}`, this.resourceVersion);
    const { node } = this.request;
    const key = `Job/${namespace}/${name}`;
    const pods = await cache.evaluate((view) =>
      (node ? view.podsOn(node.name) : []).filter((pod) => pod.owner?.key === key),
    );
    const job = jobs.get(`${namespace}/${name}`);
    if (!job) return undefined;
    const stuck = pods.filter((pod) => !isFinished(pod) && STUCK.test(pod.trouble ?? ''));
    const obstacles = stuck.map((pod) => unhealthy(key, `${this.title}: ${pod.name} ${pod.trouble}`));
    // The pod tells a second sooner than the Job does, and even while the controller manager is being upgraded.
    const outcome = pods.some((pod) => pod.phase === 'Succeeded') ? 'succeeded' : job.outcome;
    return { ...job, outcome, pods, obstacles };
  }

  /** How the Job ended. One that has no outcome yet has timed out. */
  async endOf(state: JobState | undefined): Promise<ActionEnd> {
    const log = (): Promise<string> => this.log().catch((error: unknown) => `(no log: ${messageOf(error)})`);
    const end = (outcome: ActionEnd['outcome'], what: string): ActionEnd => ({
      outcome,
      summary: `${this.title} ${what}`,
      log,
    });
    if (!state) return end('unknown', 'was deleted');
    if (state.outcome === 'succeeded') return end('succeeded', 'succeeded');
    const pod = await this.lastPod().catch(() => undefined);
    if (state.outcome !== 'failed') {
      return end('timed-out', `did not end within ${formatDuration(this.request.timeoutMs)}${whyStuck(pod)}`);
    }
    return { ...end(...failureOf(pod)), exitCode: exitCodeOf(pod) };
  }

  private async lastPod(): Promise<ObjectOf<typeof PODS> | undefined> {
    const { namespace, name } = this.address;
    const pods = await this.cluster.list(PODS, { namespace, labelSelector: `job-name=${name}` });
    return pods
      .sort((a, b) => `${a.metadata?.creationTimestamp}`.localeCompare(`${b.metadata?.creationTimestamp}`))
      .at(-1);
  }

  /** If one of the Job's Secrets cannot be read, its log cannot be redacted, and is not shown. */
  private async log(): Promise<string> {
    const { namespace } = this.address;
    const pod = await this.lastPod();
    if (!pod?.metadata?.name) return '';
    const secrets = await Promise.all(
      secretsOf(this.request.job).map((name) => this.cluster.readSecret({ namespace, name })),
    );
    const log = await this.cluster.podLog({ namespace, name: pod.metadata.name }, { tailLines: LOG_LINES });
    const own = secrets.flatMap((data) => Object.values(data ?? {}));
    return lastLines(new Redactor([...own, ...(await this.secrets())]).redact(log));
  }
}

function exitCodeOf(pod: ObjectOf<typeof PODS> | undefined): number | undefined {
  return pod?.status?.containerStatuses?.[0]?.state?.terminated?.exitCode;
}

function failureOf(pod: ObjectOf<typeof PODS> | undefined): [ActionEnd['outcome'], string] {
  const code = exitCodeOf(pod);
  if (code !== undefined && !EXITS_OF_THE_KILLED.includes(code)) return ['failed', `exited with code ${code}`];
  const how = code === undefined ? oneLine(pod?.status?.reason ?? 'it is gone') : `exit code ${code}`;
  return ['unknown', `lost its pod (${how})`];
}

function whyStuck(pod: ObjectOf<typeof PODS> | undefined): string {
  if (!pod) return ' (it has no pod; see `kubectl describe job`)';
  const waiting = pod.status?.containerStatuses?.[0]?.state?.waiting?.reason;
  return waiting ? ` (${oneLine(waiting)})` : '';
}

function jobsIn(namespace: string): InformerSpec<JobFacts, ObjectOf<typeof JOBS>> {
  return {
    name: 'outcomes',
    resource: JOBS,
    namespace,
    labelSelector: JOB_LABEL,
    transform({ status = {} }) {
      const failure = status.conditions?.find(
        (each) => each.status === 'True' && /^Fail(ed|ureTarget)$/.test(each.type),
      );
      const failed = failure && (failure.reason === 'DeadlineExceeded' ? 'timed-out' : 'failed');
      return { outcome: status.succeeded ? 'succeeded' : failed, failedPods: status.failed ?? 0 };
    },
  };
}
