import { CancellationScope, condition, patched, proxySinks, sleep, workflowInfo } from '@temporalio/workflow';
import type { Step } from '../../plan/model.js';
import type { Ack } from '../../protocol/controls.js';
import type { AuditSinks } from '../../protocol/audit-sink.js';
import type { AuditEntry } from '../../protocol/status.js';
import { bytesOf, shorten } from '../../protocol/text.js';
import type { RunRef } from '../../protocol/units.js';
import { Notifier } from './status/notifier.js';
import { Publisher } from './status/publisher.js';
import type { PlanState, StepProgress } from './state/fields.js';
import { StepMutex } from './step-mutex.js';

const { auditSink } = proxySinks<AuditSinks>();

const MAX_ACKS = 100;
const NOTES_KEPT = 50;
const MAX_DETAIL_LENGTH = 4000;
const MAX_REJECTION_LENGTH = 2000;
/** Temporal refuses a memo of 2 MB, and terminates a workflow whose history reaches 50 MB. */
const MAX_AUDIT_BYTES = 256 * 1024;
const LARGE_HISTORY_BYTES = 8 * 2 ** 20;

/** The state of a plan within one workflow run, and the means to say that it has changed. */
export class PlanRun {
  readonly turns = new StepMutex((progress) => this.changed(progress));
  readonly notifier = new Notifier(this);
  private planChanges = 0;
  private readonly stepChanges = new Map<string, number>();
  private readonly publisher = new Publisher();
  private readonly unpublished: AuditEntry[] = [];
  private isBetweenBatches = false;
  /** The workflow's run id, as the gate's last judgement had it. A Reset changes it. */
  knownRunId?: string;

  constructor(readonly state: PlanState) {}

  /** Called whenever the plan wakes, so that a run of release 0.1.0 takes up today's rules as soon as it has replayed. */
  applyPatch(): void {
    this.state.isPatched ||= patched('0.2.0');
  }

  /** Something has happened that could change the verdict for this step or, without one, for any. */
  changed(progress?: StepProgress): void {
    if (progress) this.stepChanges.set(progress.name, (this.stepChanges.get(progress.name) ?? 0) + 1);
    else this.planChanges += 1;
  }

  /** A count for loops to wait on. */
  changesFor(progress?: StepProgress): number {
    return this.planChanges + ((progress && this.stepChanges.get(progress.name)) ?? 0);
  }

  get ref(): RunRef {
    const { plan, run, cluster } = this.state;
    return { plan: plan.name, run, context: plan.context, cluster: cluster ?? '' };
  }

  /** Once the history is long the plan starts nothing, waits for its units, and continues as new. */
  get historyIsLong(): boolean {
    return workflowInfo().continueAsNewSuggested;
  }

  /**
   * A plan cannot continue as new while a unit runs. So with a large history it judges its gate and stores its status
   * only once a minute until then. Controls, permits and queries do not wait.
   */
  get mustSpareHistory(): boolean {
    return this.state.isPatched === true && workflowInfo().historySize > LARGE_HISTORY_BYTES && this.hasActiveUnits;
  }

  async spareHistory(): Promise<void> {
    const { abort } = this.state;
    await condition(() => !this.hasActiveUnits || this.state.abort !== abort, '1m', { summary: 'Spare the history' });
  }

  get hasUnpublished(): boolean {
    return this.isBetweenBatches;
  }

  private get hasActiveUnits(): boolean {
    return this.state.steps.some(({ active }) => active.length > 0);
  }

  /** The step as activities must see it. */
  withIgnoredNodes<T extends Step>(step: T): T {
    const ignore = [...step.health.ignore, ...this.state.ignoredNodes.map((name) => `node/${name}`)];
    return { ...step, health: { ...step.health, ignore } };
  }

  record(entry: Omit<AuditEntry, 'at'> & { at?: string }): void {
    const at = entry.at ?? new Date().toISOString();
    this.unpublished.push({ ...entry, at, detail: shorten(entry.detail, MAX_DETAIL_LENGTH) });
  }

  note(text: string): void {
    const { state } = this;
    if (!state.notes.includes(text)) state.notes = [...state.notes, text].slice(-NOTES_KEPT);
  }

  dropNotes(isStale: (note: string) => boolean): void {
    this.state.notes = this.state.notes.filter((note) => !isStale(note));
  }

  /** For the status: someone in the web UI has no other way to learn that their signal was rejected. */
  noteAnswer(control: string, by: string, { accepted, message }: Ack): void {
    const rejected = { control, by, at: new Date().toISOString(), reason: shorten(message, MAX_REJECTION_LENGTH) };
    this.state.rejected = accepted ? undefined : rejected;
  }

  ackFor(requestId: string | undefined): Ack | undefined {
    return this.state.receipts.find((ack) => ack.requestId === requestId);
  }

  keepAck(requestId: string | undefined, ack: Ack): void {
    if (requestId === undefined) return;
    const kept = { ...ack, message: shorten(ack.message, MAX_DETAIL_LENGTH), skipped: undefined, requestId };
    this.state.receipts = [...this.state.receipts, kept].slice(-MAX_ACKS);
  }

  publish(): void {
    const entries = this.takeBatch();
    this.publisher.publish(this.state, entries);
    this.notifier.consider(entries);
    // A tool that only replays has no such sink.
    if (!workflowInfo().unsafe.isReplaying) for (const entry of entries) auditSink.record(this.state.plan.name, entry);
    if (this.unpublished.length === 0 || this.isBetweenBatches) return;
    this.isBetweenBatches = true;
    void CancellationScope.nonCancellable(async () => {
      await sleep(1, { summary: 'Store more of the audit trail' });
      this.isBetweenBatches = false;
      this.publish();
    });
  }

  /** Waits until all that was published is in the history, and its notifications are with their couriers. */
  flushed(): Promise<void> {
    if (!this.isBetweenBatches) return this.notifier.handedOver();
    return condition(() => !this.isBetweenBatches).then(() => this.notifier.handedOver());
  }

  /** As much of the audit trail as one workflow task may store. */
  private takeBatch(): AuditEntry[] {
    if (this.isBetweenBatches) return [];
    let bytes = 0;
    const excess = this.unpublished.findIndex(
      (entry, index) => (bytes += bytesOf(entry)) > MAX_AUDIT_BYTES && index > 0,
    );
    return this.unpublished.splice(0, excess === -1 || !this.state.isPatched ? Infinity : excess);
  }
}
