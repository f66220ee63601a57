import { createReadStream } from 'node:fs';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { formatSize } from '../limits.js';
import { printable } from '../validation.js';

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

/** Reads a file, or standard input for `-`, and stops reading as soon as it is too large. */
export async function readTextFile(path: string, mostBytes: number): Promise<NamedText> {
  const name = path === '-' ? 'stdin' : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += (chunk as Buffer).length;
      if (size > mostBytes)
        throw new UsageError(`it is larger than the limit of ${formatSize(mostBytes)}. Split it up.`);
      chunks.push(chunk as Buffer);
    }
    return { name, text: decodeText(Buffer.concat(chunks)) };
  } catch (error) {
    const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new UsageError(printable(`${name}: ${cause}`));
  }
}

/** UTF-8, UTF-16 with or without a byte order mark, or else the Western encoding of Windows. */
export function decodeText(bytes: Uint8Array): string {
  const text = decode(bytes);
  if (text.includes('\0')) throw new UsageError('this is not a text file. Save it as UTF-8.');
  return text;
}

function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return new TextDecoder('utf-16le').decode(bytes);
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return new TextDecoder('utf-16be').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder('windows-1252').decode(bytes);
  }
}
