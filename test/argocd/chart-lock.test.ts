import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findProgram, pinnedProgram } from '../../src/adapters/programs/index.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { lockAfter, lockFileOf } from '../../src/rules/argocd/chart-lock.js';
import { HELM_3 } from '../releases/fixture.js';
import { ChartRepository } from '../support/sandbox.js';

let charts: ChartRepository;
let scratch;
beforeAll(async () => {
  [charts, scratch] = await Promise.all([ChartRepository.start(), scratchFolder('locks')]);
  for (const name of ['shop', 'crds', 'redis']) charts.publish(name, ['1.0.0', '1.1.0']);
});
afterAll(() => Promise.all([charts.stop(), scratch.remove()]));

const dependenciesAt = (version: string) =>
  `\uFEFF# Pinned.
dependencies:
  - {alias: store, version: &v ${version}, name: shop, repository: "${charts.url}", condition: "a.b,c", enabled: true}
  - {name: redis, version: ">=1.0.0 <1.1.0", repository: ${charts.url}, tags: [a&b, é], enabled: false}
  - {name: crds, version: *v, repository: ${charts.url}, import-values: [data, {parent: p, child: c}]}
`.replaceAll('\n', '\r\n');

test.each([
  ['Chart.yaml', 4],
  ['requirements.yaml', 3],
])('the lock of %s is what Helm %i writes', async (file, major) => {
  const helm = await (major === 3 ? pinnedProgram('helm', HELM_3) : findProgram('helm', process.env));
  const [home, folder] = [join(scratch.path, `home-${major}`), join(scratch.path, `chart-${major}`)];
  const env = { HELM_CONFIG_HOME: home, HELM_CACHE_HOME: home, HELM_DATA_HOME: home, KUBECONFIG: '/dev/null' };
  const isOld = file !== 'Chart.yaml';
  const metadata = `apiVersion: ${isOld ? 'v1' : 'v2'}\nname: umbrella\nversion: 0.0.0\n`;
  await mkdir(folder);
  await writeFile(join(folder, 'Chart.yaml'), metadata);
  async function lockedAt(version: string) {
    const content = Buffer.from(dependenciesAt(version) + (isOld ? '' : metadata));
    await writeFile(join(folder, file), content);
    await execa(helm, ['dependency', 'update', folder], { env });
    return [content, await readFile(join(folder, lockFileOf(file)))];
  }
  const [[before, old], [after, wanted]] = [await lockedAt('1.0.0'), await lockedAt('1.1.0')];
  const undated = (lock: Buffer) => lock.toString().replace(/generated: .*/, '');
  expect(undated(lockAfter(file, old, { before, after }))).toBe(undated(wanted));
  const grown = Buffer.from(after.toString().replace('name: redis', 'name: other'));
  expect(() => lockAfter(file, old, { before, after: grown })).toThrow(
    /lists other dependencies.*helm dependency update/,
  );
});
