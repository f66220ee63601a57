import { expect, test } from '@jest/globals';
import { renderHtml } from '../../src/report/html.js';
import { renderMarkdown } from '../../src/report/markdown.js';
import { buildReport } from '../../src/report/report.js';
import { browserTest, screenshot, withPage } from '../support/browser.js';
import { eventually } from '../support/eventually.js';
import { nodes, release } from './support/bench.js';
import { bench } from './support/shared-bench.js';

const MINUTE = 60_000;
const HOSTILE = '<img src=x onerror="document.title=1"> | [a](https://example.com) @channel `x`';

/** A run over three weekends, in which each unit takes some minutes of the fake clock. */
async function winterRun(bench, name, message) {
  const trial = Object.assign(bench.trial(name), { hops: ['1.8.0', '1.8.1', '1.9.0'], nodes: ['w1', 'w2', 'w3'] });
  let now = Date.parse('2027-03-15T09:00:00Z');
  const moveTo = (instant) => trial.setClock((now = typeof instant === 'number' ? instant : Date.parse(instant)));
  const takes =
    (minutes, stage, then = () => undefined) =>
    async (unit) => {
      await trial.handle.signal('unitReport', { ticket: unit.ticket, stage, obstacles: [], at: now });
      await moveTo(now + minutes * MINUTE);
      await then();
    };
  for (const version of trial.hops) trial.script.set(`hop/harbor@${version}`, takes(7, 'upgrade'));
  trial.script.set(
    'node/w1',
    takes(22, 'drain', () => trial.send('suspend', { by: 'ops-oncall', message })),
  );
  trial.script.set('node/w2', takes(18, 'upgrade'));
  trial.script.set('node/w3', takes(25, 'recover'));
  const spec = {
    windows: [{ days: ['sat'], from: '22:00', to: '04:00', timeZone: 'Europe/Berlin' }],
    freezes: [{ from: '2027-03-26', to: '2027-03-29', timeZone: 'Europe/Berlin', reason: 'Easter' }],
    steps: [
      { name: 'harbor', release: release({ name: 'harbor', chart: 'harbor' }) },
      { name: 'workers', nodes: nodes({ version: 'v1.34.3' }) },
    ],
  };
  await trial.start(spec, { now: new Date(now).toISOString() });
  await trial.untilWaiting('window');
  await moveTo('2027-03-20T21:00:00Z');
  await trial.untilPhase('Suspended');
  await moveTo('2027-03-22T08:00:00Z');
  await trial.send('resume', { by: 'dba' });
  await trial.untilWaiting('window');
  await moveTo('2027-04-03T20:00:00Z');
  const status = await trial.untilPhase('Succeeded');
  // The server dates the start by the real clock.
  const trail = await bench.tidegate.history(name);
  trail.entries[0].at = status.startedAt = '2027-03-15T09:00:00.000Z';
  return buildReport(status, trail, now);
}

test.concurrent('a report accounts for all of the time, and keeps what people wrote as text', async () => {
  const report = await winterRun(bench, 'hostile', HOSTILE);
  const minutesOf = (shares) => Object.fromEntries(shares.map(({ what, ms }) => [what, ms / MINUTE]));
  expect(minutesOf(report.time)).toEqual({
    'units at work': 86,
    'waiting: suspension': 2057,
    'waiting: window': 25_920,
  });
  expect(minutesOf(report.stages)).toEqual({ upgrade: 39, drain: 22, recover: 25 });
  expect([report.windows.length, report.freezes.map(({ label }) => label)]).toEqual([3, ['Easter']]);
  expect(report.suspensions).toEqual([
    {
      from: Date.parse('2027-03-20T21:43:00Z'),
      to: Date.parse('2027-03-22T08:00:00Z'),
      label: `ops-oncall: ${HOSTILE}`,
    },
  ]);

  const markdown = renderMarkdown(report);
  expect(markdown).toContain('| harbor | 1.0.0 | 1.9.0 | 1.9.0 | Done | 3 of 3 |');
  expect(markdown).toContain(
    `| 2027-03-20 21:43:00Z | 1d10h | suspension | \`\` ops-oncall: ${HOSTILE.replace('|', '\\|')} \`\` |`,
  );
  expect(renderHtml(report)).not.toContain('<img');
});

browserTest(test)('in a browser, a report stands alone and shows every unit, however long the waits', async () => {
  const report = await winterRun(bench, 'winter', 'INC-42: database failover');
  await withPage(async (page, requested) => {
    await page.setContent(renderHtml(report));
    await screenshot(page, 'report', { clip: { x: 80, y: 0, width: 1120, height: 880 } });
    const widths = await page
      .locator('rect.unit')
      .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().width));
    expect(widths.filter((width) => width > 20)).toHaveLength(6);
    await eventually(() => page.getByRole('cell', { name: 'by ops-oncall "INC-42: database failover"' }).isVisible());
    await page.setViewportSize({ width: 360, height: 800 });
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);
    await screenshot(page, 'report-narrow', { fullPage: true });
    expect(requested).toEqual([]);
  });
});
