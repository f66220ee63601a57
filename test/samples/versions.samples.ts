import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { listHops } from '../../src/activities/release/hops.js';
import { ChartRepositories } from '../../src/adapters/charts/repositories.js';
import { inRange } from '../../src/plan/version-range.js';
import { useWebServers } from '../support/web-server.js';

const ROUTE = { path: 'every-version', stopsBy: 'chart', exclude: [], finishMinor: false, acceptMissingMinors: false };
const sample = (name) => readFileSync(join(process.env.TIDEGATE_SAMPLES, name), 'utf8');
const servers = useWebServers();
const { url } = await servers.start(({ url }) => sample(`index/${url.split('/')[1]}.index.yaml`));
const charts = new ChartRepositories({ env: { HOME: join(tmpdir(), 'no-home') }, home: tmpdir() });

const sourceOf = (chart) => ({ repository: `${url}/${chart}`, chart });

async function walk(chart, from, range, route = {}) {
  const hops = await listHops(charts, sourceOf(chart), { from, range, route: { ...ROUTE, ...route } });
  return hops.map(({ version }) => version);
}

test("all 240 rows of Masterminds' own table of ranges", () => {
  const rows = sample('semver-constraints.tsv')
    .trimEnd()
    .split('\n')
    .slice(1)
    .map((row) => row.split('\t'));
  expect(rows).toHaveLength(240);
  expect(rows.filter(([range, version, expected]) => `${inRange(range, version)}` !== expected)).toEqual([]);
});

test('Harbor 1.7.5 to 1.19.1 is 59 hops by every version, and 12 by every minor', async () => {
  expect(await walk('harbor', '1.7.5', '1.19.1')).toHaveLength(59);
  expect(await walk('harbor', '1.7.5', '1.19.1', { path: 'every-minor' })).toHaveLength(12);
  expect(await walk('harbor', '1.7.5', '1.9.0')).toEqual(['1.8.0', '1.8.1', '1.8.2', '1.8.3', '1.9.0']);
});

test("ingress-nginx's nine copies of a beta are one hop, and only when asked for", async () => {
  expect((await walk('ingress-nginx', '4.11.0', '4.12.0')).join()).not.toMatch('beta');
  expect((await walk('ingress-nginx', '4.11.0', '4.12.0-beta.0')).filter((it) => it.includes('-'))).toEqual([
    '4.12.0-beta.0',
  ]);
});

test.each(['harbor', 'ingress-nginx', 'podinfo'])(
  'the index of %s reads as another YAML parser reads it',
  async (chart) => {
    const entries = parse(sample(`index/${chart}.index.yaml`), { schema: 'failsafe' }).entries[chart];
    const expected = entries.map(({ version, appVersion, digest }) => ({
      version,
      appVersion,
      digest: `sha256:${digest}`,
    }));
    expect(await charts.versions(sourceOf(chart))).toEqual(expected);
  },
);
