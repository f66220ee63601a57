import type { Readable } from 'node:stream';
import { printable, type Redactor } from '../redaction.js';

const KEPT_CHARACTERS = 64 * 1024;

/** The end of what a program prints on any of its streams. */
export class OutputTail {
  readonly #redactor: Redactor;
  /** Extra text that is held and never shown, since a cut may leave the second half of a secret at the front. */
  readonly #margin: number;
  readonly #unfinishedLines = new Map<Readable, string>();
  #lines = '';

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
    this.#margin = redactor.longest;
  }

  /** Takes whole lines only, so that one stream never lands in the middle of a secret on another. */
  follow(stream: Readable): void {
    stream.setEncoding('utf8').on('data', (chunk: string) => {
      const text = (this.#unfinishedLines.get(stream) ?? '') + chunk;
      const end = text.lastIndexOf('\n') + 1;
      this.#lines = this.#bounded(this.#lines + text.slice(0, end));
      this.#unfinishedLines.set(stream, this.#bounded(text.slice(end)));
    });
  }

  /** Takes in the last lines, which had no newline. */
  finish(): void {
    this.#lines = this.#bounded(this.#lines + [...this.#unfinishedLines.values()].filter(Boolean).join('\n'));
    this.#unfinishedLines.clear();
  }

  redacted(): string {
    const wasCut = this.#lines.length >= KEPT_CHARACTERS + this.#margin;
    // Twice: a secret may hold control characters, and colours may hide one from the first pass.
    const text = this.#redactor.redact(printable(this.#redactor.redact(this.#lines)));
    return wasCut ? text.slice(this.#margin) : text;
  }

  #bounded(text: string): string {
    return text.slice(-(KEPT_CHARACTERS + this.#margin));
  }
}
