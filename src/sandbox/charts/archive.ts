import { gzipSync } from 'node:zlib';

const BLOCK = 512;
const MAX_NAME_LENGTH = 100;

/** A .tgz of text files. The same files always give the same bytes, and so the same digest. */
export function tarball(files: Record<string, string>): Buffer {
  const blocks = Object.entries(files).flatMap(([path, text]) => {
    const content = Buffer.from(text);
    return [header(path, content.length), content, Buffer.alloc((BLOCK - (content.length % BLOCK)) % BLOCK)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]));
}

function header(path: string, size: number): Buffer {
  if (Buffer.byteLength(path) > MAX_NAME_LENGTH) throw new Error(`${path} is longer than ${MAX_NAME_LENGTH} bytes`);
  const block = Buffer.alloc(BLOCK);
  block.write(path, 0);
  block.write('0000644\0' + '0000000\0' + '0000000\0', 100); // Mode, owner and group.
  block.write(`${size.toString(8).padStart(11, '0')}\0${'0'.repeat(11)}\0`, 124); // Size and time.
  block.write(' '.repeat(8) + '0', 148); // The checksum counts as spaces while it is summed; a plain file.
  block.write('ustar\0' + '00', 257);
  const checksum = block.reduce((sum, byte) => sum + byte, 0);
  block.write(`${checksum.toString(8).padStart(6, '0')}\0`, 148);
  return block;
}
