import { defaultGrpcRetryOptions, makeGrpcRetryInterceptor } from '@temporalio/client';
import { messageOf } from '../protocol/errors.js';
import { GRPC } from './grpc-status.js';

type Interceptor = ReturnType<typeof makeGrpcRetryInterceptor>;
type Call = ReturnType<Parameters<Interceptor>[1]>;

/**
 * The gRPC retry policy. The SDK's own would retry a refused connection for long in silence. Only RESOURCE_EXHAUSTED is
 * retried here, which Temporal also returns for signals while a plan continues as new.
 */
export function retries(): Interceptor {
  const defaults = defaultGrpcRetryOptions({ maxAttempts: 60, maxIntervalMs: () => 500 });
  const intercept = makeGrpcRetryInterceptor({
    ...defaults,
    retryableDecider: (attempt, status) =>
      (attempt < 4 || Number(status.code) === GRPC.resourceExhausted) && defaults.retryableDecider(attempt, status),
  });
  return (options, nextCall) => {
    let attempts = 0;
    return intercept(options, (callOptions) => {
      attempts += 1;
      try {
        return nextCall(callOptions);
      } catch (error) {
        // A closed connection throws, and the SDK retries from a timer, where that would end the process.
        if (attempts === 1) throw error;
        return failedCall(messageOf(error));
      }
    });
  };
}

/** A call that sends nothing and ends with a status which is not retried. */
function failedCall(details: string): Call {
  const ignore = (): void => undefined;
  return {
    start: (metadata, listener) => listener?.onReceiveStatus?.({ code: GRPC.failedPrecondition, details, metadata }),
    sendMessage: ignore,
    sendMessageWithContext: ignore,
    startRead: ignore,
    halfClose: ignore,
    cancelWithStatus: ignore,
    getPeer: () => 'unknown',
    getAuthContext: () => null,
  };
}
