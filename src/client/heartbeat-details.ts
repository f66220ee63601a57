import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import type { FollowHeartbeat } from '../protocol/follow.js';
import type { PlanStatus } from '../protocol/status.js';
import { codecOf } from '../temporal/encryption/codec.js';
import { decodePayload } from '../temporal/history.js';

/** A drift check that finds nothing new is not written to the plan's history. Its time is in a heartbeat. */
export function withHeartbeatDetails(
  client: Client,
  status: PlanStatus,
  { raw }: Pick<WorkflowExecutionDescription, 'raw'>,
): PlanStatus {
  const times = new Map(
    (raw.pendingActivities ?? []).flatMap(({ activityType, heartbeatDetails }) => {
      const payload = activityType?.name === 'followPlan' ? heartbeatDetails?.payloads?.[0] : undefined;
      const details = (payload && decodePayload(codecOf(client).decrypt(payload), 'The heartbeat of followPlan')) as
        Partial<FollowHeartbeat> | undefined;
      return Object.entries(details?.lastDriftChecks ?? {});
    }),
  );
  const steps = status.steps.map((step) => {
    const time = times.get(step.name);
    return time && step.lastDriftCheck && time > step.lastDriftCheck ? { ...step, lastDriftCheck: time } : step;
  });
  return { ...status, steps };
}
