import { mkdir, readFile, rm, statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type ScratchFolder, scratchFolder } from '../adapters/servers/scratch-folder.js';
import { TidegateError } from '../protocol/errors.js';
import { Api } from './api.js';
import { ChartRepository } from './charts/repository.js';
import { linkClientTools } from './client-tools.js';
import { performCommand } from './commands/actions.js';
import { serveCommands } from './commands/server.js';
import { ControlPlane } from './control-plane.js';
import { Kubelets } from './kubelets/kubelets.js';
import { installSandboxPrograms } from './programs.js';
import { createProvider } from './provider/provider.js';
import { type NodeOptions, Sandbox } from './sandbox.js';
import { Transport } from './transport.js';
import { releaseOf } from './versions.js';

export type { Sandbox };

/** etcd allocates two log files of 64 MB as it starts. */
const NEEDED_MB = 200;

export interface SandboxOptions {
  /** The control plane's version, from `1.29` to `1.34`. Default: that of the programs on PATH, else 1.34. */
  kubernetes?: string;
  /** Nodes to begin with, as a count or as `addNodes` takes them. Default: none. */
  nodes?: number | NodeOptions;
  /** A folder that does not exist yet. Default: a temporary one. */
  folder?: string;
  /** Where programs are looked for. */
  env?: NodeJS.ProcessEnv;
}

/** Starts a real control plane, with simulated kubelets and a chart repository. None of it outlives this process. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const { kubernetes, nodes, folder, env = process.env } = options;
  const release = kubernetes === undefined ? undefined : releaseOf(kubernetes);
  await installSandboxPrograms(env, release);
  const home = folder ? await ownFolder(folder) : await scratchFolder('sandbox');
  const undo: (() => unknown)[] = [() => home.remove()];
  async function stop(): Promise<void> {
    for (const step of undo.splice(0).reverse()) await step();
  }

  try {
    await assertRoom(dirname(home.path));
    const controlPlane = await ControlPlane.start(home.path, env, release);
    undo.push(() => controlPlane.stop());
    const credentials = await controlPlane.credentials();
    // The kubelets have connections of their own, so that a caller's requests never queue behind theirs.
    const [transport, kubeletTransport] = [new Transport(credentials), new Transport(credentials)];
    undo.push(() => [transport, kubeletTransport].forEach((it) => it.close()));
    const tls = { cert: credentials.ca, key: await readFile(join(home.path, 'apiserver.key'), 'utf8') };
    const kubelets = await Kubelets.start(new Api(kubeletTransport), tls);
    undo.push(() => kubelets.stop());
    const provider = createProvider(controlPlane, kubelets);
    const commands = await serveCommands((request) => performCommand(provider, kubelets.simulation, request));
    undo.push(() => commands.close());
    const charts = await ChartRepository.start();
    undo.push(() => charts.stop());

    const tools = await linkClientTools(home.path, controlPlane.kubeconfig, env);
    const sandbox = new Sandbox({ transport, controlPlane, kubelets, provider, commands, charts, tools, stop });
    if (nodes) await sandbox.addNodes(typeof nodes === 'number' ? { count: nodes } : nodes);
    return sandbox;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assertRoom(folder: string): Promise<void> {
  const { bavail, bsize } = await statfs(folder);
  const freeMb = Math.floor((bavail * bsize) / 1e6);
  if (freeMb >= NEEDED_MB) return;
  throw new TidegateError(
    `the disk that holds ${folder} has ${freeMb} MB free, and ${NEEDED_MB} are needed. Free some space.`,
  );
}

async function ownFolder(path: string): Promise<ScratchFolder> {
  await mkdir(path, { mode: 0o700 });
  return { path, remove: () => rm(path, { recursive: true, force: true }) };
}
