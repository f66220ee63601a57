import { proxySinks, workflowInfo } from '@temporalio/workflow';
import type { Step } from '../../plan/model.js';
import type { Receipt } from '../../protocol/controls.js';
import type { JournalSinks } from '../../protocol/journal.js';
import type { AuditEntry } from '../../protocol/status.js';
import { shorten } from '../../protocol/text.js';
import type { RunRef } from '../../protocol/units.js';
import { Notifier } from './notifier.js';
import { Publisher } from './publisher.js';
import type { PlanState, StepProgress } from './state.js';
import { Turns } from './turns.js';

const { journal } = proxySinks<JournalSinks>();

const RECEIPTS_KEPT = 100;
const NOTES_KEPT = 50;
const LONGEST_DETAIL = 4000;

/** The state of a plan within one workflow run, and the means to say that it has changed. */
export class PlanRun {
  readonly turns = new Turns((progress) => this.changed(progress));
  readonly notifier = new Notifier(this);
  private planChanges = 0;
  private readonly stepChanges = new Map<string, number>();
  private readonly publisher = new Publisher();
  private unpublished: AuditEntry[] = [];

  constructor(readonly state: PlanState) {}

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

  /** The step as activities must see it. */
  withIgnoredNodes<T extends Step>(step: T): T {
    const ignore = [...step.health.ignore, ...this.state.ignoredNodes.map((name) => `node/${name}`)];
    return { ...step, health: { ...step.health, ignore } };
  }

  record(entry: Omit<AuditEntry, 'at'> & { at?: string }): void {
    const at = entry.at ?? new Date().toISOString();
    this.unpublished.push({ ...entry, at, detail: shorten(entry.detail, LONGEST_DETAIL) });
  }

  note(text: string): void {
    const { state } = this;
    if (!state.notes.includes(text)) state.notes = [...state.notes, text].slice(-NOTES_KEPT);
  }

  receiptFor(requestId: string | undefined): Receipt | undefined {
    return this.state.receipts.find((receipt) => receipt.requestId === requestId);
  }

  keepReceipt(requestId: string | undefined, receipt: Receipt): void {
    if (requestId === undefined) return;
    const kept = { ...receipt, message: shorten(receipt.message, LONGEST_DETAIL), requestId };
    this.state.receipts = [...this.state.receipts, kept].slice(-RECEIPTS_KEPT);
  }

  publish(): void {
    this.publisher.publish(this.state, this.unpublished);
    this.notifier.consider(this.unpublished);
    // A tool that only replays has no such sink.
    if (!workflowInfo().unsafe.isReplaying)
      for (const entry of this.unpublished) journal.record(this.state.plan.name, entry);
    this.unpublished = [];
  }
}
