import { CancellationScope, sleep } from '@temporalio/workflow';
import { summaryOf } from './activity-options.js';

export interface WakeUp {
  at: number;
  summary: string;
}

/** One durable timer, which is left alone while the time that it is set to stays the same. */
export class UpdatableTimer {
  private armed?: { at: number; scope: CancellationScope };

  constructor(private readonly onFire: () => void) {}

  /** Sets it to the earliest of these. */
  set(candidates: (WakeUp | undefined)[]): void {
    const [first] = candidates.filter((candidate) => candidate !== undefined).sort((a, b) => a.at - b.at);
    if (first?.at === this.armed?.at) return;
    this.armed?.scope.cancel();
    this.armed = first && { at: first.at, scope: new CancellationScope() };
    const { armed } = this;
    if (!first || !armed) return;
    armed.scope
      .run(() => sleep(Math.max(1, first.at - Date.now()), { summary: summaryOf(first.summary) }))
      .then(
        () => {
          if (this.armed === armed) this.armed = undefined;
          this.onFire();
        },
        () => undefined,
      );
  }
}
