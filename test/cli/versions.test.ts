import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { builtFile } from '../../src/built-file.js';
import { useWebServers } from '../support/web-server.js';

const versions = ['1.7.5', '1.7.6', '1.8.0', '1.8.1', '1.9.0-rc.1', '1.9.0', '1.10.0', '1.12.0'];
const app = versions.map((version) => ({ version, appVersion: version.replace('1', '2'), urls: ['app.tgz'] }));
const servers = useWebServers();
const { url } = await servers.start(() => stringify({ apiVersion: 'v1', entries: { app } }));

function tidegateVersions(flags) {
  const args = ['versions', '--repository', url, '--chart', 'app', '--from', '1.7.5', ...flags.split(' ')];
  const env = { HOME: join(tmpdir(), 'no-home') };
  return execa(process.execPath, [builtFile('cli/main.js'), ...args], { env, extendEnv: false, reject: false });
}

test.concurrent('hops are printed one a line', async () => {
  expect(await tidegateVersions('--to 1.9.*')).toMatchObject({ exitCode: 0, stdout: '1.7.6\n1.8.0\n1.8.1\n1.9.0' });
});

test.concurrent.each([
  [
    '--to 1.* --path every-minor --finish-minor --exclude 1.8.1,1.9.* --accept-missing-minors 1.11',
    ['1.7.6', '1.8.0', '1.10.0', '1.12.0'],
  ],
  ['--to 1.* --stops-by app --path 2.7.*,>=2.8,<2.9 --path ["2.10"]', ['1.7.6', '1.8.1', '1.10.0', '1.12.0']],
  ['--to 1.7.5', []],
])('%s', async (flags, hops) => {
  expect(JSON.parse((await tidegateVersions(`${flags} -o json`)).stdout)).toEqual({ hops });
});

test.concurrent.each([
  ['--to 1.*', 1, /^chart app in http:.*no release of 1.11,.*$/],
  ['--to latest', 2, /^--to: "latest" is not a version range; .*$/],
  ['--to 1.* --path every-miner', 2, /^--path: .* Did you mean "every-minor"\?$/],
  ['--to 1.* --repository charts.test', 2, /^the repository is not a URL.*$/],
])('%s is refused in one line', async (flags, exitCode, stderr) => {
  expect(await tidegateVersions(flags)).toMatchObject({ exitCode, stdout: '', stderr: expect.stringMatching(stderr) });
});
