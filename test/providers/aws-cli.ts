import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findConda } from '../../src/adapters/programs/conda.js';
import { cacheFolder } from '../../src/adapters/programs/index.js';
import { searchPath } from '../../src/adapters/programs/search-path.js';
import { waitForLock } from '../../src/adapters/servers/file-lock.js';

const VERSION = '2.36.47';
export const SECRET_KEY = 'dummy-secret-key';

/** The real CLI, from conda-forge or else PATH. It is Python, so unlike the catalog's programs it keeps its prefix. */
export async function findAws(): Promise<string> {
  const prefix = join(cacheFolder(), 'programs', `awscli-${VERSION}`);
  const [program, complete] = [join(prefix, 'bin', 'aws'), join(prefix, '.complete')];
  if (existsSync(complete)) return program;
  const conda = findConda(process.env);
  if (!conda) {
    const found = searchPath('aws', process.env);
    if (found) return found;
    throw new Error('The tests of EKS need the AWS CLI. Put aws or micromamba on PATH.');
  }
  await mkdir(dirname(prefix), { recursive: true });
  const lock = await waitForLock(`${prefix}.lock`);
  try {
    if (existsSync(complete)) return program;
    await rm(prefix, { recursive: true, force: true });
    const channel = ['--override-channels', '-c', 'conda-forge'];
    await execa(conda, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, `awscli==${VERSION}`]);
    await writeFile(complete, '');
    return program;
  } finally {
    await lock.close();
  }
}

/** What keeps the CLI on a loopback endpoint with dummy credentials, whatever the user's environment holds. */
export async function awsEnvironment(folder: string, endpoint: string) {
  const empty = join(folder, 'aws-config');
  await writeFile(empty, '');
  const inherited = Object.keys(process.env).filter((name) => /^AWS_|_proxy$/i.test(name));
  return {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    AWS_ACCESS_KEY_ID: 'DUMMYKEYID',
    AWS_SECRET_ACCESS_KEY: SECRET_KEY,
    AWS_ENDPOINT_URL: endpoint,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: empty,
    AWS_SHARED_CREDENTIALS_FILE: empty,
    AWS_MAX_ATTEMPTS: '1',
  };
}
