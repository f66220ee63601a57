import { CancellationScope, isCancellation } from '@temporalio/workflow';

/** One cancellable coroutine at a time, beside a loop, so that the loop stays free to judge the gate. */
export class BackgroundTask {
  private scope?: CancellationScope;

  constructor(private readonly onEnd?: () => void) {}

  get isRunning(): boolean {
    return this.scope !== undefined;
  }

  /** Does nothing while earlier work is running. Work handles its own failures. */
  start(work: (() => Promise<void>) | undefined): void {
    if (this.scope || !work) return;
    this.scope = new CancellationScope();
    void this.scope
      .run(work)
      .catch((error: unknown) => {
        if (!isCancellation(error)) throw error;
      })
      .finally(() => {
        this.scope = undefined;
        this.onEnd?.();
      });
  }

  cancel(): void {
    this.scope?.cancel();
  }
}
