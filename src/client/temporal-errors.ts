import { isGrpcServiceError, NamespaceNotFoundError } from '@temporalio/client';
import { messageOf, TidegateError, TransientError } from '../protocol/errors.js';
import { GRPC } from '../temporal/grpc-status.js';
import type { TemporalTarget } from '../temporal/target.js';

function grpcErrorIn(error: unknown): { code: number; details: string } | undefined {
  if (isGrpcServiceError(error)) return error;
  return error instanceof Error ? grpcErrorIn(error.cause) : undefined;
}

/** Turns what the SDK throws into one line with a remedy. */
export function explain(error: unknown, { connection: { address }, namespace }: TemporalTarget): unknown {
  if (error instanceof TidegateError) return error;
  const { code, details = messageOf(error) } = grpcErrorIn(error) ?? {};
  if (error instanceof NamespaceNotFoundError || /^Namespace .* is not found/.test(details)) {
    return new TidegateError(
      `Temporal at ${address} has no namespace ${namespace}. Create it, or set TEMPORAL_NAMESPACE.`,
    );
  }
  if (code === GRPC.permissionDenied || code === GRPC.unauthenticated) {
    return new TidegateError(
      `Temporal at ${address} refused us: ${details}. Check TEMPORAL_API_KEY or the client certificate.`,
    );
  }
  if (code === undefined) return error;
  const cause =
    code === GRPC.deadlineExceeded || code === GRPC.cancelled ? 'it did not answer in time' : firstSentence(details);
  const verb = code === GRPC.unavailable ? 'cannot be reached' : 'failed';
  return new TransientError(
    `Temporal at ${address} ${verb}: ${cause}. Check that it runs, and TEMPORAL_ADDRESS and the TLS settings.`,
  );
}

function firstSentence(details: string): string {
  const cause = /Last error: (?:Error: )?(.*?)(?:\. Resolution note|$)/s.exec(details)?.[1] ?? details;
  return cause.split('\n')[0]?.replace(/[. ]+$/, '') ?? '';
}
