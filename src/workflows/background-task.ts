import { CancellationScope, isCancellation } from '@temporalio/workflow';

/** Work that goes on beside a step's loop, so that the loop stays free to judge the gate and answer controls. */
export class BackgroundTask {
  private scope?: CancellationScope;

  constructor(private readonly onEnd: () => void) {}

  get isRunning(): boolean {
    return this.scope !== undefined;
  }

  /** Does nothing while earlier work is running. Work handles its own failures. */
  start(work: () => Promise<void>): void {
    if (this.scope) return;
    this.scope = new CancellationScope();
    void this.scope
      .run(work)
      .catch((error: unknown) => {
        if (!isCancellation(error)) throw error;
      })
      .finally(() => {
        this.scope = undefined;
        this.onEnd();
      });
  }

  cancel(): void {
    this.scope?.cancel();
  }
}
