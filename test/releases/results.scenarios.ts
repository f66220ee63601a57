// What a run says of its result, against Helm's records.
import { expect, test } from '@jest/globals';
import { inbox } from '../chat/stand-ins.js';
import { eventuallyPasses } from '../support/eventually.js';
import { secret } from '../support/sandbox.js';
import { storedText } from '../support/temporal.js';
import { useWebServers } from '../support/web-server.js';
import { CONFIG_ONLY, Subject } from './fixture.js';
import { stack } from './stack.js';

const servers = useWebServers();
const reportOf = async (name) => (await stack.cli(['report', name, '--format', 'markdown'])).stdout;

async function notifying(app) {
  const channel = await inbox(servers);
  await app.apply(secret({ name: 'slack', data: { url: channel.url } }));
  return { channel, notify: [{ slack: { url: { secret: `${app.name}/slack` } } }] };
}

test.concurrent(
  'a release beyond its target and an empty selector are caveats everywhere, and fail --strict',
  async () => {
    const app = new Subject(stack, 'beyond').publish(['1.0.0', '2.0.0'], CONFIG_ONLY);
    await app.install('2.0.0');
    const { channel, notify } = await notifying(app);
    const nodes = {
      selector: 'pool=typo',
      version: stack.sandbox.versions.server,
      job: { image: 'sandbox/upgrade' },
    };
    const file = await stack.planFile('beyond', {
      notify,
      steps: [app.step({ version: '1.*' }), { name: 'os', nodes }],
    });
    const caveat = 'but release beyond/beyond is at 2.0.0, beyond its target 1.* (step beyond) (and 1 more)';

    expect(await stack.cli(['run', file, '--strict'])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('no node matches pool=typo (step os)'),
    });
    const { exitCode, stdout } = await stack.cli(['status', 'beyond']);
    expect([exitCode, stdout.split('\n')[0]]).toEqual([0, expect.stringContaining(`beyond: Succeeded, ${caveat}`)]);
    expect(stdout.split('no node matches')).toHaveLength(2);
    expect((await channel.next(/has finished/)).text).toMatch(
      /^beyond has finished, but release[^]*Task queue tidegate, cluster/,
    );
    const report = await reportOf('beyond');
    expect(report.split('\n')[0]).toContain('beyond its target');
    expect(report).toMatch(/\| beyond \| 2\.0\.0 \| 2\.0\.0 \| `? ?1\.\* ?`? \| Done \|.*\n\| os \| +\| +\| v1/);
  },
);

test.concurrent('after an abort during a hop, the report has the version that helm went on to deploy', async () => {
  const app = new Subject(stack, 'cut-short').publish(['1.0.0', '1.2.0']);
  await app.publish('1.1.0', { appVersion: '7.1', values: { ready: false } }).install();
  await app.start({}, { approval: 'once' });
  await stack.untilReason(app.name, 'approval');
  await app.control('approve', { by: 'lead' });
  await app.untilRevision('1.1.0 pending-upgrade');
  await app.control('abort');
  await app.letPodStart('1.1.0');
  await stack.untilPhase(app.name, 'Aborted');

  expect((await app.history()).at(-1)).toBe('1.1.0 deployed');
  const report = await reportOf(app.name);
  expect(report).toContain('| cut-short | 1.0.0 | 1.1.0 | 1.2.0 | Aborted |');
  expect(report).toContain('| cut-short | cut-short | 1.0.0 → 7.1 | 1 → 2 |');
  expect(report).toMatch(/by test[^]*Cluster.*127\.0\.0\.1[^]*Approved by.*lead/);
});

test.concurrent('the status that is stored for when no worker is up has what a halt has left', async () => {
  const app = new Subject(stack, 'halted-for-good').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
  await app.install();
  await stack.start(app.name, { steps: [app.step({}, { after: { command: ['false'] } })] });
  await app.halted();
  await eventuallyPasses(async () => {
    const { status } = (await stack.tidegate.temporal.workflow.getHandle(`plan/${app.name}`).describe()).memo;
    expect([status.checking, status.steps[0].after]).toEqual([undefined, expect.objectContaining({ revision: 2 })]);
  });
});

test.concurrent(
  "an after hook that prints the release's values leaks no Secret, and its skip is reported as it is",
  async () => {
    const PASSWORD = 'hunter2-of-the-database';
    const app = new Subject(stack, 'leaky').publish(['1.0.0', '1.1.0', '1.2.0'], CONFIG_ONLY);
    await app.install();
    await app.apply(secret({ name: 'values', data: { 'values.yaml': `password: ${PASSWORD}` } }));
    const { channel, notify } = await notifying(app);
    const after = { command: ['sh', '-c', 'helm get values leaky --namespace leaky; exit 1'] };
    await stack.start('leaky', {
      notify,
      steps: [app.step({ valuesFrom: [{ kind: 'Secret', name: 'values' }] }, { after })],
    });
    expect(await app.halted()).toContain('password: [redacted]');
    await channel.next(/has halted/);
    await app.control('skip');
    await app.succeeded();

    const report = await reportOf('leaky');
    expect(report).toContain('| leaky | 1.0.0 | 1.1.0 | 1.2.0 | Skipped |');
    expect(report.split('password:')).toHaveLength(2);
    const stored = await storedText(stack.tidegate.temporal, '/leaky');
    expect(stored).toContain('password: [redacted]');
    for (const text of [stored, report, stack.log, JSON.stringify(channel.messages())])
      expect(text).not.toContain(PASSWORD);
  },
);

test.concurrent('a check that fails during stableFor is in the history, although the hop then recovers', async () => {
  const app = new Subject(stack, 'wobbly').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
  await app.install();
  let looks = 0;
  const { url } = await servers.start(async () =>
    (await app.history()).includes('1.1.0 deployed') && ++looks === 2 ? { status: 500 } : 'fine',
  );
  await app.start({}, { health: { stableFor: '3s', checks: [{ http: { url } }] } });
  await app.succeeded();
  const { entries } = await stack.tidegate.history('wobbly');
  expect(entries.find(({ event }) => event === 'unit-ended').detail).toMatch(/http check.*500/);
});
