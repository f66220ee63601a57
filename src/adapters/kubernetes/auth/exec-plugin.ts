import { execa, type Result } from 'execa';
import { isatty } from 'node:tty';
import { onExit } from 'signal-exit';
import { parse } from 'yaml';
import * as z from 'zod';
import { formatDuration } from '../../../protocol/duration.js';
import { environmentForPrograms, secretsIn } from '../../process/environment.js';
import { oneLine, printable, Redactor } from '../../redaction.js';
import { authorityOf, type ExecConfig } from '../kubeconfig-file.js';
import type { Access } from '../kubeconfig.js';
import { type Authenticator, bearer, type Credential, hasExpired } from './credential.js';

const DEADLINE_MS = 30_000;
/** At a terminal a person may have to log in. */
const INTERACTIVE_DEADLINE_MS = 300_000;
const MAX_OUTPUT_BYTES = 2 ** 20;
/** How long stderr is read after the plugin's exit. An agent or a browser that it has started may hold it open. */
const STDERR_LINGERS_MS = 100;
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

const execCredential = z.object({
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.string().nullish(),
  }),
});

type Ended = Pick<Result, 'failed' | 'code' | 'exitCode' | 'signal' | 'isMaxBuffer'> & { stdout: string };

/** A client-go credential plugin. Its credential is kept until it expires or is refused. */
export class ExecPlugin implements Authenticator {
  private cached?: Credential;

  constructor(
    private readonly exec: ExecConfig,
    private readonly access: Access,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  async credential({ isRefused, signal }: { isRefused: boolean; signal: AbortSignal }): Promise<Credential> {
    if (isRefused || (this.cached && hasExpired(this.cached))) this.cached = undefined;
    return (this.cached ??= this.credentialIn(await this.run(signal)));
  }

  private async run(signal: AbortSignal): Promise<string> {
    const { command = '', args = [], interactiveMode } = this.exec;
    const interactive = interactiveMode !== 'Never' && isatty(0);
    if (interactiveMode === 'Always' && !interactive) throw this.failure('needs a terminal (interactiveMode: Always)');
    const env = this.environment(interactive);
    const plugin = execa(command, args, {
      env,
      extendEnv: false,
      stdio: interactive ? ['inherit', 'pipe', 'inherit'] : ['ignore', 'pipe', 'pipe'],
      // Its own process group, so that its children end with it. Only the foreground group may read the terminal.
      detached: !interactive,
      maxBuffer: MAX_OUTPUT_BYTES,
      buffer: { stderr: false },
      reject: false,
    });
    const lastWords = relay(plugin.stderr, new Redactor(secretsIn(env)));
    plugin.once('exit', () => setTimeout(() => plugin.stderr?.destroy(), STDERR_LINGERS_MS).unref());

    const deadlineMs = interactive ? INTERACTIVE_DEADLINE_MS : DEADLINE_MS;
    let isLate = false;
    function end(): void {
      if (plugin.pid !== undefined) kill(interactive ? plugin.pid : -plugin.pid);
      plugin.stdout.destroy();
    }
    const deadline = setTimeout(() => ((isLate = true), end()), deadlineMs);
    const forgetExit = onExit(end);
    signal.addEventListener('abort', end);
    const ended: Ended = await plugin.finally(() => {
      clearTimeout(deadline);
      forgetExit();
      signal.removeEventListener('abort', end);
    });
    if (isLate) throw this.failure(`did not answer within ${formatDuration(deadlineMs)}, and was ended`, lastWords());
    if (ended.failed) throw this.failure(...this.causeOf(ended, lastWords()));
    return ended.stdout;
  }

  private environment(interactive: boolean): NodeJS.ProcessEnv {
    const { apiVersion = 'client.authentication.k8s.io/v1beta1', env = [], provideClusterInfo } = this.exec;
    const spec = { cluster: provideClusterInfo ? clusterInfo(this.access) : undefined, interactive };
    return {
      ...environmentForPrograms(this.env),
      ...Object.fromEntries(env.map(({ name, value = '' }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    };
  }

  private causeOf({ code, exitCode, signal, isMaxBuffer }: Ended, lastWords: string): [string, string?] {
    if (code === 'ENOENT') return ['was not found', oneLine(this.exec.installHint ?? '')];
    if (isMaxBuffer) return ['printed more than 1 MiB'];
    if (exitCode !== undefined) return [`exited with code ${exitCode}`, lastWords];
    return [signal ? `was ended by ${signal}` : `could not start (${code ?? 'it has no command'})`, lastWords];
  }

  /** Its output is never quoted: it may hold a credential. */
  private credentialIn(output: string): Credential {
    let status: z.infer<typeof execCredential>['status'];
    try {
      ({ status } = execCredential.parse(parse(output, { logLevel: 'error' })));
    } catch {
      throw this.failure('printed no ExecCredential');
    }
    const [cert, key] = [status.clientCertificateData || undefined, status.clientKeyData || undefined];
    const authorization = bearer(status.token ?? undefined);
    if (!authorization && !(cert && key)) throw this.failure('gave neither a token nor a certificate with its key');
    return { authorization, cert, key, expiresAt: Date.parse(status.expirationTimestamp ?? '') || undefined };
  }

  private failure(cause: string, detail = ''): Error {
    const command = oneLine(this.exec.command ?? '');
    return new Error(`its credential plugin ${command} ${cause}${detail && ` (${detail})`}`);
  }
}

/** Shows a plugin's prompts as they come, and returns a function that gives the last line. */
function relay(stderr: NodeJS.ReadableStream | null, redactor: Redactor): () => string {
  let tail = '';
  stderr?.setEncoding('utf8').on('data', (chunk: string) => {
    process.stderr.write(printable(redactor.redact(chunk)));
    tail = (tail + chunk).slice(-4000);
  });
  return () => oneLine(redactor.redact(tail).trim().split('\n').at(-1) ?? '');
}

function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}

function clusterInfo({ server, cluster }: Access): object {
  const ca = authorityOf(cluster);
  return {
    server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
}
