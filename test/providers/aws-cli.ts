import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { condaProgram } from '../support/conda.js';

const VERSION = '2.36.47';
export const SECRET_KEY = 'dummy-secret-key';

/** The real CLI. It is Python, so unlike the catalog's programs it keeps its prefix. */
export function findAws(): Promise<string> {
  return condaProgram('aws', 'awscli', VERSION);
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
