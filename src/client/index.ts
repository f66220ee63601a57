export type { Plan, Step } from '../plan/model.js';
export type { ControlPayload, Verb } from '../protocol/controls.js';
export { BadInput, Outage, Problem } from '../protocol/errors.js';
export type { Reason, ReasonKind } from '../protocol/reasons.js';
export type { ActiveStatus, AuditEntry, Phase, PlanStatus, StepStatus } from '../protocol/status.js';
export type { Suspension } from '../protocol/suspensions.js';
export type { AuditTrail } from './audit.js';
export { configuredTarget, type TemporalTarget } from './target.js';
export {
  Tidegate,
  type ControlResult,
  type Outcome,
  type Overview,
  type StartOptions,
  type StartResult,
} from './tidegate.js';
