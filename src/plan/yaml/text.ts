import { createReadStream } from 'node:fs';
import { messageOf, UsageError } from '../../protocol/errors.js';
import { formatSize } from '../limits.js';
import { printable } from '../validation.js';
import { decodeText } from './encoding.js';

export interface NamedText {
  /** What errors call it. */
  name: string;
  text: string;
}

const CAUSES: Record<string, string> = {
  ENOENT: 'no such file. Check the path.',
  ENOTDIR: 'no such file. Check the path.',
  EISDIR: 'this is a directory. Name a file in it.',
  EACCES: 'permission denied. Make the file readable.',
};

/** Reads a file, or standard input for `-`, and stops reading as soon as it is too large. Warns unless it is UTF-8. */
export async function readTextFile(path: string, maxBytes: number): Promise<NamedText> {
  const name = path === '-' ? 'stdin' : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += (chunk as Buffer).length;
      if (size > maxBytes) throw new UsageError(`it is larger than the limit of ${formatSize(maxBytes)}. Split it up.`);
      chunks.push(chunk as Buffer);
    }
    const { text, remark } = decodeText(Buffer.concat(chunks));
    if (text.includes('\0')) throw new UsageError('this is not a text file. Save it as UTF-8.');
    if (remark) console.warn(printable(`Warning: ${name} ${remark}. Save it as UTF-8.`));
    return { name, text };
  } catch (error) {
    const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new UsageError(printable(`${name}: ${cause}`));
  }
}
