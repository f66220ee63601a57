import { condition, isCancellation, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import type { Unclaimed } from '../../../activities/nodes/unclaim.js';
import { nodeUnitName } from '../../../protocol/units.js';
import { longRunning } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import { boundedRetry, setTaint } from '../../plan/step-tasks.js';
import type { PlanRun } from '../../plan/run.js';
import type { CleanUp, StepProgress } from '../../plan/state/fields.js';
import { BackgroundTask } from '../../background-task.js';

// Takes our marks off nodes. None of it disrupts anything, so none of it waits for the gate.

export const MAY_BE_CORDONED = 'may be left cordoned';

/** Takes our claim off nodes that failed and will not be tried again. */
export async function unclaimNodes(run: PlanRun, progress: StepProgress, cause: 'skip' | 'abort'): Promise<void> {
  const { pinned: step } = progress;
  for (const { node, uncordon, why = cause } of progress.toRelease.splice(0)) {
    if (step?.kind !== 'nodes') return;
    const isIgnored = run.withIgnoredNodes(step).health.ignore.includes(nodeUnitName(node.name));
    const request = { step: { name: step.name }, node: { ...node, deleted: undefined }, uncordon, why, isIgnored };
    try {
      noteRelease(
        run,
        request,
        await boundedRetry(`Release node ${node.name}`).releaseNode({ ...request, ref: run.ref }),
      );
    } catch (error) {
      const { message } = rootFailure(error);
      run.note(`node/${node.name} ${MAY_BE_CORDONED} (${message}); once it is sound: kubectl uncordon ${node.name}`);
      if (run.state.isPatched) (run.state.cleanUps ??= []).push(request);
    }
  }
}

function noteRelease(run: PlanRun, { node: { name }, why }: CleanUp, { leftCordoned, isAbsent }: Unclaimed): void {
  dropNodeNotes(run, name);
  if (why === 'failure') return;
  const remedy = `once it is sound: kubectl uncordon ${name}`;
  if (leftCordoned) run.note(`node/${name} is left cordoned, its upgrade begun and not verified; ${remedy}`);
  if (isAbsent) run.note(`node/${name} is deleted, and has not come back`);
}

export function dropNodeNotes(run: PlanRun, node: string): void {
  run.dropNotes((note) => note.startsWith(`${nodeUnitName(node)} `));
}

/** Takes our marks off the nodes of a step that will start no more units. */
export async function windDown(run: PlanRun, progress: StepProgress): Promise<void> {
  if (!progress.ended || run.state.isPatched) {
    const claimed = [...progress.failures, ...(progress.leftovers ?? [])];
    progress.toRelease.push(...claimed.flatMap(({ node }) => (node ? [{ node, uncordon: false }] : [])));
    for (const failure of progress.failures) failure.node = undefined;
  }
  progress.leftovers = undefined;
  await unclaimNodes(run, progress, progress.ended ? 'skip' : 'abort');
  if (progress.tainted) await setTaint(run, progress, false);
  // A roster is large, and of no more use.
  if (progress.ended && progress.pin?.kind === 'nodes') progress.pin.roster = '';
}

/** For as long as the plan runs, lifts each cordon that could not be lifted, as soon as the cluster lets us. */
export async function cleanUpNodes(run: PlanRun): Promise<never> {
  const started = new Set<CleanUp>();
  const next = (): CleanUp | undefined => run.state.cleanUps?.find((cleanUp) => !started.has(cleanUp));
  for (;;) {
    await condition(() => next() !== undefined);
    for (let cleanUp = next(); cleanUp; cleanUp = next()) {
      started.add(cleanUp);
      new BackgroundTask(() => run.changed()).start(cleanUpNode.bind(undefined, run, cleanUp));
    }
  }
}

async function cleanUpNode(run: PlanRun, cleanUp: CleanUp): Promise<void> {
  const { state } = run;
  const unit = nodeUnitName(cleanUp.node.name);
  const activities = proxyActivities<Activities>(longRunning(`Lift our cordon from ${unit}`));
  try {
    const released = await activities.cleanUpNode({ ...cleanUp, ref: run.ref });
    state.cleanUps = state.cleanUps?.filter((other) => other !== cleanUp);
    noteRelease(run, cleanUp, released);
    const { leftCordoned } = released;
    const failures = state.steps.flatMap((progress) => [...progress.failures, ...(progress.leftovers ?? [])]);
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
