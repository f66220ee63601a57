import { isCancellation, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import { plural } from '../../../protocol/text.js';
import type { ObserveRequest, StepResult } from '../../../protocol/units.js';
import { summaryOf } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import { withoutNodeSet } from '../step-tasks.js';
import { hasNoWorkLeft, hasSameSubject, skippedNodes, stepOf } from '../state/derived.js';
import type { PlanRun } from '../run.js';
import type { PlanState, StepProgress } from '../state/fields.js';

const NAMED = 3;

/** Looks at what a step has left on the cluster. Only a step that is about to end well rides out an outage for that. */
export async function observeResult(run: PlanRun, progress: StepProgress): Promise<void> {
  const request = requestFor(run, progress);
  if (!request) return;
  const { observeStep } = proxyActivities<Activities>({
    summary: summaryOf(`Observe the result of ${progress.name}`),
    startToCloseTimeout: '1m',
    heartbeatTimeout: '10s',
    retry: { maximumInterval: '5s', maximumAttempts: hasNoWorkLeft(progress) && !run.state.abort ? 15 : 2 },
  });
  const result = await observeStep(request).catch((error: unknown): StepResult => {
    if (isCancellation(error)) throw error;
    return { caveats: [`the result could not be observed (${rootFailure(error).message})`] };
  });
  if (JSON.stringify(request) === JSON.stringify(requestFor(run, progress))) progress.result = result;
}

function requestFor(run: PlanRun, progress: StepProgress): ObserveRequest | undefined {
  const { steps } = run.state.plan;
  const step = stepOf(run.state, progress);
  if (!step) return undefined;
  const pin = progress.repin === 'all' ? undefined : progress.pin;
  return {
    ref: run.ref,
    step: run.withIgnoredNodes(step),
    target: pin && progress.to,
    wasBeyond: (pin?.kind === 'release' && pin.isBeyond) || undefined,
    nodes: pin?.kind === 'nodes' ? { pin: withoutNodeSet(pin), skipped: skippedNodes(progress) } : undefined,
    isSuperseded: steps.slice(steps.indexOf(step) + 1).some((later) => hasSameSubject(later, step)),
  };
}

/** What the steps that have ended left undone, or found not to be as they asked. */
export function caveatsOf({ steps, caveats = [], cleanUps = [] }: PlanState): string[] {
  const ofSteps = steps
    .filter(({ ended }) => ended)
    .flatMap((progress) => stepCaveats(progress).map((caveat) => `${caveat} (step ${progress.name})`));
  return [
    ...new Set([...cleanUps.map(({ node }) => `node/${node.name} may be left cordoned`), ...caveats, ...ofSteps]),
  ];
}

export function stepCaveats({ abandoned, skipped, ignored, result, pin }: StepProgress): string[] {
  if (abandoned && pin?.kind !== 'release') return ['the step was skipped'];
  if (abandoned)
    return [
      `${counted(skipped.count, 'hop')} skipped${result?.version ? `, and the release is at ${result.version}` : ''}`,
    ];
  const naming = (count: number, names: string[], how: string): string[] =>
    count > 0
      ? [`${counted(count, 'node')} ${how}: ${names.slice(0, NAMED).join(', ')}${count > NAMED ? ', …' : ''}`]
      : [];
  return [
    ...naming(
      skipped.count,
      skipped.names.map((unit) => unit.slice('node/'.length)),
      'skipped',
    ),
    ...naming(ignored.count, ignored.names, 'skipped as ignored'),
    ...(result?.caveats ?? []),
  ];
}

function counted(count: number, noun: string): string {
  return `${plural(count, noun)} ${count === 1 ? 'was' : 'were'}`;
}
