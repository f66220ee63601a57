import { setImmediate } from 'node:timers/promises';
import { BATCH_BYTES, type Outline } from './index-outline.js';

const YIELD_EVERY_BYTES = 2 * 2 ** 20;
const [QUOTE, BACKSLASH, COMMA, OPEN_MAP, CLOSE_MAP, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\,{}[]');
/** How deep the keys of the document, the names of charts, and a chart's entries are. */
const [TOP, CHARTS, ENTRIES] = [1, 2, 3];

/** `outlineOf` for an index in JSON, by its brackets. Each batch is the inside of a list, and may begin with a comma. */
export async function jsonOutlineOf(body: Buffer): Promise<Outline | undefined> {
  const outliner = new JsonOutliner(body);
  for (let at = 0; at < body.length; await setImmediate()) {
    for (const pauseAt = Math.min(at + YIELD_EVERY_BYTES, body.length); at < pauseAt;) at = outliner.take(at);
  }
  return outliner.finish();
}

class JsonOutliner {
  readonly #outline: Outline = new Map();
  #isUnderstood = true;
  #hasApiVersion = false;
  #inEntries = false;
  #depth = 0;
  /** The first string since the last comma or bracket. */
  #key?: string;
  #cuts?: number[];

  constructor(private readonly body: Buffer) {}

  /** Returns the offset of what comes next. */
  take(at: number): number {
    const byte = this.body[at];
    if (byte === QUOTE) return this.#takeString(at);
    if (byte === OPEN_MAP || byte === OPEN_LIST) this.#open(at);
    else if (byte === CLOSE_MAP || byte === CLOSE_LIST) this.#close(at);
    else if (byte === COMMA) this.#separate(at);
    return at + 1;
  }

  finish(): Outline | undefined {
    return this.#isUnderstood && this.#hasApiVersion && this.#depth === 0 && this.#outline.size > 0
      ? this.#outline
      : undefined;
  }

  #takeString(start: number): number {
    let end = start + 1;
    while (end < this.body.length && this.body[end] !== QUOTE) end += this.body[end] === BACKSLASH ? 2 : 1;
    if (this.#depth <= CHARTS) this.#key ??= this.body.toString('utf8', start + 1, end);
    if (this.#depth === TOP && this.#key === 'apiVersion') this.#hasApiVersion = true;
    return end + 1;
  }

  #open(at: number): void {
    if (this.#depth === TOP) this.#inEntries = this.#key === 'entries';
    if (this.#depth === CHARTS && this.#inEntries) {
      const chart = this.#key ?? '';
      if (this.body[at] !== OPEN_LIST || !/^[\w.+-]+$/.test(chart)) this.#isUnderstood = false;
      this.#cuts = [at + 1];
      this.#outline.set(chart, this.#cuts);
    }
    this.#depth++;
    this.#key = undefined;
  }

  #close(at: number): void {
    if (this.#depth-- !== ENTRIES) return;
    this.#cuts?.push(at);
    this.#cuts = undefined;
  }

  #separate(at: number): void {
    this.#key = undefined;
    if (this.#depth === ENTRIES && at - (this.#cuts?.at(-1) ?? at) >= BATCH_BYTES) this.#cuts?.push(at);
  }
}
