import { afterEach, expect, jest, test } from '@jest/globals';
import { asyncLocalStorage } from '@temporalio/activity';
import { ProgressReports } from '../../src/activities/progress-reports.js';
import { TransientError } from '../../src/protocol/errors.js';
import { activityGuard } from '../../src/worker/activity-guard.js';

afterEach(() => void jest.useRealTimers());

const guard = activityGuard({ reports: new ProgressReports() });

/** How an attempt that throws this ends, for an activity outside a unit. */
function attemptOf(activityId, error, { attempt = 1, scheduledTimestampMs = Date.now() }) {
  const info = { isLocal: true, activityId, activityType: 'surveyNodes', attempt, scheduledTimestampMs };
  const context = { info, cancellationSignal: new AbortController().signal, log: { error: () => undefined } };
  const execute = () => guard(context).inbound.execute({ args: [{}] }, () => Promise.reject(error));
  return asyncLocalStorage.run(context, execute).catch((failure) => failure);
}

test('an error that we do not know is tried three times, and then named as unexpected', async () => {
  const bug = new TypeError('x is undefined');
  expect(await attemptOf('bug', bug, { attempt: 2 })).toBe(bug);
  expect(await attemptOf('bug', bug, { attempt: 3 })).toMatchObject({
    nonRetryable: true,
    message: expect.stringMatching(/^unexpected error in surveyNodes: x is undefined/),
  });
});

test.each([
  ['from its start', 0, 300],
  ['that begins after hours without a worker', 7200, 60],
])('an outage %s is ridden out, but not for ever', async (id, waitedSeconds, lastsSeconds) => {
  const scheduledTimestampMs = 1e12;
  jest.useFakeTimers({ now: scheduledTimestampMs + waitedSeconds * 1000 });
  let seconds = 0;
  for (; seconds < 1000; seconds += 10, jest.advanceTimersByTime(10_000)) {
    if ((await attemptOf(id, new TransientError('down'), { attempt: seconds + 1, scheduledTimestampMs })).nonRetryable)
      break;
  }
  expect(seconds).toBe(lastsSeconds);
});
