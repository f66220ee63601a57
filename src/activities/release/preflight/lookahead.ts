import pLimit from 'p-limit';
import type { Hop } from '../../../protocol/steps/release.js';

/** Each holds a chart and its manifest in memory. */
const HOPS_AHEAD = 6;
/** Each takes a helm process, whose memory counts against the worker's limit. */
const AT_ONCE = 2;

/** Prepares the next few hops while an earlier one is checked, since the checks must come in order. */
export class Lookahead<Prepared> {
  private readonly started = new Map<Hop, Promise<Prepared>>();
  private readonly waiting: Hop[] = [];
  private readonly semaphore = pLimit(AT_ONCE);

  constructor(private readonly prepare: (hop: Hop) => Promise<Prepared>) {}

  begin(hops: readonly Hop[]): void {
    this.waiting.push(...hops);
    for (let count = 0; count < HOPS_AHEAD; count++) this.startNext();
  }

  /** Undefined for a hop that `begin` was not given. Hops must come in order. */
  async take(hop: Hop): Promise<Prepared | undefined> {
    const prepared = await this.started.get(hop);
    if (this.started.delete(hop)) this.startNext();
    return prepared;
  }

  private startNext(): void {
    const hop = this.waiting.shift();
    if (!hop) return;
    const prepared = this.semaphore(this.prepare, hop);
    // Its error is thrown when its turn comes.
    prepared.catch(() => undefined);
    this.started.set(hop, prepared);
  }
}
