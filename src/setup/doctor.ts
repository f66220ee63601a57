import { helmOnPath, vetHelm } from '../adapters/helm/helm.js';
import { Clusters } from '../adapters/kubernetes/clusters.js';
import type { Policy } from '../adapters/policy.js';
import { environmentForPrograms } from '../adapters/process/environment.js';
import { searchPath } from '../adapters/programs/search-path.js';
import { plansOf } from '../plan/fleet/cluster-plan.js';
import type { Fleet } from '../plan/fleet/model.js';
import { configuredKeys } from '../temporal/encryption/keys.js';
import { keyMismatch } from '../temporal/encryption/worker-keys.js';
import { configuredTarget } from '../temporal/target.js';
import { Tidegate } from '../client/tidegate.js';
import { notPolled, recentPollers, workerCommand } from '../temporal/pollers.js';
import { tidegateHome } from '../home.js';
import type { Plan } from '../plan/model.js';
import { DEFAULT_TASK_QUEUE } from '../protocol/ids.js';
import { plural } from '../protocol/text.js';
import { failure, type Finding } from './finding.js';
import { checkRights } from './rights/check.js';

const ANSWER_WITHIN_MS = 8000;

export interface Examination {
  env: NodeJS.ProcessEnv;
  plan?: Plan;
  /** A fleet has many clusters, so only its policy is checked. */
  fleet?: Fleet;
  policy?: Policy;
  context?: string;
  taskQueue?: string;
}

/** Changes nothing, and starts and installs nothing. */
export async function examine(examination: Examination): Promise<Finding[]> {
  const checks = examination.fleet ? [] : [checkTemporal, checkCluster, checkHelm, checkGit];
  return [...(await Promise.all(checks.map((check) => check(examination)))).flat(), ...checkPolicy(examination)];
}

function checkPolicy({ env, policy, plan, fleet }: Examination): Finding[] {
  if (!policy?.file) return [];
  const given = fleet ?? plan;
  const refusals = new Set(
    (given ? plansOf(given) : []).flatMap((it) => policy.planRefusals(it, env).map(({ message }) => message)),
  );
  if (refusals.size === 0) {
    const message = given ? `${policy.file.name} allows all that ${given.name} names` : `${policy.file.name} is valid`;
    return [{ name: 'policy', status: 'ok', message }];
  }
  return [...refusals].map((refusal) => {
    const [message = '', remedy] = refusal.split(/; to allow it, (.*)/);
    return { name: 'policy', status: 'failed', message, remedy: `To allow it, ${remedy}` };
  });
}

async function checkTemporal({
  env,
  plan,
  taskQueue = plan?.taskQueue ?? DEFAULT_TASK_QUEUE,
}: Examination): Promise<Finding[]> {
  let tidegate: Tidegate | undefined;
  try {
    configuredKeys(env);
    const target = await configuredTarget(env);
    if (!target) return embeddedFindings(env);
    tidegate = new Tidegate(target);
    await tidegate.ping();
    const message = `${target.connection.address} answers, and has namespace ${target.namespace}`;
    return [{ name: 'temporal', status: 'ok', message }, await checkWorkers(tidegate, taskQueue)];
  } catch (error) {
    return [failure('temporal', error), { name: 'workers', status: 'skipped', message: 'Temporal must answer first' }];
  } finally {
    await tidegate?.close();
  }
}

function embeddedFindings(env: NodeJS.ProcessEnv): Finding[] {
  const program = searchPath('temporal', env) ?? 'a `temporal` that is installed on first use';
  const message = `none is configured, so the embedded one is used: ${program}, with its data in ${tidegateHome(env)}`;
  return [
    { name: 'temporal', status: 'ok', message },
    { name: 'workers', status: 'skipped', message: 'with the embedded Temporal, `tidegate run` brings its own' },
  ];
}

async function checkWorkers({ temporal }: Tidegate, taskQueue: string): Promise<Finding> {
  const workers = await temporal.withDeadline(Date.now() + ANSWER_WITHIN_MS, () => recentPollers(temporal, taskQueue));
  if (workers.length > 0) {
    const mismatch = await keyMismatch(temporal, taskQueue);
    if (mismatch !== undefined) return failure('workers', mismatch);
    const message = `${plural(workers.length, 'worker')} polled task queue ${taskQueue} lately: ${workers.slice(0, 5).join(', ')}`;
    return { name: 'workers', status: 'ok', message };
  }
  const remedy = `Start one: ${workerCommand(taskQueue, false)}`;
  return { name: 'workers', status: 'failed', message: notPolled(taskQueue), remedy };
}

async function checkCluster({ env, plan, context = plan?.context }: Examination): Promise<Finding[]> {
  const clusters = new Clusters(env);
  try {
    const cluster = clusters.get(context);
    const where = cluster.context === undefined ? "the pod's own cluster" : `context ${cluster.context}`;
    const message = `${cluster.server} (${where}) runs ${await cluster.serverVersion()}`;
    const rights = await checkRights(cluster, clusters, plan).catch((error: unknown) => [failure('rbac', error)]);
    return [{ name: 'cluster', status: 'ok', message }, ...rights];
  } catch (error) {
    return [failure('cluster', error), { name: 'rbac', status: 'skipped', message: 'the cluster must answer first' }];
  } finally {
    clusters.close();
  }
}

async function checkHelm({ env, plan }: Examination): Promise<Finding[]> {
  if (plan?.steps.every(({ kind }) => kind !== 'release')) {
    return [{ name: 'helm', status: 'skipped', message: 'the plan has no release step' }];
  }
  try {
    const program = helmOnPath(env);
    return [
      {
        name: 'helm',
        status: 'ok',
        message: `${program} is version ${await vetHelm(program, environmentForPrograms(env))}`,
      },
    ];
  } catch (error) {
    const isNeeded = plan?.steps.some((it) => it.kind === 'release' && (!it.release.via || it.release.test)) ?? true;
    if (isNeeded) return [failure('helm', error)];
    return [{ ...failure('helm', error), status: 'warning', remedy: 'Without it, hops through Git get no preflight.' }];
  }
}

function checkGit({ env, plan }: Examination): Promise<Finding[]> {
  if (!plan?.steps.some((step) => step.kind === 'release' && step.release.via)) return Promise.resolve([]);
  const [git, kustomize] = [
    searchPath('git', env),
    searchPath('kustomize', env) ?? 'a kustomize that is installed on first use',
  ];
  return Promise.resolve([
    git === undefined
      ? {
          name: 'git',
          status: 'failed',
          message: "there is no git on the worker's PATH",
          remedy: 'Install git 2.31 or later.',
        }
      : { name: 'git', status: 'ok', message: `${git} makes the commits, and ${kustomize} shows what they change` },
  ]);
}
