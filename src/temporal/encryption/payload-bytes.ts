import type { Payload } from '@temporalio/common';

// The protobuf form of a Payload, which is what Temporal's sample codecs encrypt. The SDK exports no encoder for it.

/** The tags of the length-delimited fields 1 and 2: a Payload's metadata and data, and a map entry's key and value. */
const [FIRST, SECOND] = [0x0a, 0x12];

export function payloadToBytes({ metadata, data }: Payload): Buffer {
  const entries = Object.entries(metadata ?? {}).flatMap(([name, value]) =>
    field(FIRST, Buffer.concat([...field(FIRST, Buffer.from(name)), ...field(SECOND, value)])),
  );
  return Buffer.concat([...entries, ...(data?.length ? field(SECOND, data) : [])]);
}

export function payloadFromBytes(bytes: Buffer): Payload {
  const fields = fieldsIn(bytes);
  const entries = fields
    .filter(([tag]) => tag === FIRST)
    .map(([, entry]) => new Map(fieldsIn(entry)))
    .map((entry) => [entry.get(FIRST)?.toString() ?? '', entry.get(SECOND) ?? Buffer.alloc(0)] as const);
  return { metadata: Object.fromEntries(entries), data: new Map(fields).get(SECOND) ?? Buffer.alloc(0) };
}

function field(tag: number, value: Uint8Array): Uint8Array[] {
  const head = [tag];
  let rest = value.length;
  for (; rest > 0x7f; rest >>>= 7) head.push((rest & 0x7f) | 0x80);
  return [Buffer.from([...head, rest]), value];
}

function fieldsIn(bytes: Buffer): [tag: number, value: Buffer][] {
  const fields: [number, Buffer][] = [];
  for (let at = 0; at < bytes.length;) {
    const tag = bytes.readUInt8(at++);
    let length = 0;
    for (let factor = 1, byte = 0x80; byte > 0x7f; factor *= 0x80) {
      byte = bytes.readUInt8(at++);
      length += (byte & 0x7f) * factor;
    }
    fields.push([tag, bytes.subarray(at, at + length)]);
    at += length;
  }
  return fields;
}
