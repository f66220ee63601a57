import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { WatchSession } from '../../adapters/kubernetes/watch-session.js';
import { clusterDocument } from '../../plan/fleet/cluster-plan.js';
import type { Template } from '../../plan/fleet/model.js';
import { digestOf } from '../../plan/json.js';
import type { ReleaseStep, Step } from '../../plan/model.js';
import { stepUses } from '../../plan/policy/uses.js';
import { readPlan } from '../../plan/read.js';
import { type MonitorOperation, SOAK_WORKFLOW, type SoakRequest, soakWorkflowId } from '../../protocol/fleet.js';
import { isSameRelease } from '../../protocol/follow.js';
import { SOAK_REPORTS_MS } from '../../protocol/gate.js';
import { fleetWorkflowId } from '../../protocol/ids.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { Precheck } from '../../protocol/units.js';
import { isSameVersion } from '../../rules/flux/helm-release.js';
import { ofWholeCluster } from '../../rules/health/cluster.js';
import { unhealthy } from '../../rules/health/obstacles.js';
import { describeIfAny, isRunning } from '../../temporal/describe.js';
import type { Dependencies } from '../dependencies.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { Checks, type Finder, healthPrechecker, precheck } from '../health/verdicts.js';
import { LiveRelease, type ReleaseState } from '../release/live-release.js';
import { siblingsOf } from '../release/via/open.js';
import { unreadyObjects } from '../release/workloads.js';

const LEAST_GAP_MS = 10_000;
/** Helm's records have no informer, so they are listed this often. */
const REVISIONS_TRUST_MS = 30_000;

/** Starts a cluster's monitor on that cluster's task queue, unless the same one runs already. */
export async function startMonitor(client: Client, template: Template, operation: MonitorOperation): Promise<void> {
  const request = soakRequestOf(template, operation);
  const [workflowId, subject] = [soakWorkflowId(request.ref.plan), digestOf(request)];
  const taskQueue = operation.cluster.taskQueue ?? Context.current().info.taskQueue;
  const execution = await describeIfAny(client, workflowId);
  if (execution && isRunning(execution) && execution.memo?.subject === subject) return;
  await client.workflow.start(SOAK_WORKFLOW, {
    workflowId,
    taskQueue,
    args: [request],
    memo: { subject },
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    staticSummary: `Watch the health of ${request.ref.plan} during the soak`,
  });
}

function soakRequestOf(template: Template, { wave, cluster, uid, reached, soakMs }: MonitorOperation): SoakRequest {
  const document = clusterDocument(template, wave, cluster);
  const { name, context, steps } = readPlan(document);
  const [step] = readPlan({ ...document, spec: { ...document.spec, steps: [{ name: 'soak', wait: '1s' }] } }).steps as [
    Step,
  ];
  const isRelease = (one: Step): one is ReleaseStep => one.kind === 'release';
  const all = steps.filter(isRelease);
  const releases = all
    .filter((one) => all.findLast((other) => isSameRelease(other, one)) === one)
    .map((one) => ({
      // A step's checks begin with the plan's, which are tried only once. Its schedule plays no part.
      step: {
        ...one,
        schedule: step.schedule,
        health: { ...one.health, checks: one.health.checks.slice(step.health.checks.length) },
      },
      version: reached.find((result) => result.step === steps.indexOf(one))?.version,
    }));
  const ignore = [...new Set(steps.flatMap(({ health }) => health.ignore))];
  return {
    fleet: template.name,
    ref: { plan: name, run: 'soak', context, cluster: uid },
    step: { ...step, health: { ...ofWholeCluster(step.health), ignore } },
    releases,
    maxGapMs: Math.min(Math.max(soakMs / 4, LEAST_GAP_MS), 2 * SOAK_REPORTS_MS),
  };
}

/**
 * A cluster's health during a soak. Given a `known` digest it waits for a change, which the end of each reporting
 * period is too. Undefined once the fleet has ended.
 */
export async function precheckWave(
  deps: Dependencies,
  request: SoakRequest & { known?: string },
): Promise<Precheck | undefined> {
  const { fleet, ref, step, releases, known, maxGapMs } = request;
  if (deps.policy.file) deps.policy.require(...releases.flatMap((release) => stepUses(release.step, deps.env)));
  const execution = await describeIfAny(Context.current().client, fleetWorkflowId(fleet));
  if (!execution || !isRunning(execution)) return undefined;

  const finders = releases.map((release) => releaseFinder(deps, request, release));
  const also: Finder = async ({ watchSession }) => {
    const findAll = async (): Promise<Obstacle[]> =>
      (await Promise.all(finders.map((find) => find(watchSession)))).flat();
    // The first pass opens the watches. One that has fallen silent must neither confirm a soak nor count as watching.
    await findAll();
    await watchSession.ensureFresh(known === undefined ? FRESH_MS : maxGapMs / 2);
    return findAll();
  };
  const health = healthPrechecker(deps, { ref, step, known, waived: [] }, { also });
  const period = (): number => Math.floor(Date.now() / (maxGapMs / 3));
  return precheck<Pick<Precheck, 'obstacles'> & { period?: number }>(deps, request, {
    ...health,
    look: async (cache, cluster) => ({ ...(await health.look(cache, cluster)), period: period() }),
  });
}

/** What is wrong with the releases that a step of the wave has upgraded: their version and objects, and the step's checks. */
function releaseFinder(
  deps: Dependencies,
  { ref, step: { health } }: SoakRequest,
  { step, version }: SoakRequest['releases'][number],
): (watchSession: WatchSession) => Promise<Obstacle[]> {
  const checks = new Checks(deps, ref, step);
  let last: { found: { release: LiveRelease; state: ReleaseState }[]; at: number } | undefined;
  return async (watchSession) => {
    if (!last || Date.now() - last.at > REVISIONS_TRUST_MS) {
      const own = await LiveRelease.open(deps, ref, step.release);
      const all = [own, ...(await siblingsOf(own))].map(async (release) => ({ release, state: await release.read() }));
      last = { found: await Promise.all(all), at: Date.now() };
    }
    const unready: Obstacle[] = [];
    for (const [index, { release, state }] of last.found.entries()) {
      const { deployed } = state;
      if (!deployed) return [unhealthy(release.title, `${release.title} is not installed`)];
      // Flux gives each chart's version a digest of its own.
      const isThere = index === 0 ? deployed.version === version : isSameVersion(deployed.version, version);
      if (version !== undefined && !isThere)
        return [unhealthy(release.title, `${release.title} is at ${deployed.version}, and no longer at ${version}`)];
      unready.push(...(await unreadyObjects(release, deployed, { watchSession, ignore: health.ignore })));
    }
    return [...unready, ...(await checks.failing())];
  };
}
