import { describe, expect, test } from '@jest/globals';
import { readPlan } from '../../src/plan/read.js';
import { errorsOf, NODES, planWith, RELEASE } from './plans.js';

const step = (more) => planWith({ steps: [{ name: 'one', ...more }] });
const nodes = (more) => step({ nodes: { ...NODES, ...more } });
const release = (more) => step({ release: { ...RELEASE, ...more } });
const command = (argv, more = {}) => nodes({ job: undefined, command: argv, ...more });
const windows = (...list) => planWith({ windows: list });
const check = (one) => planWith({ health: { checks: [one] } });
const firstStep = (document) => readPlan(document).steps[0];
const firstWindow = (window) => firstStep(windows(window)).schedule.windowSets[0][0];

test.each([
  ['nodes', nodes({})],
  ['release', release({})],
])('a %s step has its keys in the order that released runs have stored', (kind, document) => {
  const keys = ['name', 'approval', 'schedule', 'health', 'delayMs', 'kind', kind, 'targetDigest'];
  expect(Object.keys(JSON.parse(JSON.stringify(firstStep(document))))).toEqual(keys);
});

describe('defaults', () => {
  test('a bare node step is careful', () => {
    expect(firstStep(nodes({}))).toEqual({
      name: 'one',
      kind: 'nodes',
      targetDigest: expect.any(String),
      approval: 'never',
      delayMs: 0,
      schedule: { windowSets: [], freezes: [] },
      health: { strategy: 'affected', stableForMs: 30_000, timeoutMs: 1_800_000, ignore: [], checks: [] },
      nodes: {
        selector: '',
        version: 'v1.34.3',
        concurrency: { count: 1 },
        maxUnavailable: { count: 1 },
        drain: { mode: 'auto', timeoutMs: 900_000, force: false, deleteEmptyDirData: true, disableEviction: false },
        upgrade: { kind: 'job', timeoutMs: 1_800_000, job: { image: 'rancher/k3s-upgrade', namespace: 'kube-system' } },
        verify: 'kubelet-version',
        taintPending: false,
      },
    });
  });

  test('a bare release step takes every version, keeps its values and installs nothing', () => {
    expect(
      firstStep(release({ namespace: 'tools', valuesFrom: [{ kind: 'secret', name: 's' }] })).release,
    ).toMatchObject({
      route: { path: 'every-version', stopsBy: 'chart', exclude: [], finishMinor: false, acceptMissingMinors: false },
      install: false,
      resetValues: false,
      test: false,
      onFailure: 'halt',
      valuesFrom: [{ kind: 'Secret', name: 's', namespace: 'tools', valuesKey: 'values.yaml', optional: false }],
    });
  });

  test('maxUnavailable follows concurrency', () => {
    expect(firstStep(nodes({ concurrency: '25%' })).nodes.maxUnavailable).toEqual({ percent: 25 });
  });

  test.each([
    ['Cordon-Only', { mode: 'cordon-only' }],
    ['NONE', { mode: 'none' }],
    [
      { force: 'yes', gracePeriod: '0s', skipWaitForDeleteTimeout: '1m' },
      { mode: 'evict', force: true, gracePeriodMs: 0, skipWaitForDeleteAfterMs: 60_000 },
    ],
  ])('drain: %j', (drain, expected) => expect(firstStep(nodes({ drain })).nodes.drain).toMatchObject(expected));

  test("in a step's health, lists append and scalars replace", () => {
    const health = {
      strategy: 'cluster',
      stableFor: '1m',
      ignore: ['Deployments/dev/a'],
      checks: [{ command: ['a'] }],
    };
    const own = { stableFor: 0, ignore: ['sts/db/pg'], checks: [{ command: ['b'] }] };
    expect(firstStep(planWith({ health, steps: [{ name: 'one', nodes: NODES, health: own }] })).health).toMatchObject({
      strategy: 'cluster',
      stableForMs: 0,
      ignore: ['deployment/dev/a', 'statefulset/db/pg'],
      checks: [{ argv: ['a'] }, { argv: ['b'] }],
    });
  });
});

describe('time as people write it', () => {
  test.each([
    [
      ['Sat', 'SUNDAY'],
      [6, 7],
    ],
    ['mon-fri', [1, 2, 3, 4, 5]],
    ['Fri - Mon', [1, 5, 6, 7]],
    ['tues, Thurs', [2, 4]],
    ['Saturdays and Sundays', [6, 7]],
    ['weekends', [6, 7]],
    [
      [0, 3],
      [3, 7],
    ],
    ['su', [7]],
  ])('days: %j', (days, expected) => expect(firstWindow({ days }).days).toEqual(expected));

  test.each([
    ['2:00', 7200],
    ['02:00:30', 7230],
    ['2am', 7200],
    ['12am', 0],
    ['12 PM', 43_200],
    ['2:30 p.m.', 52_200],
    ['24:00', 86_400],
    [22, 79_200],
  ])('to: %j', (to, expected) => expect(firstWindow({ from: '1:00', to }).to).toBe(expected));

  test.each([
    [undefined, 'UTC'],
    ['europe/berlin', 'Europe/Berlin'],
    ['Asia/Kolkata', 'Asia/Kolkata'],
  ])('timeZone: %s', (timeZone, expected) => expect(firstWindow({ days: 'sat', timeZone }).timeZone).toBe(expected));

  test.each([
    ['2027-01-04', '2027-01-06', '2027-01-03T23:00:00.000Z', '2027-01-06T23:00:00.000Z'],
    ['2027-03-28', '2027-03-28', '2027-03-27T23:00:00.000Z', '2027-03-28T22:00:00.000Z'],
    ['2027-03-28 02:30', '2027-10-31T02:30', '2027-03-28T01:00:00.000Z', '2027-10-31T01:30:00.000Z'],
    ['2027-01-04T10:00:00.250Z', '2027-01-04T10:00-05:30', '2027-01-04T10:00:00.250Z', '2027-01-04T15:30:00.000Z'],
  ])('a freeze from %s to %s in Berlin', (from, to, start, end) => {
    const { freezes } = firstStep(planWith({ freezes: [{ from, to, timeZone: 'Europe/Berlin' }] })).schedule;
    expect(freezes).toEqual([{ from: start, to: end, timeZone: 'Europe/Berlin' }]);
  });

  test('windows that are long enough for minRemaining only when joined are accepted', () => {
    const joined = windows(
      { from: '1:00', to: '2:00', minRemaining: '90m' },
      { from: '2:00', to: '3:00', minRemaining: '90m' },
    );
    expect(errorsOf(() => readPlan(joined))).toEqual([]);
  });
});

describe('groups and placeholders', () => {
  test('a group runs all its steps for one item before the next', () => {
    const values = { tag: 'v{{ item }}', host: '{{ .Release.Name }}-{{node}}' };
    const steps = ['operator', 'cluster'].map((name) => ({
      name,
      release: { ...RELEASE, version: '{{item}}.*', values },
    }));
    const plan = readPlan(planWith({ steps: [{ name: 'rook', for: ['1.9', '1.10'], steps }] }));
    expect(plan.steps.map(({ name }) => name)).toEqual([
      'rook/1.9/operator',
      'rook/1.9/cluster',
      'rook/1.10/operator',
      'rook/1.10/cluster',
    ]);
    expect(plan.steps[3].release).toMatchObject({ version: '1.10.*', values: { tag: 'v1.10', host: values.host } });
  });

  test("a command keeps kubectl's templates, and ours lose their spaces", () => {
    const template = '{{range .items}}{{.metadata.name}}{{end}}';
    expect(firstStep(command(['x', template, '{{ node }}'])).nodes.upgrade.argv).toEqual(['x', template, '{{node}}']);
  });
});

describe('digests', () => {
  const digests = (document) => ({ plan: readPlan(document).digest, target: firstStep(document).targetDigest });
  const base = digests(nodes({}));

  test('another spelling of the same plan changes neither', () => {
    expect(digests(step({ delay: '0m', nodes: { verify: 'Kubelet-Version', ...NODES } }))).toEqual(base);
    expect(digests(release({ values: { a: 1, b: 2 } }))).toEqual(digests(release({ values: { b: 2, a: 1 } })));
  });

  test.each([
    nodes({ concurrency: 3 }),
    nodes({ timeout: '2h' }),
    step({ nodes: NODES, windows: [{ days: 'sat' }], delay: '1m', approval: 'each' }),
  ])('a change of pace keeps the target (%#)', (document) => {
    expect(digests(document).target).toBe(base.target);
    expect(digests(document).plan).not.toBe(base.plan);
  });

  test.each([
    nodes({ version: 'v1.34.4' }),
    nodes({ selector: 'a' }),
    nodes({ drain: { force: true } }),
    step({ nodes: NODES, before: { command: ['x'] } }),
  ])('a change of what is done changes the target (%#)', (document) =>
    expect(digests(document).target).not.toBe(base.target),
  );
});

describe('mistakes', () => {
  const hour = { from: '1:00', to: '2:00' };
  const twice = { name: 'a', nodes: NODES };
  const many = (count) => Array.from({ length: count }, (_, index) => `i${index}`);
  const nested = (levels) => (levels === 0 ? 1 : { a: nested(levels - 1) });

  test.each([
    ['no document', undefined, /an empty value, not a plan/],
    ["the controller's Plan", { apiVersion: 'upgrade.cattle.io/v1' }, /tidegate import/],
    ['a name with a slash', { ...nodes({}), metadata: { name: 'a/b' } }, /^metadata.name: "a\/b" is not a valid name/],
    ['no steps', planWith({ steps: [] }), /there are no steps/],
    ['a repeated step', planWith({ steps: [twice, twice] }), /^spec.steps\[1\].name: "a" is a duplicate/],
    ['a pass too often', planWith({ follow: { interval: '10ms' } }), /^spec.follow.interval: .* Use at least 1s/],
    [
      'a misspelt required key',
      release({ version: undefined, verison: '1' }),
      /unknown key "verison". Did you mean "version"\?/,
    ],
    ['a missing key', release({ chart: undefined }), /^spec.steps\[0\].release.chart: this key is required/],
    ['a misspelt word', release({ path: 'every-mnior' }), /Did you mean "every-minor"\?/],
    ['a version that JSON has shortened', release({ version: 1.1 }), /its spelling is lost/],
    ['a bad range', release({ path: ['1.2.*', 'newest'] }), /path\[1\]: "newest" is not a version range/],
    ['stopsBy without stops', release({ stopsBy: 'app' }), /stopsBy needs stops/],
    ['nodes and a release', step({ nodes: NODES, release: RELEASE }), /nodes and release cannot be used together/],
    ['a job and a command', nodes({ command: ['x'] }), /job and command cannot be used together/],
    ['no way to upgrade', nodes({ job: undefined }), /needs job, command or replace/],
    ['a version and a channel', nodes({ channel: 'https://example.com/stable' }), /version and channel cannot/],
    ['no version and no verify', nodes({ version: undefined }), /verify is required/],
    ['an OS version and no verify', nodes({ version: 'bionic' }), /verify is required/],
    ['nothing to verify against', nodes({ version: '22.04', verify: 'kubelet-version' }), /nothing to compare with/],
    ['a selector left empty', nodes({ selector: null }), /selector: this has no value/],
    ['a bad selector', nodes({ selector: 'a in b' }), /not a label selector/],
    ['a concurrency of 0', nodes({ concurrency: 0 }), /from 1 to 500/],
    ['a concurrency of 501', nodes({ concurrency: 501 }), /from 1 to 500/],
    ['a concurrency of 101%', nodes({ concurrency: '101%' }), /up to 100%/],
    ['a timeout of zero', nodes({ drain: { timeout: '0s' } }), /drain.timeout: "0s" is too short/],
    ['a duration without a unit', step({ nodes: NODES, delay: 30 }), /30 has no unit/],
    ['a shell line', command('reboot now'), /a command is a list/],
    ['an empty command', command([]), /names no program/],
    ['a misspelt placeholder', command(['ssh', '{{nodes}}']), /Did you mean "\{\{node\}\}"\?/],
    [
      '{{version}} without one',
      command(['x', '{{version}}'], { version: undefined, verify: 'ready' }),
      /has no version or channel/,
    ],
    [
      '{{node}} in a hop',
      step({ release: RELEASE, before: { command: ['x', '{{node}}'] } }),
      /no value in a release step/,
    ],
    ['{{node}} in a check', check({ command: ['x', '{{node}}'] }), /no value in a health check/],
    ['{{item}} outside a group', command(['x', '{{item}}']), /only inside a group/],
    [
      'a group in a group',
      step({ for: ['a'], steps: [{ name: 'b', for: ['c'], steps: [] }] }),
      /cannot hold another group/,
    ],
    [
      'one mistake in a group, for two items',
      step({ for: ['a', 'b'], steps: [{ name: 'c' }] }),
      /steps\[0\].steps\[0\]: this needs nodes/,
    ],
    ['bad CEL', check({ http: { url: 'http://a', expr: 'a ==' } }), /not a CEL expression/],
    [
      'an ignored workload without a namespace',
      planWith({ health: { ignore: ['deployment/a'] } }),
      /KIND\/NAMESPACE\/NAME/,
    ],
    ['a misspelt zone', windows({ ...hour, timeZone: 'Berlin' }), /Did you mean "Europe\/Berlin"\?/],
    ['an ambiguous zone', windows({ ...hour, timeZone: 'BST' }), /not an IANA time zone/],
    ['13pm', windows({ from: '1pm', to: '13pm' }), /not a time of day/],
    ['no days', windows({ ...hour, days: [] }), /can never open/],
    ['six cron fields', windows({ cron: '0 3 * * ? *', duration: '1h' }), /five fields/],
    ['cron without a duration', windows({ cron: '0 3 * * *' }), /needs duration/],
    ['30 February', windows({ cron: '0 3 30 2 *', duration: '1h' }), /^spec.windows\[0\]: this window can never open/],
    ['a window as short as its minRemaining', windows({ ...hour, minRemaining: '1h' }), /can never open for a unit/],
    [
      'the same, but for one clock change a year',
      windows({ from: '1:00', to: '4:00', timeZone: 'Europe/Berlin', minRemaining: '210m' }),
      /can never open for a unit/,
    ],
    [
      'windows that never meet',
      planWith({ windows: [{ days: 'sat' }], steps: [{ ...twice, windows: [{ days: 'sun' }] }] }),
      /both open at no time/,
    ],
    [
      'windows that meet too briefly',
      planWith({
        windows: [{ ...hour, minRemaining: '20m' }],
        steps: [{ ...twice, windows: [{ from: '1:50', to: '5:00' }] }],
      }),
      /for less than minRemaining/,
    ],
    [
      'a freeze that runs backwards',
      planWith({ freezes: [{ from: '2027-01-06', to: '2027-01-04' }] }),
      /ends before it begins/,
    ],
    ['a date that does not exist', planWith({ freezes: [{ from: '2027-02-29', to: '2027-03-04' }] }), /is not a date/],
    ['an ambiguous date', planWith({ freezes: [{ from: '01/02/2027', to: '2027-03-04' }] }), /is not a date/],
    ['too many steps', step({ for: many(150), steps: [twice, twice] }), /300 steps.*limit is 200/],
    [
      'values that a group multiplies',
      step({ for: many(100), steps: [{ name: 'a', release: { ...RELEASE, values: { a: 'x'.repeat(9000) } } }] }),
      /limit of 256 KiB/,
    ],
    ['deep nesting', release({ values: nested(100) }), /more than 64 levels/],
    ['an escape sequence', planWith({ '\u001b[2J\u009b\n': 1 }), /^\P{Cc}*unknown key\P{Cc}*$/u],
  ])('%s gets one error', (_, document, expected) => {
    expect(errorsOf(() => readPlan(document))).toEqual([expect.stringMatching(expected)]);
  });

  test.each([
    'https://me:hunter2@a.example',
    'oci://hunter2@a.example/x',
    'https://me:hunter2/x@a.example',
    'me:hunter2@a.example',
    'git+ssh://me:hunter2@a.example',
  ])('the password in %s is refused and not repeated', (repository) => {
    const [error] = errorsOf(() => readPlan(release({ repository })));
    expect(error).toMatch(/holds a user name or password/);
    expect(error).not.toContain('hunter2');
  });
});
