import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { ReportQueue } from '../../src/activities/report-queue.js';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

const reportOf = (ticket, at) => ({ ticket, stage: 'drain' as const, obstacles: [], at });

test('500 units that report every second cost their plan six signals a minute, and each is heard', () => {
  const [queue, batches] = [new ReportQueue(), []];
  for (let second = 0; second < 300; second++) {
    for (let unit = 0; unit < 500; unit++)
      queue.holdForBatch('wide', reportOf(`t${unit}`, second), 20_000, (batch) => batches.push(batch));
    jest.advanceTimersByTime(1000);
  }
  expect(batches.length).toBeLessThanOrEqual(30);
  expect(Math.max(...batches.map((batch) => batch.length))).toBe(25);
  expect(new Set(batches.flat().map(({ ticket }) => ticket)).size).toBe(500);
  expect(batches.at(-1).map(({ at }) => at)).toEqual(Array(25).fill(299));
});

test('only the latest report of a unit is sent, and none that was dropped while it waited', () => {
  const [queue, sent] = [new ReportQueue(), []];
  const send = (batch) => sent.push(...batch);
  queue.hold(reportOf('single', 1), 200, send);
  queue.hold(reportOf('single', 2), 200, send);
  for (const ticket of ['first', 'ended', 'last']) queue.holdForBatch('wide', reportOf(ticket, 1), 1000, send);
  jest.advanceTimersByTime(1000);
  queue.drop('ended');
  jest.runAllTimers();
  expect(sent).toEqual([reportOf('single', 2), reportOf('first', 1), reportOf('last', 1)]);
});
