import { mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type ScratchFolder, scratchFolder } from '../adapters/servers/scratch-folder.js';
import { Api } from './api.js';
import { ChartRepository } from './charts/repository.js';
import { linkClientTools } from './client-tools.js';
import { ControlPlane } from './control-plane.js';
import { Kubelets } from './kubelets/kubelets.js';
import { installSandboxPrograms } from './programs.js';
import { type NodeOptions, Sandbox } from './sandbox.js';
import { Transport } from './transport.js';

export type { Sandbox };

export interface SandboxOptions {
  /** Nodes to begin with, as a count or as `addNodes` takes them. Default: none. */
  nodes?: number | NodeOptions;
  /** A folder that does not exist yet. Default: a temporary one. */
  folder?: string;
  /** Where programs are looked for. */
  env?: NodeJS.ProcessEnv;
}

/** Starts a real control plane, with simulated kubelets and a chart repository. None of it outlives this process. */
export async function startSandbox({ nodes, folder, env = process.env }: SandboxOptions = {}): Promise<Sandbox> {
  await installSandboxPrograms(env);
  const home = folder ? await ownFolder(folder) : await scratchFolder('sandbox');
  const undo: (() => unknown)[] = [() => home.remove()];
  async function stop(): Promise<void> {
    for (const step of undo.splice(0).reverse()) await step();
  }

  try {
    const controlPlane = await ControlPlane.start(home.path, env);
    undo.push(() => controlPlane.stop());
    const credentials = await controlPlane.credentials();
    // The kubelets have connections of their own, so that a caller's requests never queue behind theirs.
    const [transport, kubeletTransport] = [new Transport(credentials), new Transport(credentials)];
    undo.push(() => [transport, kubeletTransport].forEach((it) => it.close()));
    const tls = { cert: credentials.ca, key: await readFile(join(home.path, 'apiserver.key'), 'utf8') };
    const kubelets = await Kubelets.start(new Api(kubeletTransport), tls);
    undo.push(() => kubelets.stop());
    const charts = await ChartRepository.start();
    undo.push(() => charts.stop());

    const tools = await linkClientTools(home.path, controlPlane.kubeconfig, env);
    const versions = await versionsOf(transport);
    const sandbox = new Sandbox({ transport, controlPlane, kubelets, charts, tools, versions, stop });
    if (nodes) await sandbox.addNodes(typeof nodes === 'number' ? { count: nodes } : nodes);
    return sandbox;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function ownFolder(path: string): Promise<ScratchFolder> {
  await mkdir(path, { mode: 0o700 });
  return { path, remove: () => rm(path, { recursive: true, force: true }) };
}

async function versionsOf(transport: Transport): Promise<Sandbox['versions']> {
  const { gitVersion } = await transport.json<{ gitVersion: string }>('GET', '/version');
  const [, minor, patch] = /^v1\.(\d+)\.(\d+)/.exec(gitVersion) ?? [];
  return { server: `v1.${minor}.${patch}`, nodes: `v1.${Number(minor) - 1}.4` };
}
