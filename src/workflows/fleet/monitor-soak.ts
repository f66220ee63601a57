import {
  CancellationScope,
  isCancellation,
  makeContinueAsNewFunc,
  proxyActivities,
  setHandler,
  sleep,
  upsertMemo,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { formatDuration } from '../../protocol/duration.js';
import { confirmSignal, type SoakMemo, type SoakRequest } from '../../protocol/fleet.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { shorten } from '../../protocol/text.js';
import type { Precheck } from '../../protocol/units.js';
import { watching } from '../activity-options.js';
import { rootFailure } from '../failures.js';

const MAX_MESSAGE_LENGTH = 300;

const { precheckWave } = proxyActivities<Activities>(watching("Watch the cluster's health"));

interface Monitor extends Omit<SoakMemo, 'subject'> {
  checkedAt?: number;
  /** The token of the last `confirm`. */
  asked?: string;
}

/**
 * Monitors one cluster during its wave's soak, on that cluster's worker, and keeps what it finds in its memo. It goes on
 * while the fleet has no worker, so no break is missed. The fleet terminates it; without a fleet it ends by itself.
 */
export async function monitorSoak(request: SoakRequest, monitor: Monitor = {}): Promise<void> {
  let scope: CancellationScope | undefined;
  setHandler(confirmSignal, (token) => {
    monitor.asked = token;
    scope?.cancel();
  });

  let known: string | undefined;
  while (!workflowInfo().continueAsNewSuggested) {
    const { asked } = monitor;
    scope = new CancellationScope();
    const result = await scope
      .run(() => checkHealth(request, known))
      .catch((error: unknown) => {
        if (!isCancellation(error) || CancellationScope.current().consideredCancelled) throw error;
        return 'asked' as const;
      });
    if (!result) return;
    // Only a check that is not waiting for a change reads the cluster afresh.
    if (result !== 'asked')
      judge(monitor, result.obstacles[0], request.maxGapMs, known === undefined ? asked : undefined);
    known = result === 'asked' || monitor.asked !== asked ? undefined : result.digest;
  }
  await makeContinueAsNewFunc<typeof monitorSoak>({ memo: workflowInfo().memo })(request, monitor);
}

async function checkHealth(request: SoakRequest, known: string | undefined): Promise<Precheck | undefined> {
  try {
    return await precheckWave({ ...request, known });
  } catch (error) {
    if (isCancellation(error)) throw error;
    const message = `health cannot be judged: ${rootFailure(error).message}`;
    if (known === '') await sleep('30s', { summary: 'Wait to try again' });
    return { obstacles: [{ kind: 'health', key: 'health:unknown', message }], digest: '' };
  }
}

function judge(monitor: Monitor, found: Obstacle | undefined, maxGapMs: number, answers: string | undefined): void {
  const before = JSON.stringify(storedOf(monitor));
  const obstacle = found && { ...found, message: shorten(found.message, MAX_MESSAGE_LENGTH) };
  const gapMs = Date.now() - (monitor.checkedAt ?? Date.now());
  const newTrouble = monitor.obstacle ? undefined : obstacle?.message;
  const cause = gapMs > maxGapMs ? `health was not monitored for ${formatDuration(gapMs)}` : newTrouble;
  if (cause !== undefined || monitor.mark === undefined) {
    monitor.mark = uuid4();
    monitor.cause = cause ?? 'its monitor began anew';
  }
  monitor.obstacle = obstacle;
  monitor.checkedAt = Date.now();
  if (!obstacle) monitor.confirmed = answers ?? monitor.confirmed;
  if (JSON.stringify(storedOf(monitor)) !== before) upsertMemo(storedOf(monitor));
}

/** Null removes a field from a memo. */
function storedOf({ mark, cause, obstacle, confirmed }: Monitor): Record<string, unknown> {
  return { mark, cause, obstacle: obstacle ?? null, confirmed: confirmed ?? null };
}
