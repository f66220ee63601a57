import type { StepProgress } from './state/fields.js';

/** A first-come mutex. A plan that follows may have many steps at the gate, but only one may work. */
export class StepMutex {
  /** The holder, then those that wait. */
  private queue: StepProgress[] = [];

  constructor(private readonly onAcquired: (progress: StepProgress) => void) {}

  isHeldByAnother(progress: StepProgress): boolean {
    return (this.queue[0] ?? progress) !== progress;
  }

  /** Acquires it, or joins the queue. */
  request(progress: StepProgress): void {
    if (!this.queue.includes(progress)) this.queue.push(progress);
  }

  /** Releases it, or leaves the queue. */
  release(progress: StepProgress): void {
    const [holder, next] = this.queue;
    this.queue = this.queue.filter((other) => other !== progress);
    if (holder === progress && next) this.onAcquired(next);
  }
}
