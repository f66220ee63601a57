import { setImmediate } from 'node:timers/promises';

/** For each chart, offsets that cut its list into batches of whole entries; the last is where the list ends. */
export type Outline = Map<string, number[]>;

export const BATCH_BYTES = 128 * 1024;
const YIELD_EVERY_LINES = 50_000;
const [TAB, NEWLINE, RETURN, SPACE, HASH, DASH] = Buffer.from('\t\n\r #-');
const CHART_KEY = /^(["']?)(\w[\w.+-]*)\1:(?: +(?:\[\]|null))?(?: +#.*)?\s*$/;
const TOP_KEY = /^\uFEFF?(\w+):(?:\s|$)/;

/**
 * Finds each chart's lines by indentation alone, which is many times cheaper than parsing all of them. It knows the
 * block style that every generator writes, and answers undefined at the first sign of anything else.
 */
export async function outlineOf(body: Buffer): Promise<Outline | undefined> {
  const outliner = new Outliner(body);
  for (let start = 0, line = 1; start < body.length; line++) {
    const newline = body.indexOf(0x0a, start);
    const end = newline === -1 ? body.length : newline + 1;
    if (!outliner.take(start, end)) return undefined;
    start = end;
    if (line % YIELD_EVERY_LINES === 0) await setImmediate();
  }
  return outliner.finish();
}

class Outliner {
  readonly #outline: Outline = new Map();
  readonly #topKeys = new Set<string>();
  #inEntries = false;
  #chartIndent?: number;
  #itemIndent?: number;
  #cuts?: number[];

  constructor(private readonly body: Buffer) {}

  /** False when the line is not understood. */
  take(start: number, end: number): boolean {
    let at = start;
    while (this.body[at] === SPACE) at++;
    const first = this.body[at];
    if (endsLine(first) || first === HASH) return true;
    const indent = at - start;
    if (indent === 0) return this.#takeTopLine(start, end);
    if (!this.#inEntries) return true;
    this.#chartIndent ??= indent;
    if (indent < this.#chartIndent) return false;
    if (first === DASH && isBlank(this.body[at + 1])) return this.#takeItem(start, indent);
    if (indent > this.#chartIndent) return this.#itemIndent !== undefined;

    const chart = CHART_KEY.exec(this.body.toString('utf8', at, end))?.[2];
    if (chart === undefined || this.#outline.has(chart)) return false;
    this.#endChart(start);
    this.#cuts = [end];
    this.#outline.set(chart, this.#cuts);
    return true;
  }

  finish(): Outline | undefined {
    this.#endChart(this.body.length);
    return this.#topKeys.has('apiVersion') && this.#topKeys.has('entries') ? this.#outline : undefined;
  }

  #takeTopLine(start: number, end: number): boolean {
    this.#endChart(start);
    const line = this.body.toString('utf8', start, Math.min(end, start + 200));
    if (this.#topKeys.size === 0 && line.trim() === '---') return true;
    const key = TOP_KEY.exec(line)?.[1];
    if (key === undefined || this.#topKeys.has(key)) return false;
    this.#topKeys.add(key);
    this.#inEntries = key === 'entries';
    return !this.#inEntries || /^entries:(\s+#.*)?$/.test(line.trim());
  }

  #takeItem(start: number, indent: number): boolean {
    if (!this.#cuts) return false;
    this.#itemIndent ??= indent;
    if (indent === this.#itemIndent && start - (this.#cuts.at(-1) ?? 0) >= BATCH_BYTES) this.#cuts.push(start);
    return true;
  }

  #endChart(end: number): void {
    this.#cuts?.push(end);
    this.#cuts = undefined;
    this.#itemIndent = undefined;
  }
}

function endsLine(byte: number | undefined): boolean {
  return byte === undefined || byte === NEWLINE || byte === RETURN;
}

function isBlank(byte: number | undefined): boolean {
  return byte === SPACE || byte === TAB || endsLine(byte);
}
