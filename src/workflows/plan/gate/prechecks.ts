import type { Step } from '../../../plan/model.js';
import { nodeUnitName, type NodesPrecheck, type Precheck } from '../../../protocol/units.js';
import { approvalOf, overridesFor } from './judge.js';
import type { PrecheckRequest } from './precheck-watcher.js';
import { withoutNodeSet } from '../step-tasks.js';
import { skippedNodes } from '../state/derived.js';
import type { PlanRun } from '../run.js';
import type { StepProgress } from '../state/fields.js';

/** What a step would ask of the cluster now. */
export function surveyRequest(run: PlanRun, progress: StepProgress, step: Step): PrecheckRequest | undefined {
  const { pin, active, deferred, leftovers = [] } = progress;
  const base = { ref: run.ref, waived: overridesFor(run.state, progress).flatMap(({ keys }) => keys) };
  if (step.kind === 'release') {
    const hop = pin?.kind === 'release' ? pin.hops[0] : undefined;
    return hop && { ...base, step: run.withIgnoredNodes(step), hop };
  }
  if (pin?.kind !== 'nodes') return undefined;
  const nodesOf = (units: { node?: { name: string } }[]): string[] => units.flatMap(({ node }) => node?.name ?? []);
  const only = overridesFor(run.state, progress)
    .find(({ unit }) => unit !== undefined)
    ?.unit?.slice('node/'.length);
  const excluded = [...nodesOf(deferred), ...skippedNodes(progress)];
  const retried = run.state.isPatched ? leftovers.flatMap(({ node }) => node ?? []) : [];
  return {
    ...base,
    step: run.withIgnoredNodes(step),
    pin: withoutNodeSet(pin),
    inFlight: nodesOf(active),
    excluded,
    retried,
    only,
  };
}

export function adoptSurvey(progress: StepProgress, step: Step, precheck: Precheck | NodesPrecheck): void {
  progress.obstacles = precheck.obstacles;
  if (!('offers' in precheck) || (precheck.isBlind && progress.pending !== undefined)) return;

  const offered = precheck.offers.map(({ name }) => nodeUnitName(name));
  // With a node on offer, the obstacles are those of the nodes after it.
  if (offered.length > 0) progress.obstacles = [];
  const first = precheck.next === undefined ? undefined : nodeUnitName(precheck.next);
  progress.next = offered.find((unit) => approvalOf(progress, step, unit)) ?? offered[0] ?? first;
  progress.slots = precheck.slots;
  progress.pending = precheck.counts.pending;
  progress.ignored = { count: precheck.counts.ignored, names: precheck.ignored };

  // A node is done when its unit is, which is later than its kubelet shows the version.
  const { active, failures, deferred, skipped, ignored, pending, pin } = progress;
  const notDone = active.length + failures.length + deferred.length + skipped.count + ignored.count + pending;
  progress.done = Math.max(0, (pin?.kind === 'nodes' ? pin.total : 0) - notDone);
}
