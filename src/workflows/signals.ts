import { defineSignal, setDefaultSignalHandler, setHandler } from '@temporalio/workflow';
import type { Verb } from '../protocol/controls.js';

/** Shown in the web UI's signal form. */
export const VERB_DESCRIPTIONS: Record<Verb, string> = {
  suspend: 'Start nothing more. Example: {"message": "INC-42", "by": "ops", "for": "2h"}, or "INC-42", or nothing',
  resume: 'Lift a suspension. Example: {"by": "ops"}, {"id": "s1"} or {"everyone": true}, or nothing',
  approve: 'Give the approval that is wanted. Example: {"by": "ops", "unit": "node/w7"}, or nothing',
  override: 'Let the next unit past. Example: {"past": ["window"], "message": "urgent fix", "by": "ops"}',
  retry: 'Try again what failed. Example: {"message": "disk freed", "by": "ops"}, or nothing',
  skip: 'Give up what failed. Example: {"unit": "node/w7", "uncordon": true, "by": "ops"}, or nothing',
  abort: 'End the run at the next safe point. Example: {"message": "wrong cluster", "by": "ops"}, or nothing',
};

/** The options of a query that only Tidegate's own activities send. */
export const INTERNAL = { description: 'Used by Tidegate itself' };

/** Hands every signal to `handle` in the order it was sent, and lists the described ones in the web UI. */
export function receiveSignals(
  descriptions: Record<string, string>,
  handle: (name: string, payload: unknown) => void | Promise<void>,
): void {
  // Signals that came before the workflow began are handed out handler by handler, which would turn suspend, resume,
  // suspend into suspend, suspend, resume. The default handler takes them all first, in order.
  setDefaultSignalHandler((name, payload) => handle(name, payload));
  for (const [name, description] of Object.entries(descriptions)) {
    setHandler(defineSignal<[unknown]>(name), (payload) => handle(name, payload), { description });
  }
}
