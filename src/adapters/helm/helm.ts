import { execa } from 'execa';
import type { Release, Values } from '../../plan/model.js';
import { parseVersion } from '../../plan/version-range.js';
import { TransientError, TidegateError } from '../../protocol/errors.js';
import type { Cluster } from '../kubernetes/clusters.js';
import { secretsIn } from '../process/environment.js';
import { runOnce, type RunRequest } from '../process/run-once.js';
import { keepSpareSupervisor } from '../process/spare-supervisor.js';
import type { ProcessEnd } from '../process/state.js';
import { searchPath } from '../programs/search-path.js';
import { oneLine, Redactor } from '../redaction.js';
import { type Command, integerFlags, valuesInput } from './commands.js';
import { withPostRenderer } from './post-renderer.js';
import type { RevisionRecord } from './revision.js';
import { type Target, targetOf } from './target.js';

/** The first version with --labels, by which we recognise our own revisions. */
const MIN_HELM_VERSION = '3.13.0';
const INSTALL_HELM = `install Helm ${MIN_HELM_VERSION} or later, or Helm 4 (https://helm.sh/docs/intro/install)`;
const VERSION_DEADLINE_MS = 20_000;
const RENDER_DEADLINE_MS = 120_000;
const MAX_RENDERING_BYTES = 64 * 2 ** 20;
const DRY_RUN_FLAGS = ['--dry-run=server', '--reset-values', '--disable-openapi-validation', '--output=json'];

/** The major versions of the helm programs that have been checked. */
const vetted = new Map<string, number>();

interface Host {
  env: NodeJS.ProcessEnv;
  home: string;
}

type Subject = Pick<Release, 'name' | 'namespace' | 'postRenderer'>;

export interface RenderCommand {
  /** `upgrade` is always a dry run. */
  verb: 'template' | 'upgrade';
  archive: string;
  values: Values;
  flags: string[];
  secrets: readonly string[];
  skipsPostRenderer?: boolean;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

/** The worker's own helm, 3 or 4, tied to one release in one cluster. */
export class Helm {
  private constructor(
    private readonly program: { path: string; major: number },
    private readonly target: Target,
    private readonly host: Host,
    private readonly release: Subject,
  ) {}

  static async find(host: Host, cluster: Cluster, release: Subject): Promise<Helm> {
    const path = helmOnPath(host.env);
    const target = await targetOf(cluster, host);
    const major = vetted.get(path) ?? parseInt(await vetHelm(path, target.env));
    vetted.set(path, major);
    return new Helm({ path, major }, target, host, release);
  }

  /** Whether it applies server-side after that revision, or with none, when it installs. */
  isServerSide(previous: RevisionRecord | undefined): boolean {
    return this.program.major >= 4 && (previous?.isServerSide ?? true);
  }

  /** Runs a command that changes the cluster, once for its key, under a supervisor that outlives the worker. */
  async run(
    command: Command,
    request: Pick<RunRequest, 'key' | 'timeoutMs' | 'graceMs' | 'secrets' | 'beforeStart' | 'signal'>,
  ): Promise<ProcessEnd> {
    const { args, env, input } = await this.invocationOf(command);
    // As a rule another hop follows.
    keepSpareSupervisor();
    return runOnce({
      ...request,
      home: this.host.home,
      argv: [this.program.path, ...args],
      env,
      stdin: input,
      secrets: [...(request.secrets ?? []), ...secretsIn(this.host.env)],
    });
  }

  /** Renders a chart, and changes nothing. `manifest` has the hooks too, and may hold secrets; `output` is redacted. */
  async render(request: RenderCommand): Promise<{ manifest: string } | { output: string }> {
    const { verb, archive, values, secrets, signal } = request;
    const flags = [...(verb === 'upgrade' ? DRY_RUN_FLAGS : []), ...request.flags];
    const command = { args: [verb, this.release.name, archive, '--values=-', ...flags], values };
    const { args, env, input } = await this.invocationOf(command, request.skipsPostRenderer);
    const result = await execa(this.program.path, args, {
      env: { ...env, ...request.env },
      extendEnv: false,
      input,
      timeout: RENDER_DEADLINE_MS,
      maxBuffer: MAX_RENDERING_BYTES,
      cancelSignal: signal,
      reject: false,
    });
    signal?.throwIfAborted();
    if (!result.failed) return { manifest: verb === 'upgrade' ? manifestOfDryRun(result.stdout) : result.stdout };
    if (result.timedOut) return { output: 'it takes over 2 minutes to render' };
    if (result.isMaxBuffer) return { output: 'it renders to over 64 MB' };
    if (result.exitCode === undefined)
      throw new TransientError(`helm ${verb} ended with ${result.signal ?? result.code}`);
    return { output: new Redactor([...secrets, ...secretsIn(this.host.env)]).redact(result.stderr) };
  }

  private async invocationOf(
    { args, values }: Command,
    skipsPostRenderer = false,
  ): Promise<{ args: string[]; env: NodeJS.ProcessEnv; input?: string }> {
    const { namespace, postRenderer } = this.release;
    const { flags, env } =
      values && postRenderer && !skipsPostRenderer
        ? await withPostRenderer(this.target, postRenderer, { ...this.program, home: this.host.home })
        : this.target;
    const all = [...args, ...integerFlags(values), `--namespace=${namespace}`, ...flags];
    return { args: all, env, input: values && valuesInput(values) };
  }
}

function manifestOfDryRun(json: string): string {
  const { manifest = '', hooks } = JSON.parse(json) as { manifest?: string; hooks?: { manifest: string }[] | null };
  return [manifest, ...(hooks ?? []).map((hook) => hook.manifest)].join('\n---\n');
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
