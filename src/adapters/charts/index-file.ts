import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { builtFile } from '../../built-file.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { oneLine } from '../redaction.js';
import { type Catalog, entriesOf, type IndexEntry, parseYaml } from './index-entries.js';
import { type Outline, outlineOf } from './index-outline.js';

const MAX_BATCH_BYTES = 4 * 2 ** 20;
const THREAD_HEAP_MB = 768;
const THREAD_MS = 120_000;

/** A repository's index.yaml, of which only the charts asked for are parsed, and never so as to hold up the event loop. */
export class IndexFile {
  readonly #charts = new Map<string, Promise<IndexEntry[] | undefined>>();
  #outline?: Promise<Outline | undefined>;
  #catalog?: Promise<Catalog>;

  constructor(
    readonly body: Buffer,
    private readonly place: string,
  ) {}

  async chartNames(): Promise<string[]> {
    return [...((await this.#outlined()) ?? (await this.#whole())).keys()];
  }

  /** In the index's own order. Undefined when it has no such chart. */
  entries(chart: string): Promise<IndexEntry[] | undefined> {
    const entries = this.#charts.get(chart) ?? this.#read(chart);
    this.#charts.set(chart, entries);
    return entries;
  }

  async #read(chart: string): Promise<IndexEntry[] | undefined> {
    const outline = await this.#outlined();
    const cuts = outline?.get(chart);
    if (outline && !cuts) return undefined;
    return (cuts && (await this.#readBatches(cuts))) ?? (await this.#whole()).get(chart);
  }

  /** Undefined when a batch cannot be read by itself, as when it refers to an anchor elsewhere. */
  async #readBatches(cuts: number[]): Promise<IndexEntry[] | undefined> {
    const batches: IndexEntry[][] = [];
    for (const [index, end] of cuts.slice(1).entries()) {
      const batch = this.body.subarray(cuts[index], end);
      if (batch.length > MAX_BATCH_BYTES) return undefined;
      try {
        // Cloned, because the parser's strings are slices that would keep all of the batch's text alive.
        batches.push(structuredClone(entriesOf(parseYaml(batch.toString()))));
      } catch {
        return undefined;
      }
      await setImmediate();
    }
    return batches.flat();
  }

  #outlined(): Promise<Outline | undefined> {
    return (this.#outline ??= outlineOf(this.body));
  }

  #whole(): Promise<Catalog> {
    return (this.#catalog ??= this.#parseInThread());
  }

  async #parseInThread(): Promise<Catalog> {
    const copy = new Uint8Array(this.body);
    const thread = new Worker(builtFile('adapters/charts/index-thread.js'), {
      workerData: copy,
      transferList: [copy.buffer],
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: THREAD_HEAP_MB, maxYoungGenerationSizeMb: 16 },
    });
    let cause = 'it has no apiVersion';
    try {
      const [catalog] = (await once(thread, 'message', { signal: AbortSignal.timeout(THREAD_MS) })) as [Catalog?];
      if (catalog) return catalog;
    } catch (error) {
      cause = oneLine(messageOf(error).split('\n')[0] ?? '', 100);
    } finally {
      await thread.terminate();
    }
    throw new TidegateError(`${this.place} cannot be read as a chart index (${cause}); check the repository's URL`);
  }
}
