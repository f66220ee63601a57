import { Option } from 'commander';
import { writeFileIfRoom } from '../full-disk.js';
import { messageOf, TidegateError, UsageError } from '../protocol/errors.js';

/** The flags of a command that writes a page for a change ticket. */
export interface PageOptions {
  format?: 'html' | 'markdown';
  file?: string;
}

export function formatOption(): Option {
  const help = 'of the page; default: html, or markdown for a file that ends in .md';
  return new Option('--format <format>', help).choices(['html', 'markdown']);
}

export function wantsMarkdown({ format, file = '' }: PageOptions): boolean {
  return format === undefined ? /\.(md|markdown)$/i.test(file) : format === 'markdown';
}

/** Only a file that was named is ever overwritten. */
export function writePage(file: string, page: string, { isNamed = true } = {}): Promise<void> {
  try {
    writeFileIfRoom(file, `${page}\n`, isNamed ? 'w' : 'wx');
    return Promise.resolve();
  } catch (error) {
    if (error instanceof TidegateError) throw error;
    throw new UsageError(`Cannot write ${file}: ${messageOf(error)}. Choose a path with --file.`);
  }
}
