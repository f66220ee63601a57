import { type Context, log } from '@temporalio/activity';
import { isGrpcServiceError } from '@temporalio/client';
import { ApplicationFailure, TemporalFailure } from '@temporalio/common';
import type { ActivityInterceptors } from '@temporalio/worker';
import { tmpdir } from 'node:os';
import type { Dependencies } from '../activities/dependencies.js';
import { keepAlive } from '../activities/heartbeat.js';
import type { ProgressReports } from '../activities/progress-reports.js';
import { RetryLimits } from '../activities/retry-limits.js';
import { unitEnds } from '../activities/unit-ending.js';
import { explainFullDisk } from '../full-disk.js';
import { tidegateHome } from '../home.js';
import { formatDuration } from '../protocol/duration.js';
import { messageOf, TidegateError, TransientError, UnknownOutcome } from '../protocol/errors.js';
import type { RunRef, Unit } from '../protocol/units.js';

/** For an error that we do not know, which is more likely a bug than an outage. */
const MAX_ATTEMPTS = 3;

/**
 * What every activity needs: heartbeats, errors in Temporal's terms, a limit on retries, and logs that name the plan
 * and the unit. The activities of units wait for `unitsMayRun`.
 */
export function activityGuard(
  deps: Pick<Dependencies, 'reports' | 'backendOf'>,
  unitsMayRun?: Promise<void>,
): (context: Context) => ActivityInterceptors {
  const shared = { reports: deps.reports, limits: new RetryLimits(deps), unitsMayRun };
  return (context) => interceptorsFor(context, shared);
}

interface Shared {
  reports: ProgressReports;
  limits: RetryLimits;
  unitsMayRun?: Promise<void>;
}

function interceptorsFor(context: Context, shared: Shared): ActivityInterceptors {
  const { reports, unitsMayRun } = shared;
  let names: { plan?: string; unit?: string } = {};
  return {
    inbound: {
      async execute(input, next) {
        const request = input.args[0] as { ref?: RunRef; unit?: Unit | string } | undefined;
        const unit = unitIn(request);
        names = { plan: (unit ?? request)?.ref?.plan, unit: unit?.unit };
        const stopHeartbeats = context.info.isLocal ? undefined : keepAlive(context);
        try {
          if (unit && unitsMayRun) await Promise.race([unitsMayRun, context.cancelled]);
          const result = await next(input);
          if (unit) reports.dropUnsent(unit);
          return result;
        } catch (error) {
          throw failureFor(explainFullDisk(error, [tidegateHome(), tmpdir()]), context, unit, shared);
        } finally {
          stopHeartbeats?.();
          reports.dropPostponed(context);
        }
      },
    },
    outbound: { getLogAttributes: (attributes, next) => next({ ...attributes, ...names }) },
  };
}

/** A unit's activities take the unit, or an object that holds it. */
function unitIn(request: { unit?: Unit | string } | undefined): Unit | undefined {
  if (typeof request?.unit === 'object') return request.unit;
  return request && 'ticket' in request ? (request as Unit) : undefined;
}

function failureFor(
  error: unknown,
  { cancellationSignal, info }: Context,
  unit: Unit | undefined,
  { reports, limits }: Shared,
): unknown {
  if (error instanceof TemporalFailure) return error;
  // Work that was cut short may fail in any way. After a shutdown the next worker looks again.
  if (cancellationSignal.aborted) return cancellationSignal.reason;
  const message = messageOf(error);
  if (error instanceof UnknownOutcome) return givenUp(message, unit);
  if (error instanceof TidegateError && !(error instanceof TransientError))
    return ApplicationFailure.nonRetryable(message, 'Problem');
  if (error instanceof TransientError || isFromTemporal(error)) {
    const lastedMs = limits.overdueMs(info, unit);
    if (lastedMs !== undefined)
      return givenUp(`gave up after trying for ${formatDuration(lastedMs)}: ${message}`, unit);
  } else if (info.attempt >= MAX_ATTEMPTS) {
    log.error('Unexpected error', { error });
    return givenUp(`unexpected error in ${info.activityType}: ${message}; the worker's log has its stack`, unit);
  }
  if (unit) reports.reportOutage(unit, message);
  return error instanceof TransientError ? ApplicationFailure.retryable(message, 'Outage') : error;
}

function givenUp(message: string, unit: Unit | undefined): ApplicationFailure {
  return unit
    ? unitEnds({ result: 'failed', message, isUnknown: true })
    : ApplicationFailure.nonRetryable(message, 'Problem');
}

/** A gRPC error, however the SDK has wrapped it. */
function isFromTemporal(error: unknown): boolean {
  return isGrpcServiceError(error) || (error instanceof Error && isFromTemporal(error.cause));
}
