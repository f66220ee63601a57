import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { sourcesOf } from '../../src/plan/import/argocd-sources.js';
import { vendoredAmong } from '../../src/rules/argocd/chart-lock.js';
import { selectorFor } from '../../src/rules/argocd/charts.js';
import { globalProjectsOf, suspensionsOf } from '../../src/rules/argocd/obstacles.js';
import { failureOf, hasStarted, isComparedDeployed, syncOf, unmetAt } from '../../src/rules/argocd/status.js';
import { trackerOf } from '../../src/rules/argocd/tracking.js';
import { subtreeOf, suspectsOf, valuesFilesOf, withInlineValues } from '../../src/rules/argocd/values.js';
import { closureOf } from '../../src/rules/argocd/windows.js';
import { applicationAt, CHART, edited } from './applications.js';

const AT = { declared: '1.1.0', compared: '1.1.0' };
const PRUNABLE = { kind: 'Service', name: 'old', status: 'OutOfSync', requiresPruning: true };

test.each([
  ['spec.source.helm', { valuesObject: { a: 1 } }, /has not compared yet/],
  ['status.sync.comparedTo.source.targetRevision', '1.0.0', /has not compared yet/],
  ['operation', { sync: {} }, /is syncing/],
  ['status.operationState.phase', 'Running', /is syncing/],
  ['status.reconciledAt', '2026-01-01T00:00:04Z', /not been refreshed/],
  ['status.reconciledAt', undefined, /not been refreshed/],
  ['status.conditions', [{ type: 'ComparisonError', message: 'no chart' }], /ComparisonError: no chart/],
  ['status.health.status', 'Suspended', /is Suspended/],
  ['status.sync.status', 'OutOfSync', /is not Synced/],
  ['status.sync.status', 'Unknown', /is not Synced/],
])('with %s at %j, a version is not done', (path, value, words) => {
  expect(unmetAt('1.1.0', applicationAt('1.1.0'), AT)).toBeUndefined();
  expect(unmetAt('1.1.0', edited(applicationAt('1.1.0'), { [path]: value }), AT)).toMatch(words);
});

test.each([
  { 'spec.source.helm': { parameters: [], valuesObject: { gone: null } } },
  { 'status.operationState': undefined },
  { 'status.sync.status': 'OutOfSync', 'status.resources': [PRUNABLE] },
  { 'status.conditions': [{ type: 'OrphanedResourceWarning' }] },
])('with %j, it is', (changes) => {
  expect(unmetAt('1.1.0', edited(applicationAt('1.1.0'), changes), AT)).toBeUndefined();
});

test('a failed hook keeps a Synced version from counting, but not a later one', () => {
  const hook = { kind: 'Job', name: 'migrate', hookPhase: 'Failed', message: 'backoff limit' };
  const state = { 'status.operationState.phase': 'Failed', 'status.operationState.syncResult.resources': [hook] };
  const failed = edited(applicationAt('1.1.0'), state);
  expect(failureOf(failed).message).toContain('Job migrate: backoff limit');
  expect(unmetAt('1.1.0', failed, { ...AT, attempted: '1.1.0' })).toMatch(/failed/);
  expect(isComparedDeployed(failed, { ...AT, attempted: '1.1.0' })).toBe(false);
  expect(isComparedDeployed(failed, { ...AT, attempted: '1.0.0' })).toBe(true);
});

test("Argo CD's own retries are no failure, and put no clock in a reason", () => {
  const message = 'it broke. Retrying attempt #2 at 3:04PM.';
  const state = { 'status.operationState.phase': 'Running', 'status.operationState.message': message };
  const retrying = edited(applicationAt('1.1.0'), state);
  expect([failureOf(retrying), unmetAt('1.1.0', retrying, AT)]).toEqual([undefined, 'is syncing: it broke']);
});

test('a sync is of the compared revision, prunes only as auto-sync would, and is recognised by either mark', () => {
  const policy = (syncPolicy) => edited(applicationAt('1.1.0'), { 'spec.syncPolicy': syncPolicy });
  const { operation, annotations } = syncOf(policy({ automated: { prune: true }, syncOptions: ['A=b'] }), 'key');
  expect(operation.sync).toEqual({ revision: '1.1.0', prune: true, syncOptions: ['A=b'] });
  expect(syncOf(policy({ automated: { prune: true, enabled: false } }), 'key').operation.sync.prune).toBe(false);
  for (const mark of [
    { operation },
    { 'status.operationState.operation': operation },
    { 'metadata.annotations': annotations },
  ])
    expect(['key', 'other'].map((key) => hasStarted(edited(policy({}), mark), key))).toEqual([true, false]);
});

const NOON = Date.parse('2026-07-01T12:00:00Z');
const windowAt = (kind, hour, more = {}) => ({
  kind,
  schedule: `0 ${hour} * * *`,
  duration: '1h30m',
  applications: ['sh*'],
  ...more,
});

test.each([
  [[windowAt('deny', 11)], 'deny'],
  [[windowAt('deny', 10)], undefined],
  [[windowAt('deny', 13, { timeZone: 'Europe/Berlin' })], 'deny'],
  [[windowAt('deny', 11, { timeZone: 'Nowhere' })], 'deny'],
  [[windowAt('deny', 11), windowAt('allow', 11)], 'deny'],
  [[windowAt('allow', 9)], 'no-allow'],
  [[windowAt('allow', 9), windowAt('allow', 11)], undefined],
  [[windowAt('deny', 11, { applications: ['web'] })], undefined],
  [[windowAt('deny', 11, { applications: ['web'], clusters: ['https://*'] })], 'deny'],
  [[windowAt('deny', 11, { namespaces: ['web'], andOperator: true })], undefined],
  [[windowAt('deny', 11, { namespaces: ['{web,shop}'], andOperator: true })], 'deny'],
  [[windowAt('allow', 11, { duration: '1d' })], 'invalid'],
  [[windowAt('allow', 11, { schedule: 'often' })], 'invalid'],
])('the sync windows %j give %s', (windows, cause) => {
  expect(closureOf(windows, applicationAt('1.0.0'), { now: NOON, isManual: false })?.cause).toBe(cause);
});

test('manualSync admits only a manual sync, and only if every window in the way has it', () => {
  const lenient = windowAt('deny', 11, { manualSync: true });
  const isShut = (windows, isManual) => !!closureOf(windows, applicationAt('1.0.0'), { now: NOON, isManual });
  expect([isShut([lenient], true), isShut([lenient], false), isShut([lenient, windowAt('deny', 11)], true)]).toEqual([
    false,
    true,
    true,
  ]);
});

test('a daily window is shut for exactly its length, in the same words throughout', () => {
  const property = fc.property(fc.nat(23), fc.integer({ min: 1, max: 1439 }), fc.nat(5000), (hour, length, minute) => {
    const syncWindows = [windowAt('deny', hour, { duration: `${length}m` })];
    const link = {
      application: applicationAt('1.0.0'),
      projects: [{ metadata: { name: 'p' }, spec: { syncWindows } }],
    };
    const start = NOON + (hour - 12) * 3_600_000;
    const at = (minutes) => suspensionsOf(link, start + minutes * 60_000 + 1);
    expect(at(minute)).toEqual(minute % 1440 < length ? [{ ...at(0)[0], kind: 'suspension' }] : []);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a project inherits from the global projects that select it', () => {
  const entry = (projectName, labelSelector) => ({ projectName, labelSelector });
  const setting = [
    entry('a', { matchLabels: { tier: 'prod' } }),
    entry('b', { matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['prod'] }] }),
    entry('shop', {}),
  ];
  expect(globalProjectsOf({ metadata: { name: 'shop', labels: { tier: 'prod' } } }, setting)).toEqual(['a']);
});

const idOf = (id) => ({ annotations: { 'argocd.argoproj.io/tracking-id': id } });
const LABEL = { labels: { 'app.kubernetes.io/instance': 'shop' } };

test.each([
  [idOf('shop:apps/Deployment:a/web'), { name: 'shop', isCertain: true }],
  [idOf('team_shop:apps/Deployment:a/web'), { namespace: 'team', name: 'shop' }],
  [idOf('shop:apps/Deployment:a/other'), undefined],
  [LABEL, { name: 'shop', isCertain: false }],
  [{ ...LABEL, managedFields: [{ manager: 'argocd-controller' }] }, { isCertain: true }],
  [{ labels: { ...LABEL.labels, 'argocd.argoproj.io/instance': 'app' } }, { name: 'app', isCertain: true }],
])('the marks %j name %j', (metadata, tracker) => {
  const found = trackerOf('Deployment', { metadata: { name: 'web', ...metadata } });
  expect(found).toEqual(tracker && expect.objectContaining(tracker));
});

test.each([
  [
    { repoURL: 'https://example.com/a/b', path: 'chart', targetRevision: 'v1.2.3' },
    {},
    /a Git tag or commit has no chart versions/,
  ],
  [{ repoURL: 'https://example.com/a/b', path: 'chart' }, {}, /set via.git.file to that one's Chart.yaml/],
  [{ path: 'chart', targetRevision: 'prod' }, { file: 'chart/Chart.yaml' }, /at prod, which no commit to main moves/],
  [{ path: 'other' }, { file: 'chart/Chart.yaml' }, /does not deploy the folder chart, but other/],
  [{ ...CHART, chart: 'web' }, {}, /deploys the chart web, not shop/],
  [{ ...CHART, helm: { releaseName: 'web' } }, {}, /calls that release web/],
  [{ ...CHART, helm: { namespace: 'web' } }, {}, /deploys to the namespace web/],
])('the source %j is refused', (source, git, message) => {
  const application = edited(applicationAt('1.0.0'), { 'spec.source': source });
  const release = { name: 'shop', namespace: 'shop', chart: 'shop' };
  expect(() => selectorFor(application, release, { file: 'app.yaml', branch: 'main', ...git })).toThrow(message);
});

test('value files are found from the folder, the root or a ref, and others are out of reach', () => {
  const valueFiles = [
    'values.yaml',
    '../a.yaml',
    '/b/$ARGOCD_APP_NAME.yaml',
    '$v/c.yaml',
    '*.yaml',
    '../../../d.yaml',
    'https://me:pw@e/f',
  ];
  const sources = sourcesOf({ sources: [{ path: 'charts/u', helm: { valueFiles } }, { ref: 'v' }] });
  const files = valuesFilesOf(applicationAt('1.0.0'), sources[0], sources);
  expect(files.map(({ place }) => place && `${place.source.index} ${place.path}`)).toEqual([
    ...['0 charts/u/values.yaml', '0 charts/a.yaml', '0 b/shop.yaml', '1 c.yaml'],
    ...[undefined, undefined, undefined],
  ]);
  expect(JSON.stringify(files.map(({ title }) => title))).not.toContain('pw');
});

test('valuesObject beats values, parameters beat both, and what is unknown is named', () => {
  const parameters = [
    { name: 'db.size', value: '2' },
    { name: 'db.tag', value: '2', forceString: true },
    { name: 'db.list', value: '{a,b}' },
    { name: 'global.password', value: 'a,b' },
    { name: 'commit', value: '$ARGOCD_APP_REVISION' },
  ];
  const helm = {
    values: 'db: {lost: 1}',
    valuesObject: { db: { size: 1 } },
    parameters,
    fileParameters: [{ name: 'f' }],
  };
  const application = edited(applicationAt('1.0.0'), { 'spec.source.helm': helm });
  const { values, missing } = withInlineValues({ db: { base: 1 } }, application, sourcesOf(application.spec)[0]);
  expect(subtreeOf(values, 'db')).toEqual({
    base: 1,
    size: 2,
    tag: '2',
    list: ['a', 'b'],
    global: { password: 'a,b' },
  });
  expect(missing).toEqual(['the file parameter f', 'the parameter commit']);
  expect(suspectsOf(application)).toEqual(expect.arrayContaining(['a,b', 'a\\,b']));
});

test('a forced string stays as it is, whatever its quotes and commas', () => {
  const property = fc.property(fc.stringMatching(/^[a-c1,'" =.]{0,8}$/), (value) => {
    const [source] = sourcesOf({ source: { helm: { parameters: [{ name: 'a', value, forceString: true }] } } });
    expect(withInlineValues({}, applicationAt('1.0.0'), source)).toEqual({ values: { a: value }, missing: [] });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a vendored copy is told from that of another chart', () => {
  const others = ['u/charts/redis-ha-1.0.0.tgz', 'u/charts/redis-ha/Chart.yaml'];
  const found = [[], ['u/charts/redis-1.0.0.tgz'], ['u/charts/redis/Chart.yaml']].map((own) =>
    vendoredAmong([...others, ...own], 'u', 'redis'),
  );
  expect(found).toEqual([undefined, 'u/charts/redis-1.0.0.tgz', 'u/charts/redis/Chart.yaml']);
});
