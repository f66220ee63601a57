import type { Payload } from '@temporalio/common';

// The body of a codec request and of its answer: `{"payloads": [{"metadata": {NAME: BASE64}, "data": BASE64}]}`.

const BASE64 = /^[\w+/-]*={0,2}$/;

/** Undefined if the body has another shape. */
export function payloadsFromJson(body: string): Payload[] | undefined {
  let request: unknown;
  try {
    request = JSON.parse(body);
  } catch {
    return undefined;
  }
  if (!isRecord(request)) return undefined;
  // Protobuf's JSON leaves out whatever is empty.
  const listed = request.payloads ?? [];
  const payloads = Array.isArray(listed) ? listed.map(payloadFrom) : undefined;
  return payloads?.every((payload) => payload !== undefined) ? payloads : undefined;
}

export function payloadsToJson(payloads: Payload[]): object {
  const base64Of = (bytes?: Uint8Array | null): string => Buffer.from(bytes ?? []).toString('base64');
  return {
    payloads: payloads.map(({ metadata, data }) => ({
      metadata: Object.fromEntries(Object.entries(metadata ?? {}).map(([name, value]) => [name, base64Of(value)])),
      data: data?.length ? base64Of(data) : undefined,
    })),
  };
}

function payloadFrom(json: unknown): Payload | undefined {
  if (!isRecord(json)) return undefined;
  const [metadata, data] = [json.metadata ?? {}, json.data ?? ''];
  if (!isRecord(metadata) || ![data, ...Object.values(metadata)].every(isBase64)) return undefined;
  const bytesOf = (text: unknown): Buffer => Buffer.from(text as string, 'base64');
  return {
    metadata: Object.fromEntries(Object.entries(metadata).map(([name, value]) => [name, bytesOf(value)])),
    data: bytesOf(data),
  };
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isBase64(value: unknown): boolean {
  return typeof value === 'string' && BASE64.test(value);
}
