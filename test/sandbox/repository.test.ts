import { afterAll, expect, test } from '@jest/globals';
import { createHash } from 'node:crypto';
import { parse } from 'yaml';
import { ChartRepository } from '../../src/sandbox/charts/repository.js';

const charts = await ChartRepository.start();
afterAll(() => charts.stop());

const get = (path, headers = {}) => fetch(`${charts.url}/${path}`, { headers });
const entriesOf = async (name) => parse(await (await get('index.yaml')).text()).entries[name];

test('the index lists what is published, with digests that match the archives', async () => {
  charts.publish('shop', ['1.0.0', '1.10.0+build.1'], { appVersion: '2.0', kubeVersion: '>=1.30.0' });
  const [newest] = await entriesOf('shop');
  expect(newest).toMatchObject({ version: '1.10.0+build.1', appVersion: '2.0', kubeVersion: '>=1.30.0' });
  const archive = Buffer.from(await (await get(newest.urls[0])).arrayBuffer());
  expect(createHash('sha256').update(archive).digest('hex')).toBe(newest.digest);

  const unchanged = { 'if-none-match': (await get('index.yaml')).headers.get('etag') };
  expect((await get('index.yaml', unchanged)).status).toBe(304);
  charts.unpublish('shop', newest.version);
  expect((await get('index.yaml', unchanged)).status).toBe(200);
  expect(await entriesOf('shop')).toMatchObject([{ version: '1.0.0' }]);
  expect((await get(newest.urls[0])).status).toBe(404);
});

test('a fault spoils only its own requests, as often as it says or until it is lifted', async () => {
  charts.publish('blog', '1.0.0');
  const archive = 'charts/blog-1.0.0.tgz';
  charts.inject({ path: 'blog', answer: 503, times: 2 });
  const statuses = [];
  for (const path of [archive, 'index.yaml', archive, archive]) statuses.push((await get(path)).status);
  expect(statuses).toEqual([503, 200, 503, 200]);

  const lift = charts.inject({ answer: 'reset' });
  await expect(get(archive)).rejects.toThrow('fetch failed');
  lift();
  expect((await get(archive)).status).toBe(200);
  expect(charts.requests.filter(({ path }) => path.includes('blog'))).toHaveLength(5);
});
