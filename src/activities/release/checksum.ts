import { createHmac, randomBytes } from 'node:crypto';
import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import { SECRETS } from '../../adapters/kubernetes/resources.js';
import { digestOf } from '../../plan/json.js';
import { TidegateError } from '../../protocol/errors.js';
import { type DeclaredValues, valuesFor } from '../../rules/values/merge.js';
import type { LiveRelease } from './live-release.js';

const KEY_SECRET = 'tidegate-checksum-key';

/** Of the values that the plan gives a version. It is keyed, so that it cannot be used to try guesses at a secret. */
export async function checksumOf(release: LiveRelease, declared: DeclaredValues, version: string): Promise<string> {
  const hmac = createHmac('sha256', await keyFor(release));
  return hmac
    .update(digestOf(valuesFor(version, declared)))
    .digest('hex')
    .slice(0, 16);
}

/** Kept beside Helm's own Secrets: whoever can read it can read the values anyway, and every worker finds the same. */
async function keyFor({ cluster, spec: { namespace } }: LiveRelease): Promise<string> {
  const metadata = { namespace, name: KEY_SECRET };
  let secret = await cluster.readSecret(metadata);
  if (!secret) {
    const stringData = { key: randomBytes(32).toString('hex') };
    await cluster.create(SECRETS, { metadata, immutable: true, stringData }).catch(tolerate(409));
    secret = await cluster.readSecret(metadata);
  }
  if (secret?.key) return secret.key;
  throw new TidegateError(`Secret ${namespace}/${KEY_SECRET} holds no key; delete it, and Tidegate makes another`);
}
