import type { Context } from '@temporalio/activity';
import { ApplicationFailure, TemporalFailure } from '@temporalio/common';
import type { ActivityInterceptors } from '@temporalio/worker';
import { keepAlive } from '../activities/heartbeat.js';
import { dropPostponedReport, dropUnsentReport, reportOutage } from '../activities/plan-link.js';
import { messageOf, Outage, Problem } from '../protocol/errors.js';
import type { RunRef, Unit } from '../protocol/units.js';

/** What every activity needs: heartbeats, errors in Temporal's terms, and logs that name the plan and the unit. */
export function activityGuard(context: Context): ActivityInterceptors {
  let names: { plan?: string; unit?: string } = {};
  return {
    inbound: {
      async execute(input, next) {
        const request = input.args[0] as { ref?: RunRef; unit?: Unit | string } | undefined;
        const unit = unitIn(request);
        names = { plan: (unit ?? request)?.ref?.plan, unit: unit?.unit };
        const stopHeartbeats = context.info.isLocal ? undefined : keepAlive(context);
        try {
          const result = await next(input);
          if (unit) dropUnsentReport(unit);
          return result;
        } catch (error) {
          throw failureFor(error, context, unit);
        } finally {
          stopHeartbeats?.();
          if (unit) dropPostponedReport(unit);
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

function failureFor(error: unknown, { cancellationSignal }: Context, unit: Unit | undefined): unknown {
  if (error instanceof TemporalFailure) return error;
  // Work that was cut short may fail in any way. After a shutdown the next worker looks again.
  if (cancellationSignal.aborted) return cancellationSignal.reason;
  if (error instanceof Problem && !(error instanceof Outage))
    return ApplicationFailure.nonRetryable(error.message, 'Problem');
  if (unit) reportOutage(unit, messageOf(error));
  return error instanceof Outage ? ApplicationFailure.retryable(error.message, 'Outage') : error;
}
