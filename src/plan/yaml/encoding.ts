import { isUtf8 } from 'node:buffer';

// Plan files in UTF-16 and Windows-1252 have always opened, and must keep doing so. Kubeconfigs are read the same way.
// Nothing else detects an encoding.

/** In bytes read as Latin-1: what may be one UTF-8 character beyond ASCII, or else one such byte. */
const NON_ASCII = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** `remark` follows the file's name in a warning, and is absent for UTF-8. */
export function decodeText(bytes: Buffer): { text: string; remark?: string } {
  const utf16 = utf16In(bytes);
  if (utf16) return { text: new TextDecoder(utf16).decode(bytes), remark: 'is not UTF-8, and was read as UTF-16' };
  if (isUtf8(bytes)) return { text: new TextDecoder().decode(bytes) };

  const latin1 = bytes.toString('latin1');
  const isValid = (part: string): boolean => isUtf8(Buffer.from(part, 'latin1'));
  const parts = [...latin1.matchAll(NON_ASCII)];
  const strays = parts.filter(([part]) => !isValid(part));
  // Windows-1252 text forms a valid UTF-8 character only by accident, as in `ß“`, so the majority decides.
  if (2 * strays.length > parts.length)
    return { text: windows1252(bytes), remark: 'is not UTF-8, and was read as Windows-1252' };
  const decode = (part: string): string =>
    isValid(part) ? Buffer.from(part, 'latin1').toString() : windows1252(Buffer.from(part, 'latin1'));
  const line = latin1.slice(0, strays[0]?.index).split(/\r\n?|\n/).length;
  const remark = `has bytes that are not UTF-8, the first on line ${line}, and those were read as Windows-1252`;
  return { text: latin1.replace(NON_ASCII, decode), remark };
}

/** By the byte order mark, or by the zero byte of a first character that is ASCII. */
function utf16In([first, second]: Buffer): string | undefined {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? 'utf-16be' : undefined;
}

/** Without `stream`, some versions of Node decode this encoding as Latin-1, which has no `€`. */
function windows1252(bytes: Buffer): string {
  return new TextDecoder('windows-1252').decode(bytes, { stream: true });
}
