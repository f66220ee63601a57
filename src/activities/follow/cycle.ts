import { type ChartSource, describeSource, UnknownChart } from '../../adapters/charts/source.js';
import { TransientError } from '../../protocol/errors.js';
import type { RunRef } from '../../protocol/units.js';
import type { Dependencies } from '../dependencies.js';

/** The wait for a repository, so that a slow one does not delay every status. Its fetch goes on for a later cycle. */
const ANSWER_WITHIN_MS = 20_000;

/** One reconcile cycle over a followed plan: the time and the fetches that its steps share. */
export class ReconcileCycle {
  private readonly fetches = new Map<string, Promise<void>>();

  constructor(
    readonly deps: Dependencies,
    readonly ref: RunRef,
    readonly clock: { now: number; driftIntervalMs: number },
  ) {}

  /** Brings the remembered list of a chart's versions up to date, by one fetch for all the charts of an index. */
  refresh(source: ChartSource): Promise<void> {
    const { repository, chart, secret } = source;
    const key = JSON.stringify([repository.replace(/\/+$/, ''), /^oci:/i.test(repository) && chart, secret]);
    const fetch = this.fetches.get(key) ?? this.fetch(source);
    this.fetches.set(key, fetch);
    return fetch;
  }

  private async fetch(source: ChartSource): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const tooSlow = new Promise((_, reject) => {
      timer = setTimeout(
        () => reject(new TransientError(`${describeSource(source)} is slow to answer`)),
        ANSWER_WITHIN_MS,
      );
    });
    try {
      await Promise.race([this.deps.charts.versions(source), tooSlow]);
    } catch (error) {
      // The index is there. That this chart is not in it is for its own step to find.
      if (!(error instanceof UnknownChart)) throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}
