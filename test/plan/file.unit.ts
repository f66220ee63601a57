import { afterAll, expect, jest, test } from '@jest/globals';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadPlanFile, readPlanText } from '../../src/plan/file.js';
import { readPlan } from '../../src/plan/read.js';
import { errorsOf } from './plans.js';

const HEAD = 'apiVersion: tidegate/v1\nkind: UpgradePlan\nmetadata: {name: winter}\nspec:\n';
const PLAN = `${HEAD}  freezes: [{from: 2027-01-04, to: 2027-01-06, reason: Inventur für Köln}]
  windows: [{from: 22:00, to: 04:00}]
  steps:
    - name: rook
      for: [1.10, 2]
      steps:
        - name: operator
          before: {command: [./backup.sh, 1.10, 007, True, null, ./as-is]}
          release: &release
            name: rook
            repository: https://charts.rook.io/release
            chart: rook
            version: 1.20
            path: [1.10, 1.15]
            test: yes
            valuesFiles: [values/a.yaml, /etc/b.yaml]
            values: {enabled: yes, mode: 0755, tag: 1.10, quoted: "no", at: 22:00, gone: null, command: [./x, 1]}
        - name: cluster
          release: {chart: rook-cluster, <<: *release}
`;

const folder = mkdtempSync(join(tmpdir(), 'tidegate-plan-'));
afterAll(() => rmSync(folder, { recursive: true }));

function load(contents) {
  writeFileSync(join(folder, 'plan.yaml'), contents);
  return loadPlanFile(join(folder, 'plan.yaml'));
}
const read = (text) => readPlanText({ name: 'plan.yaml', text }, folder);
const nodeStep = (line) =>
  `${HEAD}  steps:\n    - name: a\n      nodes:\n        verify: ready\n        job: {image: a}\n        ${line}\n`;

test('versions and arguments keep their spelling, and values are read as Helm reads them', () => {
  const { steps } = read(PLAN).plan;
  expect(steps.map(({ name }) => name)).toEqual([
    'rook/1.10/operator',
    'rook/1.10/cluster',
    'rook/2/operator',
    'rook/2/cluster',
  ]);
  expect(steps[0].before.argv.slice(1)).toEqual(['1.10', '007', 'True', 'null', './as-is']);
  expect(steps[0].release).toMatchObject({ version: '1.20', test: true, route: { path: ['1.10', '1.15'] } });
  expect(steps[0].release.values).toEqual({
    enabled: true,
    mode: 493,
    tag: 1.1,
    quoted: 'no',
    at: '22:00',
    gone: null,
    command: ['./x', 1],
  });
  expect(steps[1].release).toMatchObject({ chart: 'rook-cluster', version: '1.20' });
});

test("the document means the same on a worker that has only its JSON, with paths from the plan's folder", async () => {
  const { document, plan } = await load(PLAN);
  expect(readPlan(JSON.parse(JSON.stringify(document)))).toEqual(plan);
  expect(plan.steps[0].before.argv[0]).toBe(join(folder, 'backup.sh'));
  expect(plan.steps[0].release.valuesFiles).toEqual([join(folder, 'values/a.yaml'), '/etc/b.yaml']);
});

test("a Job's command is not a path on the worker, and its other fields are read as Kubernetes reads them", () => {
  const job =
    '{image: a, command: [./run], env: [{name: A, value: 1.10}], securityContext: {privileged: yes}, secrets: [{name: s, defaultMode: 0755}]}';
  expect(read(nodeStep('').replace('{image: a}', job)).plan.steps[0].nodes.upgrade.job).toMatchObject({
    command: ['./run'],
    env: [{ name: 'A', value: '1.10' }],
    securityContext: { privileged: true },
    secrets: [{ defaultMode: 493 }],
  });
});

test.each([
  ['a byte order mark and CRLF', `\uFEFF${PLAN.replaceAll('\n', '\r\n')}`],
  ['CR', PLAN.replaceAll('\n', '\r')],
  ['UTF-16', Buffer.from(`\uFEFF${PLAN}`, 'utf16le')],
  ['big-endian UTF-16 without a mark', Buffer.from(PLAN, 'utf16le').swap16()],
  ['Windows-1252', Buffer.from(PLAN, 'latin1')],
  ['one stray byte', Buffer.concat([Buffer.from(PLAN), Buffer.from('# caf\xe9', 'latin1')])],
  ['empty documents around it', `---\n# Ours.\n---\n${PLAN}---\n`],
  ['a YAML 1.1 directive', `%YAML 1.1\n---\n${PLAN}...\n`],
  ['JSON indented with tabs', JSON.stringify(read(PLAN).document, null, '\t')],
])('a file with %s reads like a clean one', async (what, contents) => {
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => undefined);
  expect((await load(contents)).plan).toEqual(read(PLAN).plan);
  expect(warn.mock.calls.flat()).toEqual(
    /UTF-16|1252|stray/.test(what) ? [expect.stringMatching(/plan.yaml .*not UTF-8/)] : [],
  );
  warn.mockRestore();
});

test('every error comes at once, in order, with its place', () => {
  const text = `${HEAD}  windows: [{days: sat, timezone: UTC}]\n  steps:\n    - name: a\n      delay: soon\n      release: {name: a, repository: "https://a.example", version: 1}\n`;
  expect(errorsOf(() => read(text))).toEqual([
    'plan.yaml:5:25: spec.windows[0].timezone: unknown key "timezone". Did you mean "timeZone"?',
    'plan.yaml:8:14: spec.steps[0].delay: "soon" is not a duration of up to ten years. Write it as 90s, 1h30m or 2d.',
    'plan.yaml:9:7: spec.steps[0].release.chart: this key is required, but missing. Add chart.',
  ]);
});

test('errors are also structured', async () => {
  const { errors } = await load(nodeStep('concurrency: 0')).catch((error) => error);
  const file = join(folder, 'plan.yaml');
  expect(errors).toEqual([
    {
      file,
      line: 10,
      column: 22,
      path: 'spec.steps[0].nodes.concurrency',
      message: expect.stringContaining('1 to 500'),
    },
  ]);
});

const bomb = Array.from({ length: 9 }, (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level},`.repeat(9)}]`);

test.each([
  ['an empty file', '# Nothing.\n', /^plan.yaml: the file is empty/],
  ['two plans', `${nodeStep('')}---\n${nodeStep('')}`, /^plan.yaml:12:1: a second YAML document/],
  ['tabs', `${HEAD}\tsteps: []\n`, /^plan.yaml:5:1: .*Indent with spaces/],
  ['a code fence', `\`\`\`yaml\n${PLAN}\`\`\`\n`, /^plan.yaml:1:1: .*Markdown code fence/],
  ['a no-break space', PLAN.replace(': ', ':\u00a0'), /^plan.yaml:1:1: .*no-break space/],
  [
    'an unquoted !, which would select every node',
    nodeStep('selector: !control-plane'),
    /^plan.yaml:10:.*YAML tag. Put it in quotes/,
  ],
  ['an unquoted ! and a space', nodeStep('selector: ! control-plane'), /^plan.yaml:10:.*YAML tag. Put it in quotes/],
  ['an unquoted {{', nodeStep('version: {{item}}'), /^plan.yaml:10:.*Put it in quotes/],
  ['an unquoted *', nodeStep('version: *'), /^plan.yaml:10:.*in quotes/],
  ['an unquoted >', nodeStep('version: >=1.2'), /^plan.yaml:10:.*in quotes/],
  ['a key written twice', nodeStep('verify: reboot'), /^plan.yaml:10:9: .*written twice/],
  ['an alias inside its anchor', 'a: &a [*a]', /inside its own anchor/],
  ['aliases that multiply', ['a0: &a0 x', ...bomb].join('\n'), /with its aliases expanded/],
  ['too many aliases', `a: &a x\nb: [${'*a,'.repeat(1001)}]`, /more than 1000 aliases/],
  ['deep nesting', `a: ${'['.repeat(5000)}${']'.repeat(5000)}`, /more than 64 levels/],
])('%s gets one error', (_, text, expected) => {
  expect(errorsOf(() => read(text))).toEqual([expect.stringMatching(expected)]);
});

test('what is not a plan file is named as such', async () => {
  await expect(loadPlanFile(join(folder, 'absent.yaml'))).rejects.toThrow(/absent.yaml: no such file/);
  await expect(loadPlanFile(folder)).rejects.toThrow(/this is a directory/);
  await expect(load(Buffer.from([0x1f, 0x8b, 8, 0, 0]))).rejects.toThrow(/not a text file/);
  await expect(load('#'.repeat(2 ** 20 + 1))).rejects.toThrow(/limit of 1 MiB/);
});
