import type { Step } from '../../../plan/model.js';
import type { Reason } from '../../../protocol/reasons.js';
import type { ApprovalFields, StepProgress } from './fields.js';
import { dropReasons } from './reasons.js';

const MAX_APPROVALS = 600;

type Writable = StepProgress & ApprovalFields;

export function approvalOf(
  { approvals }: StepProgress,
  step: Step,
  unit: string | undefined,
): { by: string } | undefined {
  return approvals.find(({ subject }) => subject === (step.approval === 'once' ? step.name : unit));
}

/** Gives the approval that a reason asks for. */
export function grantApproval(progress: Writable, reason: Reason, by: string): void {
  progress.approvals = [...progress.approvals, { subject: reason.unit ?? progress.name, by }].slice(-MAX_APPROVALS);
  dropReasons(progress, (other) => other === reason);
}

export function dropApproval(progress: Writable, unit: string): void {
  progress.approvals = progress.approvals.filter(({ subject }) => subject !== unit);
}

/** For a step whose target has changed: what was approved, or asked for, is no longer what would run. */
export function voidApprovals(progress: Writable): void {
  progress.approvals = [];
  dropReasons(progress, ({ kind }) => kind === 'approval');
}
