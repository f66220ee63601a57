import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { PLAN_NAME } from '../plan/schema/names.js';
import type { DeliveryEnd } from '../protocol/delivery-sink.js';
import { REASON_KINDS } from '../protocol/reasons.js';
import {
  CLUSTER_STATES,
  hasEnded,
  PHASES,
  type AuditEntry,
  type PlanStatus,
  type StepStatus,
} from '../protocol/status.js';
import { STAGES } from '../protocol/units.js';

const STAGE_BUCKETS = [1, 5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200];
const SERVICES = { slack: true, 'slack-bot': true, mattermost: true, webhook: true } satisfies Record<
  DeliveryEnd['service'],
  true
>;

export interface Snapshot {
  isReady: boolean;
  /** Undefined when Temporal did not answer. */
  plans?: PlanStatus[];
}

/**
 * Gauges are read from Temporal for each scrape, so every worker of a queue gives the same, also after a restart.
 * Counters are this process's own. A label holds the name of a plan, step or wave, the task queue, or a word from a
 * fixed list.
 */
export class Metrics {
  private readonly registry = new Registry();
  readonly contentType = this.registry.contentType;

  private readonly gauges: Gauge[] = [];
  private readonly ready = this.gauge('worker_ready', 'Whether this worker takes work and reaches Temporal.');
  private readonly phase = this.gauge('plan_phase', '1 for the phase that the plan is in.', 'plan', 'phase');
  private readonly stalled = this.gauge(
    'plan_stalled',
    'Whether a wait that has no deadline has lasted longer than health.timeout.',
    'plan',
  );
  private readonly reasons = this.gauge('plan_reasons', 'Reasons why the gate is shut.', 'plan', 'kind');
  private readonly age = this.gauge('plan_reason_age_seconds', 'The age of the oldest of a kind.', 'plan', 'kind');
  private readonly approvals = this.gauge('plan_approvals_waiting', 'Approvals that the plan waits for.', 'plan');
  private readonly approvalWait = this.gauge(
    'plan_approval_wait_seconds',
    'How long a step has waited for one.',
    'plan',
    'step',
  );
  private readonly units = this.gauge('plan_units', "The run's units.", 'plan', 'state');
  private readonly clusters = this.gauge('fleet_clusters', "A wave's clusters.", 'fleet', 'wave', 'state');
  private readonly window = this.gauge('plan_next_window_timestamp_seconds', 'When its window opens.', 'plan');

  private readonly unitsEnded = new Counter({
    name: 'tidegate_units_ended_total',
    help: 'Units whose end this worker recorded.',
    labelNames: ['plan', 'result'],
    registers: [this.registry],
  });
  private readonly stageSeconds = new Histogram({
    name: 'tidegate_stage_duration_seconds',
    help: 'The time that those units spent in each stage.',
    labelNames: ['plan', 'stage'],
    buckets: STAGE_BUCKETS,
    registers: [this.registry],
  });
  private readonly notifications = new Counter({
    name: 'tidegate_notifications_total',
    help: 'Notifications that this worker sent, or gave up.',
    labelNames: ['plan', 'service', 'result'],
    registers: [this.registry],
  });
  /** For alerts: `increase` misses the first count of a series, which is often its only one. */
  private readonly notificationFailedAt = new Gauge({
    name: 'tidegate_notification_last_failure_timestamp_seconds',
    help: 'When this worker last gave up a notification.',
    labelNames: ['plan', 'service'],
    registers: [this.registry],
  });
  private readonly taskFailures = new Counter({
    name: 'tidegate_workflow_task_failures_total',
    help: 'Workflow tasks and queries that this worker could not run.',
    registers: [this.registry],
  });

  constructor(taskQueue: string) {
    this.registry.setDefaultLabels({ task_queue: taskQueue });
    collectDefaultMetrics({ register: this.registry });
  }

  count(plan: string, { event, result, stages = {} }: AuditEntry): void {
    if (event !== 'unit-ended') return;
    this.unitsEnded.inc({ plan, result });
    for (const stage of STAGES) {
      const ms = stages[stage];
      if (ms !== undefined) this.stageSeconds.observe({ plan, stage }, ms / 1000);
    }
  }

  countDelivery({ plan, service, result }: DeliveryEnd, now: number): void {
    // A delivery workflow can be started without a plan, and with any text.
    if (!PLAN_NAME.test(plan) || !Object.hasOwn(SERVICES, service)) return;
    this.notifications.inc({ plan, service, result });
    if (result === 'failed') this.notificationFailedAt.set({ plan, service }, now / 1000);
  }

  countTaskFailure(): void {
    this.taskFailures.inc();
  }

  render({ isReady, plans }: Snapshot, now: number): Promise<string> {
    for (const gauge of this.gauges) gauge.reset();
    this.ready.set(Number(isReady && plans !== undefined));
    // A workflow's id is anyone's text until a worker has read its plan.
    for (const status of plans ?? []) if (PLAN_NAME.test(status.name)) this.describe(status, now);
    return this.registry.metrics();
  }

  private describe(status: PlanStatus, now: number): void {
    const { name: plan, waitingFor } = status;
    for (const phase of PHASES) this.phase.set({ plan, phase }, Number(phase === status.phase));
    for (const [state, count] of Object.entries(unitsOf(status))) this.units.set({ plan, state }, count);
    for (const { name: wave, counts } of status.waves ?? []) {
      for (const state of CLUSTER_STATES) this.clusters.set({ fleet: plan, wave, state }, counts[state] ?? 0);
    }
    if (hasEnded(status)) return;

    this.stalled.set({ plan }, Number(status.stalled));
    for (const kind of REASON_KINDS) {
      const starts = waitingFor.filter((reason) => reason.kind === kind).map(({ since }) => Date.parse(since));
      this.reasons.set({ plan, kind }, starts.length);
      if (starts.length > 0) this.age.set({ plan, kind }, Math.max(0, now - Math.min(...starts)) / 1000);
    }
    const approvals = waitingFor.filter(({ kind }) => kind === 'approval');
    this.approvals.set({ plan }, approvals.length);
    for (const { step = '', since } of approvals) {
      this.approvalWait.set({ plan, step }, Math.max(0, now - Date.parse(since)) / 1000 || 0);
    }
    const opens = waitingFor.flatMap(({ kind, until }) => (kind === 'window' && until ? [Date.parse(until)] : []));
    if (opens.length > 0) this.window.set({ plan }, Math.min(...opens) / 1000);
  }

  private gauge(name: string, help: string, ...labelNames: string[]): Gauge {
    const gauge = new Gauge({ name: `tidegate_${name}`, help, labelNames, registers: [this.registry] });
    this.gauges.push(gauge);
    return gauge;
  }
}

function unitsOf({ steps, omitted }: PlanStatus): Record<string, number> {
  const sum = (count: keyof StepStatus['units']): number => steps.reduce((all, { units }) => all + units[count], 0);
  const done = sum('done') + (omitted?.done ?? 0);
  const total = sum('total') + (omitted?.total ?? 0);
  const [skipped, failed] = [sum('skipped'), sum('failed')];
  return { done, skipped, failed, left: Math.max(0, total - done - skipped - failed) };
}
