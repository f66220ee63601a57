import type { WorkerOptions } from '@temporalio/worker';
import { readFile } from 'node:fs/promises';
import { builtFile } from '../../built-file.js';
import { ENCODES_FAILURES } from '../../protocol/failure-converter.js';
import { identityWithKeys } from '../pollers.js';
import { EncryptionCodec } from './codec.js';
import type { EncryptionKey } from './keys.js';

/** What a worker's keys, or its lack of them, add to its options. */
export async function encryptionOptions(
  keys: readonly EncryptionKey[],
  bundle: WorkerOptions['workflowBundle'],
): Promise<Pick<WorkerOptions, 'dataConverter' | 'identity' | 'workflowBundle'>> {
  const codec = new EncryptionCodec(keys);
  if (keys.length === 0) return { dataConverter: { payloadCodecs: [codec] } };
  const code = bundle && ('code' in bundle ? bundle.code : await readFile(bundle.codePath, 'utf8'));
  return {
    dataConverter: { payloadCodecs: [codec], failureConverterPath: builtFile('protocol/failure-converter.cjs') },
    identity: identityWithKeys(codec.keyIds),
    // Workflows see nothing of their worker's settings. The first line is the SDK's, and a new one would shift the source map.
    workflowBundle: code ? { code: code.replace('\n', `\nglobalThis.${ENCODES_FAILURES} = true; `) } : undefined,
  };
}
