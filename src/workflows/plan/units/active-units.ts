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
import { type AuditEntry, describeReason } from '../../../protocol/status.js';
import { bytesOf } from '../../../protocol/text.js';
import type { Unit, UnitOutcome } from '../../../protocol/units.js';
import { summaryOf } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import { dropOverrides, overridesFor } from '../controls/overrides.js';
import type { ChildWorkflow } from '../driver.js';
import type { PrecheckResult } from '../gate/precheck-watcher.js';
import { candidatesIn } from '../gate/prechecks.js';
import { approvalOf } from '../state/approvals.js';
import { clearFromBackoff } from '../state/backoff.js';
import type { ActiveFields, ActiveUnit, Override, StepProgress } from '../state/fields.js';
import { markStarted } from '../state/lifecycle.js';
import type { PlanStore } from '../state/store.js';
import { recordLocked, recordOutcome } from './outcomes.js';

/** Above this concurrency, only one unit at a time reports each of its stages. */
const MAX_REPORTING = 10;
/** These keep the commands of one workflow task well under Temporal's limit on a transaction. */
const MAX_AT_ONCE = 100;
const MAX_BYTES_AT_ONCE = 2 ** 20;

/** A step's units in flight, each a child workflow. */
export class ActiveUnits {
  private readonly scopes = new Set<CancellationScope>();
  /** The size of the inputs of the units whose start Temporal has not confirmed yet. */
  private unconfirmedBytes = 0;

  constructor(
    private readonly run: PlanStore,
    private readonly progress: StepProgress & ActiveFields,
  ) {}

  /** Starts what an open gate and a fresh precheck allow, and returns how many units that is. */
  start(step: Step, verdict: Verdict, result: PrecheckResult | undefined): number {
    if (result?.askedAt === undefined) return 0;
    const { run, progress } = this;
    const overrides = overridesFor(run.state, progress);
    const candidates = candidatesIn(run, progress, result.precheck);
    const approvalFor = (unit: string): { by: string } | undefined =>
      step.approval === 'never' ? undefined : approvalOf(progress, step, unit);
    // An override is good for one unit, whatever the concurrency.
    const allowed = candidates.filter(({ unit }) =>
      overrides.length > 0 ? unit === progress.next : step.approval === 'never' || approvalFor(unit),
    );

    const bytes = run.state.isPatched ? bytesOf([step, candidates[0]?.data]) : 0;
    const room = Math.floor((MAX_BYTES_AT_ONCE - this.unconfirmedBytes) / Math.max(bytes, 1));
    const starting = allowed.slice(0, Math.min(MAX_AT_ONCE, Math.max(room, this.unconfirmedBytes === 0 ? 1 : 0)));
    const judgedAt = new Date(result.askedAt).toISOString();
    for (const candidate of starting) {
      const active = this.addActive(candidate.unit, overrides);
      const { unit, ticket, waived, reportsStages } = active;
      const input = { ref: run.ref, unit, ticket, waived: [...waived], reportsStages, judgedAt };
      const driver = run.driverOf(step);
      const child = driver.startUnit(progress, active, { ...input, step: run.withIgnored(step) }, candidate);
      void this.awaitChild(active, child, bytes, startEntry(verdict, approvalFor(unit), overrides));
    }
    if (starting.length > 0 && overrides.length > 0) {
      dropOverrides(run.state, overrides);
      if (run.state.following) run.changed();
    }
    return starting.length;
  }

  /** Each unit stops at its own next safe point. */
  cancel(): void {
    for (const scope of this.scopes) scope.cancel();
    this.scopes.clear();
  }

  private addActive(unit: string, overrides: Override[]): ActiveUnit {
    const { progress } = this;
    const { counters, run } = this.run.state;
    counters.tickets += 1;
    const now = Date.now();
    const active: ActiveUnit = {
      unit,
      ticket: `${run}-${counters.tickets}`,
      since: now,
      stage: 'starting',
      stageSince: now,
      stages: {},
      reportedAt: 0,
      reportsStages: progress.slots <= MAX_REPORTING || !progress.active.some(({ reportsStages }) => reportsStages),
      reasons: [],
      waived: overrides.flatMap(({ keys }) => keys),
      waivedUntil: overrides.map(({ until }) => until).sort()[0],
    };
    progress.active = [...progress.active, active];
    markStarted(progress);
    return active;
  }

  private async awaitChild(active: ActiveUnit, child: ChildWorkflow, bytes: number, why: StartEntry): Promise<void> {
    const { run, progress } = this;
    this.unconfirmedBytes += bytes;
    const scope = new CancellationScope();
    this.scopes.add(scope);
    let unconfirmed = bytes;
    const outcome = await scope
      .run(async () => {
        const handle = await startWorkflow(child);
        this.unconfirmedBytes -= unconfirmed;
        unconfirmed = 0;
        clearFromBackoff(progress, 'lock');
        const at = new Date(active.since).toISOString();
        run.record({ at, event: 'unit-started', step: progress.name, unit: active.unit, ...why });
        run.changed(progress);
        return handle.result();
      })
      .catch((error: unknown) => outcomeOfLostUnit(error, child));
    this.unconfirmedBytes -= unconfirmed;
    this.scopes.delete(scope);
    progress.active = progress.active.filter((other) => other !== active);
    if (outcome) recordOutcome(run, progress, active, { outcome, step: child.input.step });
    else recordLocked(run, progress, active, child);
    run.changed(progress);
  }
}

type StartEntry = Pick<AuditEntry, 'allowedBy' | 'detail'>;

/** What let a unit start, for the audit trail. */
function startEntry(verdict: Verdict, approval: { by: string } | undefined, overrides: Override[]): StartEntry {
  const allowedBy = [
    ...(verdict.window === undefined ? [] : [`window ${verdict.window}`]),
    ...(approval ? [`approval by ${approval.by}`] : []),
    ...overrides.map(({ by, message, past }) => `override by ${by} past ${past.join(', ')} (${message})`),
  ];
  const passed = verdict.passed.map((reason) => `; passed ${describeReason(reason)}`).join('');
  return { allowedBy, detail: `${allowedBy.join('; ') || 'the gate was open'}${passed}` };
}

function startWorkflow({
  workflowType,
  workflowId,
  input,
}: ChildWorkflow): Promise<{ result(): Promise<UnitOutcome> }> {
  return startChild<(unit: Unit) => Promise<UnitOutcome>>(workflowType, {
    args: [input],
    workflowId,
    staticSummary: summaryOf(`${input.unit} in step ${input.step.name}`),
    // The default, to terminate, would keep the unit from cleaning up.
    parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    cancellationType: ChildWorkflowCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
}

/** Undefined when the unit never began, because another workflow has its id. */
function outcomeOfLostUnit(error: unknown, { ifLost }: ChildWorkflow): UnitOutcome | undefined {
  if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
  if (isCancellation(error)) return { result: 'cancelled' };
  const message = `its workflow ended without cleaning up (${rootFailure(error).message})`;
  return { ...ifLost, result: 'failed', message, isUnknown: true };
}
