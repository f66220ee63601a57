import { condition, isCancellation, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import type { Unclaimed } from '../../../activities/nodes/unclaim.js';
import { nodeUnitName } from '../../../protocol/steps/nodes.js';
import { boundedRetry, longRunning } from '../../activity-options.js';
import { BackgroundTask } from '../../background-task.js';
import { rootFailure } from '../../failures.js';
import type { RunContext } from '../../plan/driver.js';
import { releaseDrift } from '../drift-hold.js';
import { uncordonRemedy } from './remarks.js';
import {
  type CleanUp,
  MAY_BE_CORDONED,
  type NodesProgress,
  type NodesState,
  nodeSteps,
  withoutNodeSet,
} from './state.js';

// Our claims and taints on nodes, outside units. None of this disrupts anything, so none of it waits for the gate.

/** Removes our claims and taints from the nodes of a step that will start no more units. */
export async function cleanUpNodeStep(run: RunContext, progress: NodesProgress): Promise<void> {
  if (!progress.ended || run.state.isPatched) {
    const claimed = [...progress.failures, ...(progress.leftovers ?? [])];
    (progress.toRelease ??= []).push(...claimed.flatMap(({ node }) => (node ? [{ node, uncordon: false }] : [])));
    for (const failure of progress.failures) failure.node = undefined;
  }
  progress.leftovers = undefined;
  await unclaimNodes(run, progress, progress.ended ? 'skip' : 'abort');
  if (progress.tainted) await setTaint(run, progress, false);
  const releasing = releaseDrift(run, false);
  if (releasing) await releasing;
  // The node set is large, and of no more use.
  if (progress.ended && progress.pin) progress.pin.roster = '';
}

/** Removes our claim from nodes that failed and will not be tried again. */
export async function unclaimNodes(run: RunContext, progress: NodesProgress, cause: 'skip' | 'abort'): Promise<void> {
  const { pinned: step } = progress;
  for (const { node, uncordon, why = cause } of progress.toRelease?.splice(0) ?? []) {
    if (!step) return;
    const unit = nodeUnitName(node.name);
    const isIgnored = run.withIgnored(step).health.ignore.includes(unit);
    const request = { step: { name: step.name }, node: { ...node, deleted: undefined }, uncordon, why, isIgnored };
    try {
      const activities = boundedRetry(`Unclaim node ${node.name}`);
      noteUnclaimed(run, request, await activities.releaseNode({ ...request, ref: run.ref }));
    } catch (error) {
      run.note(`${unit} ${MAY_BE_CORDONED} (${rootFailure(error).message}); ${uncordonRemedy(node.name)}`);
      if (run.state.isPatched) queueCleanUp(run, request);
    }
  }
}

function noteUnclaimed(run: RunContext, { node: { name }, why }: CleanUp, found: Unclaimed): void {
  dropNodeNotes(run, name);
  if (why === 'failure') return;
  const unit = nodeUnitName(name);
  if (found.leftCordoned)
    run.note(`${unit} is left cordoned, its upgrade begun and not verified; ${uncordonRemedy(name)}`);
  if (found.isAbsent) run.note(`${unit} is deleted, and has not come back`);
}

export function dropNodeNotes(run: RunContext, node: string): void {
  run.dropNotes((note) => note.startsWith(`${nodeUnitName(node)} `));
}

/** The taint only steers the scheduler, so an error is only noted. */
export async function setTaint(run: RunContext, progress: NodesProgress, on: boolean): Promise<void> {
  const { pin, pinned: step } = progress;
  progress.tainted = on;
  if (!pin || !step) return;
  run.dropNotes((note) => note.startsWith(`${step.name}: could not change our taints`));
  await boundedRetry(on ? 'Steer pods off the nodes still to come' : 'Remove our taints')
    .taintPendingNodes({ ref: run.ref, step: run.withIgnored(step), pin: withoutNodeSet(pin), on })
    .catch((error: unknown) => run.note(`${step.name}: could not change our taints: ${rootFailure(error).message}`));
}

export function queueCleanUp(run: RunContext, cleanUp: CleanUp): void {
  const state: NodesState = run.state;
  state.cleanUps = [...(state.cleanUps ?? []), cleanUp];
}

/** For as long as the plan runs, retries each clean-up that has failed until the cluster accepts it. */
export async function retryCleanUps(run: RunContext): Promise<never> {
  const state: NodesState = run.state;
  const started = new Set<CleanUp>();
  const next = (): CleanUp | undefined => state.cleanUps?.find((cleanUp) => !started.has(cleanUp));
  for (;;) {
    await condition(() => next() !== undefined);
    for (let cleanUp = next(); cleanUp; cleanUp = next()) {
      started.add(cleanUp);
      new BackgroundTask(() => run.changed()).start(cleanUpNode.bind(undefined, run, cleanUp));
    }
  }
}

async function cleanUpNode(run: RunContext, cleanUp: CleanUp): Promise<void> {
  const state: NodesState = run.state;
  const unit = nodeUnitName(cleanUp.node.name);
  const activities = proxyActivities<Activities>(longRunning(`Lift our cordon from ${unit}`));
  try {
    const found = await activities.cleanUpNode({ ...cleanUp, ref: run.ref });
    state.cleanUps = state.cleanUps?.filter((other) => other !== cleanUp);
    noteUnclaimed(run, cleanUp, found);
    const { leftCordoned } = found;
    const failures = nodeSteps(state).flatMap((progress) => [...progress.failures, ...(progress.leftovers ?? [])]);
    for (const failure of failures.filter((other) => other.unit === unit && other.needsCleanUp)) {
      Object.assign(failure, { needsCleanUp: undefined, leftCordoned });
      failure.message = failure.message.replace(
        `${unit} ${MAY_BE_CORDONED}: `,
        leftCordoned ? `${unit} is left cordoned: ` : '',
      );
    }
    const detail = leftCordoned ? 'it stays cordoned, since its upgrade is not verified' : 'our cordon is lifted';
    run.record({ event: 'cleaned-up', step: cleanUp.step.name, unit, detail });
  } catch (error) {
    if (isCancellation(error)) throw error;
    run.note(`${unit} ${MAY_BE_CORDONED} (${rootFailure(error).message})`);
  }
}
