import { CancellationScope } from '@temporalio/workflow';
import type { HookResult } from '../activities/hooks.js';
import { type HookPoint, hooksOf } from '../protocol/hooks.js';
import type { Output, Unit, UnitOutcome } from '../protocol/units.js';
import { activities, outcomeOf } from './unit.js';

/** The hooks of one unit. Each is an activity of its own, so that each runs at most once. */
export class UnitHooks {
  /** What the unit's commands and Jobs have printed, its hooks' and its own. */
  readonly outputs: Output[] = [];
  /** Whether a `before` hook may have changed something. */
  private hasRunBefore = false;
  private isPastBefore = false;
  private hasRunFinally = false;

  /** `unit` gives the unit as it is now. */
  constructor(private readonly unit: () => Unit) {}

  has(point: HookPoint): boolean {
    return hooksOf(this.unit().step, point).length > 0;
  }

  /** Runs `before`, unless it is not needed, as when an earlier attempt got further. Either way `finally` is then due. */
  async before(isNeeded: boolean): Promise<void> {
    for (const index of isNeeded ? this.indexes('before') : []) {
      try {
        const ran = await this.run('before', index);
        if (ran !== 'other-versions') this.hasRunBefore = true;
        this.keep(ran);
      } catch (error) {
        // A hook that was refused its permit has not begun.
        this.hasRunBefore ||= outcomeOf(error).result !== 'gave-back';
        throw error;
      }
    }
    this.isPastBefore = true;
  }

  async after(): Promise<void> {
    for (const index of this.indexes('after')) this.keep(await this.run('after', index));
  }

  /** Runs every `finally` hook, once, even if one fails or the unit is cancelled. It throws the first failure. */
  async finally(): Promise<void> {
    if (this.hasRunFinally) return;
    this.hasRunFinally = true;
    const failures: unknown[] = [];
    for (const index of this.indexes('finally'))
      await CancellationScope.nonCancellable(() => this.run('finally', index)).then(
        (ran) => this.keep(ran),
        (error) => failures.push(error),
      );
    if (failures.length > 0) throw failures[0];
  }

  /** Whether a unit that ends so has yet to run `finally`. One that is requeued before any hook has nothing to undo. */
  owesFinally({ result }: UnitOutcome): boolean {
    const hasBegun = this.hasRunBefore || (this.isPastBefore && result !== 'gave-back');
    return hasBegun && !this.hasRunFinally && this.has('finally');
  }

  keep(output: HookResult): void {
    if (output && output !== 'other-versions') this.outputs.push(output);
  }

  private indexes(point: HookPoint): number[] {
    return [...hooksOf(this.unit().step, point).keys()];
  }

  private run(hook: HookPoint, index: number): Promise<HookResult> {
    return activities(`Run the ${hook} hook`).runHook({ unit: this.unit(), hook, index, isMarked: true });
  }
}
