import { type Command, InvalidArgumentError } from 'commander';
import { once } from 'node:events';
import { tidegateHome } from '../../home.js';
import { listenAt, readListenAddress } from '../../listen.js';
import { UsageError } from '../../protocol/errors.js';
import { configuredKeys, KEYS_VARIABLE } from '../../temporal/encryption/keys.js';
import { configuredTarget, type TemporalTarget } from '../../temporal/target.js';
import { onInterruption } from '../interruption.js';
import { outliveOutput, printAside } from '../output.js';
import { log } from '../server-log.js';
import { useEmbedded } from '../session.js';

interface Options {
  listen: string;
  origin?: string[];
  namespace?: string[];
}

const LOOPBACK = /^(127(\.\d+){3}|::1|localhost)$/;

const ENVIRONMENT = `
  TIDEGATE_ENCRYPTION_KEYS   ID:BASE64,... as the workers have them; or TIDEGATE_ENCRYPTION_KEYS_FILE
  TIDEGATE_CODEC_TOKEN       what callers must show; or TIDEGATE_CODEC_TOKEN_FILE. On loopback, one is made if neither is set.
In the web UI, set the codec server's endpoint to http://HOST:PORT/TOKEN.`;

export function addCodecServerCommand(program: Command): void {
  program
    .command('codec-server')
    .description("decrypt payloads for Temporal's web UI and CLI")
    .option('--listen <host:port>', 'where to listen', '127.0.0.1:8081')
    .option('--origin <url>', "a web UI that may call it; repeatable (default: the embedded Temporal's)", addOrigin)
    .option(
      '--namespace <name>',
      'a Temporal namespace to serve; repeatable (default: the configured one)',
      (name, names: string[] = []) => [...names, name],
    )
    .addHelpText('after', ENVIRONMENT)
    .action(serve);
}

function addOrigin(text: string, origins: string[] = []): string[] {
  if (/^https?:\/\/[^*]+$/i.test(text) && URL.canParse(text)) return [...origins, new URL(text).origin];
  throw new InvalidArgumentError('Give the address of one web UI, as in https://temporal.example.com.');
}

async function serve(options: Options): Promise<void> {
  const { createCodecServer } = await import('../../temporal/codec-server/server.js');
  const { EncryptionCodec } = await import('../../temporal/encryption/codec.js');
  const address = readListenAddress(options.listen);
  // With both flags it needs to know nothing of Temporal.
  const target = options.origin && options.namespace ? undefined : await configuredTarget();
  const codec = new EncryptionCodec(target?.encryptionKeys ?? configuredKeys());
  if (codec.keyIds.length === 0)
    throw new UsageError(`codec-server has no keys. Set ${KEYS_VARIABLE} or ${KEYS_VARIABLE}_FILE as on the workers.`);
  const { token, where } = await tokenFor(address.host);
  const signal = onInterruption();
  outliveOutput();

  const embedded = (options.origin ?? target) ? undefined : await useEmbedded(true);
  const { origins, namespaces } = callersOf(options, target, embedded?.uiUrl);
  const server = createCodecServer({ codec, token, origins, namespaces, log });
  try {
    const url = await listenAt(server, address);
    log(`Listening on ${url} for namespace ${namespaces.join(', ')}, with keys ${codec.keyIds.join(', ')}`);
    if (origins.length === 0) log('No web UI may call it. To let one, add --origin URL.');
    else log(`In the web UI at ${origins[0]}, set the codec server to ${url}/TOKEN; TOKEN is in ${where}`);
    // A terminal is a person, and anything else may be a log.
    if (process.stderr.isTTY && embedded) printAside(`The endpoint to paste: ${url}/${token}`);
    if (!signal.aborted) await once(signal, 'abort');
  } finally {
    server.close().closeAllConnections();
    await embedded?.release();
  }
}

function callersOf(
  { origin, namespace }: Options,
  target: TemporalTarget | undefined,
  embeddedUi: string | undefined,
): { origins: string[]; namespaces: string[] } {
  return {
    origins: origin ?? (embeddedUi ? [embeddedUi, embeddedUi.replace('127.0.0.1', 'localhost')] : []),
    namespaces: namespace ?? [target?.namespace ?? 'default'],
  };
}

async function tokenFor(host: string): Promise<{ token: string; where: string }> {
  const { configuredToken, homeToken, TOKEN_VARIABLE } = await import('../../temporal/codec-server/token.js');
  const configured = configuredToken(process.env);
  if (configured) return { token: configured, where: process.env[`${TOKEN_VARIABLE}_FILE`] || TOKEN_VARIABLE };
  if (!LOOPBACK.test(host))
    throw new UsageError(
      `--listen: ${host} is not loopback, so set ${TOKEN_VARIABLE}. Make one with: openssl rand -hex 32`,
    );
  const { token, file } = homeToken(tidegateHome());
  return { token, where: file };
}
