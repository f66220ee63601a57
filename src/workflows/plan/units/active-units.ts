import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  CancellationScope,
  ChildWorkflowCancellationType,
  isCancellation,
  ParentClosePolicy,
  startChild,
} from '@temporalio/workflow';
import type { Step } from '../../../plan/model.js';
import type { Verdict } from '../../../protocol/gate.js';
import { nodeWorkflowId, releaseWorkflowId } from '../../../protocol/ids.js';
import { withRemedy } from '../../../protocol/reasons.js';
import { describeReason } from '../../../protocol/status.js';
import { bytesOf } from '../../../protocol/text.js';
import { nodeUnitName, type NodeRef, type Unit, type UnitOutcome, type UnitReport } from '../../../protocol/units.js';
import { summaryOf } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import { approvalOf, withSince, overridesFor } from '../gate/judge.js';
import type { Sighting } from '../gate/precheck-watcher.js';
import { settleUnit, setBack } from './outcomes.js';
import { withoutNodeSet } from '../step-tasks.js';
import type { PlanRun } from '../run.js';
import { isForeignHold } from '../gate/stalls.js';
import type { ActiveUnit, StepProgress } from '../state/fields.js';

const MAX_REPORTING = 10;
/** Keeps the commands of one workflow task well under Temporal's limit on a transaction. */
const MAX_AT_ONCE = 100;
const MAX_BYTES_AT_ONCE = 2 ** 20;

/** A step's units in flight, each a child workflow. */
export class Units {
  private readonly scopes = new Set<CancellationScope>();
  /** The size of the inputs of the units whose start Temporal has not confirmed yet. */
  private unconfirmedBytes = 0;

  constructor(
    private readonly run: PlanRun,
    private readonly progress: StepProgress,
  ) {}

  /** Starts what an open gate and a fresh survey allow. Synchronous, so no control can slip in after the verdict. */
  admit(step: Step, verdict: Verdict, { precheck, askedAt }: Required<Sighting>): number {
    const { run, progress } = this;
    const overrides = overridesFor(run.state, progress);
    const offers = 'offers' in precheck ? precheck.offers : [undefined];
    const unitOf = (node: NodeRef | undefined): string => (node ? nodeUnitName(node.name) : (progress.next ?? ''));
    const isApproved = (node: NodeRef | undefined): boolean =>
      step.approval === 'never' || approvalOf(progress, step, unitOf(node)) !== undefined;
    // An override is good for one unit, whatever the concurrency.
    const admitted =
      overrides.length > 0 ? offers.filter((node) => unitOf(node) === progress.next) : offers.filter(isApproved);

    const bytes = run.state.isPatched ? bytesOf([step, offers[0]]) : 0;
    const room = Math.floor((MAX_BYTES_AT_ONCE - this.unconfirmedBytes) / Math.max(bytes, 1));
    const starting = admitted.slice(0, Math.min(MAX_AT_ONCE, Math.max(room, this.unconfirmedBytes === 0 ? 1 : 0)));
    for (const node of starting) {
      const active = this.enlist(unitOf(node), node);
      active.waived = overrides.flatMap(({ keys }) => keys);
      active.waivedUntil = overrides.map(({ until }) => until).sort()[0];
      const approval = step.approval === 'never' ? undefined : approvalOf(progress, step, active.unit);
      const allowedBy = [
        ...(verdict.window === undefined ? [] : [`window ${verdict.window}`]),
        ...(approval ? [`approval by ${approval.by}`] : []),
        ...overrides.map(({ by, message, past }) => `override by ${by} past ${past.join(', ')} (${message})`),
      ];
      const passed = verdict.passed.map((reason) => `; passed ${describeReason(reason)}`).join('');
      void this.follow(active, inputOf(run, progress, step, { active, askedAt }), {
        allowedBy,
        detail: `${allowedBy.join('; ') || 'the gate was open'}${passed}`,
        bytes,
      });
    }
    if (starting.length > 0 && overrides.length > 0) {
      run.state.overrides = run.state.overrides.filter((one) => !overrides.includes(one));
      if (run.state.following) run.changed();
    }
    return starting.length;
  }

  /** Each unit stops at its own next safe point. */
  cancel(): void {
    for (const scope of this.scopes) scope.cancel();
    this.scopes.clear();
  }

  private enlist(unit: string, node: NodeRef | undefined): ActiveUnit {
    const { progress } = this;
    const { counters, run } = this.run.state;
    counters.tickets += 1;
    const now = Date.now();
    const active: ActiveUnit = {
      unit,
      node,
      ticket: `${run}-${counters.tickets}`,
      since: now,
      stage: 'starting',
      stageSince: now,
      stages: {},
      reportedAt: 0,
      reportsStages: progress.slots <= MAX_REPORTING || !progress.active.some(({ reportsStages }) => reportsStages),
      reasons: [],
      waived: [],
    };
    progress.active.push(active);
    Object.assign(progress, { hasStarted: true, result: undefined });
    if (node && progress.pending) progress.pending -= 1;
    return active;
  }

  private async follow(
    active: ActiveUnit,
    input: Unit,
    { bytes, ...why }: { allowedBy: string[]; detail: string; bytes: number },
  ): Promise<void> {
    const { run, progress } = this;
    this.unconfirmedBytes += bytes;
    const scope = new CancellationScope();
    this.scopes.add(scope);
    let unconfirmed = bytes;
    const outcome = await scope
      .run(async () => {
        const child = await startUnit(input);
        this.unconfirmedBytes -= unconfirmed;
        unconfirmed = 0;
        if (progress.setback) progress.setback.lock = undefined;
        run.record({
          at: new Date(active.since).toISOString(),
          event: 'unit-started',
          step: progress.name,
          unit: active.unit,
          ...why,
        });
        run.changed(progress);
        return child.result();
      })
      .catch((error: unknown) => outcomeOfLostUnit(error, active));
    this.unconfirmedBytes -= unconfirmed;
    this.scopes.delete(scope);
    progress.active = progress.active.filter((other) => other !== active);
    if (outcome) settleUnit(run, progress, active, { outcome, delayMs: input.step.delayMs });
    else setBack(progress, active, { lock: lockOn(input) });
    run.changed(progress);
  }
}

function inputOf(
  run: PlanRun,
  { pin, unfinished }: StepProgress,
  step: Step,
  admission: { active: ActiveUnit; askedAt: number },
): Unit {
  const { unit, ticket, waived, reportsStages, node } = admission.active;
  const base = {
    ref: run.ref,
    unit,
    ticket,
    waived,
    reportsStages,
    judgedAt: new Date(admission.askedAt).toISOString(),
  };
  if (step.kind === 'nodes' && pin?.kind === 'nodes' && node) {
    return { ...base, step: run.withIgnoredNodes(step), pin: withoutNodeSet(pin), node };
  }
  const hop = pin?.kind === 'release' ? pin.hops[0] : undefined;
  if (step.kind !== 'release' || pin?.kind !== 'release' || !hop)
    throw new Error(`Step ${step.name} does not fit its pin.`);
  const isRetry = unfinished === hop.version || undefined;
  return { ...base, step: run.withIgnoredNodes(step), hop, from: pin.from, keepRevision: pin.fromRevision, isRetry };
}

function workflowIdOf(input: Unit): string {
  const { cluster } = input.ref;
  return 'node' in input ? nodeWorkflowId(cluster, input.node.name) : releaseWorkflowId(cluster, input.step.release);
}

function startUnit(input: Unit): Promise<{ result(): Promise<UnitOutcome> }> {
  return startChild<(unit: Unit) => Promise<UnitOutcome>>('node' in input ? 'upgradeNode' : 'upgradeRelease', {
    args: [input],
    workflowId: workflowIdOf(input),
    staticSummary: summaryOf(`${input.unit} in step ${input.step.name}`),
    // The default, to terminate, would strand a cordon.
    parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    cancellationType: ChildWorkflowCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
}

function lockOn(input: Unit): NonNullable<StepProgress['setback']>['lock'] {
  const subject = 'node' in input ? input.unit : `release ${input.step.release.namespace}/${input.step.release.name}`;
  const message = `${subject} is being worked on by another plan, or by an earlier run (workflow ${workflowIdOf(input)})`;
  return {
    kind: 'lock',
    key: `lock:${workflowIdOf(input)}`,
    message,
    clear: 'tidegate status (it clears when that unit ends)',
  };
}

/** Undefined when the unit never began, because another has its id. */
function outcomeOfLostUnit(error: unknown, { node }: ActiveUnit): UnitOutcome | undefined {
  if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
  if (isCancellation(error)) return { result: 'cancelled' };
  const message = `its workflow ended without cleaning up (${rootFailure(error).message})`;
  return { result: 'failed', message, leftCordoned: node !== undefined, isUnknown: true };
}

export function applyReport(run: PlanRun, payload: unknown): void {
  const { state } = run;
  const { ticket, stage, obstacles, at } = (payload ?? {}) as Partial<UnitReport>;
  const unit = state.steps.flatMap(({ active }) => active).find((other) => other.ticket === ticket);
  if (!unit || !stage || !Array.isArray(obstacles) || at === undefined || at <= unit.reportedAt) return;
  unit.reportedAt = at;
  if (stage !== unit.stage) {
    const changedAt = Math.min(Date.now(), Math.max(at, unit.stageSince));
    unit.stages[unit.stage] = (unit.stages[unit.stage] ?? 0) + changedAt - unit.stageSince;
    Object.assign(unit, { stage, stageSince: changedAt });
  }
  const found = obstacles.map((obstacle) => {
    const reason = { ...obstacle, unit: unit.unit };
    // Of a unit that is under way, only the drain can be overridden.
    return obstacle.kind === 'drain' ? withRemedy(reason, state.plan.name) : reason;
  });
  const wasHeld = unit.reasons.some(isForeignHold);
  unit.reasons = withSince(found, unit.reasons);
  // Such a wait has no deadline, so the step must time it.
  if (state.isPatched && wasHeld !== unit.reasons.some(isForeignHold)) run.changed();
}
