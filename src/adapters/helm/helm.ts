import { execa } from 'execa';
import type { ObjectRef, Values } from '../../plan/model.js';
import { parseVersion } from '../../plan/version-range.js';
import { TransientError, TidegateError } from '../../protocol/errors.js';
import type { Cluster } from '../kubernetes/clusters.js';
import { secretsIn } from '../process/environment.js';
import { runOnce, type RunRequest } from '../process/run-once.js';
import type { ProcessEnd } from '../process/state.js';
import { searchPath } from '../programs/search-path.js';
import { oneLine, Redactor } from '../redaction.js';
import { type Command, valuesInput } from './commands.js';
import { type Target, targetOf } from './target.js';

/** The first version with --labels, by which we recognise our own revisions. */
const MIN_HELM_VERSION = '3.13.0';
const INSTALL_HELM = `install Helm ${MIN_HELM_VERSION} or later, or Helm 4 (https://helm.sh/docs/intro/install)`;
const VERSION_DEADLINE_MS = 20_000;
const RENDER_DEADLINE_MS = 120_000;
const MAX_RENDERING_BYTES = 64 * 2 ** 20;

/** The helm programs whose version has been checked. */
const vetted = new Set<string>();

interface Host {
  env: NodeJS.ProcessEnv;
  home: string;
}

export interface TemplateRequest {
  archive: string;
  values: Values;
  flags: string[];
  secrets: readonly string[];
  signal?: AbortSignal;
}

/** The worker's own helm, 3 or 4, tied to one release in one cluster. */
export class Helm {
  private constructor(
    private readonly program: string,
    private readonly target: Target,
    private readonly host: Host,
    private readonly release: ObjectRef,
  ) {}

  static async find(host: Host, cluster: Cluster, release: ObjectRef): Promise<Helm> {
    const program = helmOnPath(host.env);
    const target = await targetOf(cluster, host);
    if (!vetted.has(program)) await vetHelm(program, target.env);
    vetted.add(program);
    return new Helm(program, target, host, release);
  }

  /** Runs a command that changes the cluster, once for its key, under a supervisor that outlives the worker. */
  run(
    { args, values }: Command,
    request: Pick<RunRequest, 'key' | 'timeoutMs' | 'graceMs' | 'secrets' | 'beforeStart' | 'signal'>,
  ): Promise<ProcessEnd> {
    return runOnce({
      ...request,
      home: this.host.home,
      argv: [this.program, ...this.aimed(args)],
      env: this.target.env,
      stdin: values && valuesInput(values),
      secrets: [...(request.secrets ?? []), ...secretsIn(this.host.env)],
    });
  }

  /** `manifest` may hold secrets; `output` is redacted. */
  async template(request: TemplateRequest): Promise<{ manifest: string } | { output: string }> {
    const { archive, values, flags, secrets, signal } = request;
    const args = this.aimed(['template', this.release.name, archive, '--values=-', ...flags]);
    const result = await execa(this.program, args, {
      env: this.target.env,
      extendEnv: false,
      input: valuesInput(values),
      timeout: RENDER_DEADLINE_MS,
      maxBuffer: MAX_RENDERING_BYTES,
      cancelSignal: signal,
      reject: false,
    });
    signal?.throwIfAborted();
    if (!result.failed) return { manifest: result.stdout };
    if (result.timedOut) return { output: 'it takes over 2 minutes to render' };
    if (result.isMaxBuffer) return { output: 'it renders to over 64 MB' };
    if (result.exitCode === undefined)
      throw new TransientError(`helm template ended with ${result.signal ?? result.code}`);
    return { output: new Redactor([...secrets, ...secretsIn(this.host.env)]).redact(result.stderr) };
  }

  private aimed(args: string[]): string[] {
    return [...args, `--namespace=${this.release.namespace}`, ...this.target.flags];
  }
}

export function helmOnPath(env: NodeJS.ProcessEnv): string {
  const program = searchPath('helm', env);
  if (program) return program;
  throw new TidegateError(`there is no helm on the worker's PATH; ${INSTALL_HELM}`);
}

/** Returns its version, unless that is too old. */
export async function vetHelm(program: string, env: NodeJS.ProcessEnv): Promise<string> {
  const options = { env, extendEnv: false, stdin: 'ignore', timeout: VERSION_DEADLINE_MS, reject: false } as const;
  const { stdout = '' } = await execa(program, ['version', '--template', '{{.Version}}'], options);
  const version = parseVersion(stdout);
  if (version && version.compareMain(MIN_HELM_VERSION) >= 0) return version.version;
  const cause = version ? `is version ${oneLine(stdout, 40)}` : 'does not tell its version';
  throw new TidegateError(`${program} ${cause}; ${INSTALL_HELM}`);
}
