export type { ApplyOptions, ApplyOutcome, ApplyResult } from '../apply/apply.js';
export type { Plan, Step } from '../plan/model.js';
export type { ControlPayload, Verb } from '../protocol/controls.js';
export { TidegateError, TransientError, UsageError } from '../protocol/errors.js';
// The same classes, by the names that they were first exported under.
export { TidegateError as Problem, TransientError as Outage, UsageError as BadInput } from '../protocol/errors.js';
export type { Reason, ReasonKind } from '../protocol/reasons.js';
export type {
  ActiveStatus,
  AuditEntry,
  ClusterStatus,
  Phase,
  PlanStatus,
  StepStatus,
  WaveStatus,
} from '../protocol/status.js';
export type { Suspension } from '../protocol/suspensions.js';
export type { AuditTrail } from './audit.js';
export { configuredKeys, type EncryptionKey, parseKeys } from '../temporal/encryption/keys.js';
export { MissingKeyError } from '../temporal/encryption/missing-key.js';
export { configuredTarget, type TemporalTarget } from '../temporal/target.js';
export type { ControlResult } from './controls.js';
export type { MergedEntry, MergedTrail, TrailChoice } from './merged-trail.js';
export type { Outcome, Scope } from './plan-workflows.js';
export type { RunChoice } from './runs.js';
export type { StartOptions, StartResult } from './start.js';
export type { Overview, Selection } from './status.js';
export { Tidegate } from './tidegate.js';
