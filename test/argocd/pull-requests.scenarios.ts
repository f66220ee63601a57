// Only with the real Argo CD, since the stand-in reads no repository over HTTP.
import { expect, test } from '@jest/globals';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Repository } from '../flux/repository.js';
import { RealGitea } from '../forges/gitea.js';
import { BOT, useHosting } from '../forges/hosting.js';
import { FILE, isReal, managed, stack } from './fixture.js';

const gitea = isReal ? useHosting(new RealGitea()) : undefined;

(isReal ? test.concurrent : test.skip)("an umbrella's dependency and lock are merged as a pull request", async () => {
  const { url, token, protect, approve, requests, read } = await gitea.createRepository('merged', { 'README.md': '' });
  const repository = new Repository(join(stack.home, 'merged'), { url, username: BOT, token });
  const it = Object.assign(managed('merged'), { repository, url });
  const dependencies = [{ name: 'merged', version: '1.0.0', repository: stack.sandbox.charts.url }];
  const chart = stringify({ apiVersion: 'v2', name: 'wrapper', version: '0.0.0', dependencies });
  const folder = await mkdtemp(join(stack.home, 'merged-'));
  await writeFile(join(folder, 'Chart.yaml'), chart);
  await stack.sandbox.helm(['dependency', 'update', folder]);
  await it.deploy({
    [FILE]: it.application({ source: { repoURL: url, path: 'chart', targetRevision: 'main' }, syncPolicy: undefined }),
    'chart/Chart.yaml': chart,
    'chart/Chart.lock': await readFile(join(folder, 'Chart.lock'), 'utf8'),
  });
  await protect({ approvals: 1 });
  await it.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'git' }, stringData: { username: BOT, token } });

  const pullRequest = { provider: 'gitea', mergeMethod: 'squash' };
  await it.start(it.via({ file: 'chart/Chart.yaml', credentials: { secret: 'merged/git' }, pullRequest }));
  await stack.untilReason('merged', 'review', /needs 1 approval \(/);
  await approve(1);
  await it.succeeded();
  expect(await requests()).toMatchObject([{ state: 'merged', merger: BOT }]);
  expect(await read('chart/Chart.lock')).toContain('version: 1.1.0');
  expect((await it.configMap()).version).toBe('1.1.0');
});
