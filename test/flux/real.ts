// Flux's own controllers, as processes on loopback. `npm run test:flux` names the folder that holds them.
import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { ManagedProcess, retryingEarlyExits } from '../../src/adapters/servers/managed-process.js';
import { freePort, listenOnLoopback } from '../../src/adapters/servers/ports.js';
import { eventually } from '../support/eventually.js';
import { findRegistry, startRegistry } from '../support/registry.js';
import type { Sandbox } from '../support/sandbox.js';
import type { Controllers } from './controllers.js';
import { ASLEEP } from './objects.js';
import { PLAIN_GIT } from './repository.js';

const FLAGS = [
  '--metrics-addr=0',
  '--concurrent=10',
  '--requeue-dependency=2s',
  '--max-retry-delay=3s',
  `--watch-label-selector=!${ASLEEP}`,
];

export class RealFlux implements Controllers {
  readonly hasGenerators: boolean;
  #sandbox: Sandbox;
  #work: string;
  #registry: string;
  #gitPort: number;
  #repositories: string[] = [];
  #undo: (() => unknown)[] = [];

  constructor(readonly folder: string) {
    this.hasGenerators = existsSync(join(folder, 'source-watcher'));
  }

  async start(sandbox: Sandbox) {
    this.#sandbox = sandbox;
    this.#work = join(sandbox.folder, 'flux');
    await mkdir(this.#work);
    await this.#installCrds();
    await Promise.all([
      this.#serveGit(),
      this.#serveCharts(),
      this.#run('source-controller', { hasStorage: true }),
      this.#run('kustomize-controller'),
      this.#run('helm-controller'),
      this.hasGenerators && this.#run('source-watcher', { hasStorage: true }),
    ]);
  }

  async stop() {
    await Promise.all(this.#undo.splice(0).map((step) => step()));
  }

  gitUrl(path: string) {
    return `http://127.0.0.1:${this.#gitPort}/${this.#repositories.push(path) - 1}`;
  }

  async ociUrl(chart: string, versions: string[]) {
    for (const version of versions) {
      const file = join(this.#work, `${chart}-${version}.tgz`);
      const archive = await fetch(this.#sandbox.charts.archiveUrl(chart, version));
      await writeFile(file, Buffer.from(await archive.arrayBuffer()));
      await this.#sandbox.helm(['push', file, `oci://${this.#registry}/charts`, '--plain-http']);
    }
    return `oci://${this.#registry}/charts/${chart}`;
  }

  async #installCrds() {
    const folder = join(this.folder, 'crds');
    for (const file of (await readdir(folder)).filter((name) => name.endsWith('.yaml'))) {
      const objects = parseAllDocuments(await readFile(join(folder, file), 'utf8')).map((it) => it.toJS());
      for (const crd of objects.filter((it) => it?.kind === 'CustomResourceDefinition')) {
        await this.#sandbox.apply(crd);
        await eventually(() => this.#sandbox.list(crd.spec.names.kind));
      }
    }
  }

  /** By default a controller listens on every interface, and stores under /data. */
  #run(name: string, { hasStorage = false } = {}) {
    return retryingEarlyExits(async () => {
      const home = join(this.#work, name);
      await mkdir(join(home, 'storage'), { recursive: true });
      const [health, storage] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
      const own = hasStorage
        ? [`--storage-addr=${storage}`, `--storage-adv-addr=${storage}`, `--storage-path=${join(home, 'storage')}`]
        : ['--feature-gates=ExternalArtifact=true'];
      const controller = new ManagedProcess(join(this.folder, name), [...FLAGS, `--health-addr=${health}`, ...own], {
        cwd: home,
        logFile: `${home}.log`,
        env: { KUBECONFIG: this.#sandbox.kubeconfig, HOME: home, TMPDIR: home },
      });
      this.#undo.push(() => controller.stop());
      await controller.until(() => controller.log().includes('Starting workers'));
    });
  }

  async #serveCharts() {
    const program = await findRegistry();
    if (!program) throw new Error('The tests of the real Flux need docker-registry. Put it on PATH.');
    const registry = await startRegistry(program, this.#work);
    this.#undo.push(registry.stop);
    this.#registry = registry.host;
  }

  /** source-controller reads no path, so `git http-backend` serves the repositories, by their numbers and read-only. */
  async #serveGit() {
    const server = createServer(async (request, response) => {
      const [, number, PATH_INFO, QUERY_STRING = ''] = /^\/(\d+)(\/[^?]*)\??(.*)/.exec(request.url) ?? [];
      const GIT_PROJECT_ROOT = this.#repositories[number];
      if (!GIT_PROJECT_ROOT) return void response.writeHead(404).end();
      const cgi = { REQUEST_METHOD: request.method, CONTENT_TYPE: request.headers['content-type'] };
      const env = { ...PLAIN_GIT, ...cgi, PATH_INFO, QUERY_STRING, GIT_PROJECT_ROOT, GIT_HTTP_EXPORT_ALL: '1' };
      const input = Buffer.from(Buffer.concat(await request.toArray()));
      const options = { env, input, encoding: 'latin1', stripFinalNewline: false, reject: false };
      const { stdout } = await execa('git', ['http-backend'], options);
      const end = stdout.indexOf('\r\n\r\n');
      const header = (name) => new RegExp(`^${name}: (\\S+)`, 'm').exec(stdout.slice(0, end))?.[1];
      response.writeHead(Number(header('Status') ?? 200), { 'content-type': header('Content-Type') ?? 'text/plain' });
      response.end(Buffer.from(stdout.slice(end + 4), 'latin1'));
    });
    this.#gitPort = await listenOnLoopback(server);
    this.#undo.push(() => server.close().closeAllConnections());
  }
}
