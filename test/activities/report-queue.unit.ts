import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { ReportQueue } from '../../src/activities/report-queue.js';
import { bytesOf } from '../../src/protocol/text.js';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

const blocked = (n) => ({ kind: 'drain' as const, key: `drain:Pod/ns/p${n}`, message: 'is blocked '.repeat(15) });
const reportOf = (ticket, at, obstacles = []) => ({ ticket, stage: 'drain' as const, obstacles, at });

/** A plan whose history grows by a signal, a workflow task and a memo for each batch. */
function plan(size = { events: 0, bytes: 0 }) {
  const batches = [];
  const send = (reports) => {
    batches.push({ reports, at: Date.now() });
    size.events += 5;
    size.bytes += bytesOf(reports) + 6000;
    return Promise.resolve({ ...size });
  };
  return { size, batches, send };
}

test('each of 500 units is heard within five seconds, with a reason, at 15 signals a minute', async () => {
  const [queue, { batches, send }] = [new ReportQueue(), plan()];
  const obstacles = Array.from({ length: 10 }, (_, n) => blocked(n));
  for (let second = 0; second < 60; second++) {
    for (let unit = 0; unit < 500; unit++) queue.holdForBatch('wide', reportOf(`t${unit}`, second, obstacles), 0, send);
    await jest.advanceTimersByTimeAsync(1000);
  }
  expect(batches).toHaveLength(15);
  for (const { reports } of batches) {
    expect(reports.filter((report) => report.obstacles.length > 0)).toHaveLength(500);
    expect(reports[0].obstacles).toEqual(obstacles);
    expect(bytesOf(reports)).toBeLessThan(256 * 1024);
  }
  expect(Math.max(...batches.slice(1).map(({ at }, n) => at - batches[n].at))).toBeLessThan(5000);
});

test('reports that one signal cannot hold go first in the next', async () => {
  const [queue, { batches, send }] = [new ReportQueue(), plan()];
  const long = [{ ...blocked(0), message: 'x'.repeat(1000) }];
  for (let second = 0; second < 10; second++) {
    for (let unit = 0; unit < 500; unit++) queue.holdForBatch('wide', reportOf(`t${unit}`, second, long), 0, send);
    await jest.advanceTimersByTimeAsync(1000);
  }
  expect(Math.max(...batches.map(({ reports }) => bytesOf(reports)))).toBeLessThan(256 * 1024);
  expect(new Set(batches.flatMap(({ reports }) => reports.map(({ ticket }) => ticket))).size).toBe(500);
});

test.each([
  ['small', 1, 0],
  ['large', 100, 1000],
])('%s reports for twelve hours leave a long history within its limits', async (_, units, length) => {
  const [queue, { size, send }] = [new ReportQueue(), plan({ events: 6500, bytes: 6e6 })];
  const obstacles = [{ ...blocked(0), message: 'x'.repeat(length) }];
  for (let second = 0; second < 12 * 3600; second += length > 0 ? 30 : 4) {
    for (let unit = 0; unit < units; unit++) queue.holdForBatch('wide', reportOf(`t${unit}`, 0, obstacles), 0, send);
    await jest.advanceTimersByTimeAsync(length > 0 ? 30_000 : 4000);
  }
  expect(size.events).toBeLessThan(10_000);
  expect(size.bytes).toBeLessThan(25e6);
});

test('a report that may wait goes at once when a pressing one replaces it, and no later for one that may wait', async () => {
  const [queue, { batches, send }] = [new ReportQueue(), plan()];
  queue.holdForBatch('wide', reportOf('reworded', 1), 30_000, send);
  for (const [at, holdMs] of [30_000, 0, 30_000].entries())
    queue.holdForBatch('wide', reportOf('pressing', at), holdMs, send);
  await jest.runAllTimersAsync();
  expect(batches.map(({ reports }) => reports)).toEqual([[reportOf('pressing', 2)], [reportOf('reworded', 1)]]);
});

test('only the latest report is sent; once its activity is over, only its stage, and only in a batch', async () => {
  const [queue, { batches, send }, single] = [new ReportQueue(), plan(), []];
  for (const report of [reportOf('single', 1), reportOf('single', 2), reportOf('over', 1)])
    queue.hold(report, 200, (latest) => single.push(latest));
  queue.holdForBatch('wide', reportOf('batched', 1, [blocked(0)]), 0, send);
  for (const ticket of ['over', 'batched']) queue.settle('wide', ticket);
  await jest.runAllTimersAsync();
  expect(single).toEqual([reportOf('single', 2)]);
  expect(batches.map(({ reports }) => reports)).toEqual([[reportOf('batched', 1)]]);
});
