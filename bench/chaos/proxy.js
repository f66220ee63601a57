import { readFile, writeFile } from 'node:fs/promises';
import { Agent, createServer, request as send } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parse, stringify } from 'yaml';
import { WORKERS_USER } from './plans.js';

/**
 * Stands between the workers and the sandbox's API server, with a loopback port for each plan. It notes every write
 * that marks a stage, and can hold it there while a fault strikes.
 */
export class Proxy {
  /** Awaited with `{stage, plan, subject}` before such a write is passed on, and again before its answer is. */
  onBoundary = async () => undefined;
  #servers = [];
  #watches = new Set();
  #isDown = false;
  #stall;

  constructor(timeline) {
    this.timeline = timeline;
  }

  async start(sandbox, plans, kubeconfig) {
    const config = parse(await readFile(sandbox.kubeconfig, 'utf8'));
    const [{ cluster }] = config.clusters;
    const [cert, key] = await Promise.all(
      ['crt', 'key'].map((it) => readFile(join(sandbox.folder, `apiserver.${it}`))),
    );
    this.upstream = cluster.server;
    this.agent = new Agent({ ca: cert, keepAlive: true });
    const clusters = [];
    for (const name of plans) {
      const server = createServer({ cert, key }, (request, response) =>
        this.#serve(name, request, response).catch(() => response.destroy()),
      );
      await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
      this.#servers.push(server);
      clusters.push({ name, cluster: { ...cluster, server: `https://127.0.0.1:${server.address().port}` } });
    }
    const contexts = plans.map((name) => ({ name, context: { cluster: name, user: config.users[0].name } }));
    const users = config.users.map(({ name, user }) => ({ name, user: { ...user, as: WORKERS_USER } }));
    const own = { ...config, clusters, contexts, users, 'current-context': plans[0] };
    await writeFile(kubeconfig, stringify(own), { mode: 0o600 });
  }

  /** These two return what ends the fault. */
  cut() {
    this.#isDown = true;
    for (const server of this.#servers) server.closeAllConnections();
    return () => (this.#isDown = false);
  }

  stall() {
    let end;
    this.#stall = new Promise((resolve) => (end = resolve));
    return end;
  }

  /** The watches that are open stay open, and never say another word. Returns how many they are. */
  silenceWatches() {
    const count = this.#watches.size;
    for (const silence of this.#watches) silence();
    this.#watches.clear();
    return count;
  }

  stop() {
    for (const server of this.#servers) server.close().closeAllConnections();
    this.agent?.destroy();
  }

  async #serve(plan, request, response) {
    const at = Date.now();
    const { method, url, headers } = request;
    const body = await buffer(request);
    const write = writeOf(method, url.split('?')[0], body);
    const noted = write && this.timeline.add('request', { at, plan, ...write });
    if (write) await this.onBoundary({ ...write, plan, stage: `before ${write.stage}` });
    if (this.#isDown) return response.destroy();
    const answer = await new Promise((resolve, reject) =>
      send(this.upstream + url, { method, headers, agent: this.agent }, resolve)
        .on('error', reject)
        .end(body),
    );
    if (noted) noted.code = answer.statusCode;
    if (write && answer.statusCode < 300) await this.onBoundary({ ...write, plan, stage: `after ${write.stage}` });
    await this.#stall;
    if (response.destroyed || request.socket.destroyed) return answer.destroy();
    if (write && answer.statusCode < 300) this.timeline.add('answer', { plan, ...write });
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.on('error', () => response.destroy()).pipe(response);
    const silence = () => answer.unpipe(response).resume();
    if (url.includes('watch=true') && headers['user-agent'] === 'tidegate') this.#watches.add(silence);
    response.on('close', () => {
      this.#watches.delete(silence);
      if (!answer.complete) answer.destroy();
    });
  }
}

function writeOf(method, path, body) {
  if (method === 'GET') return undefined;
  const [, node] = /^\/api\/v1\/nodes\/([^/]+)$/.exec(path) ?? [];
  if (node) return { stage: nodeStageOf(JSON.parse(body)), subject: node };
  const [, pod, eviction] = /\/pods\/([^/]+)(\/eviction)?$/.exec(path) ?? [];
  if (eviction) return { stage: 'eviction', subject: pod };
  if (pod && method === 'DELETE' && !pod.endsWith('-test')) return { stage: 'pod deletion', subject: pod };
  if (method === 'POST' && path.endsWith('/jobs'))
    return { stage: 'job', subject: /"(?:db|web)-\d+"/.exec(body)?.[0].slice(1, -1) };
  if (!path.includes('/secrets')) return undefined;
  const [, release] = /sh\.helm\.release\.v1\.(\w+)/.exec(`${path} ${body}`) ?? [];
  return release && { stage: method === 'POST' ? 'new revision' : 'revision update', subject: release };
}

function nodeStageOf({ metadata, spec }) {
  const claim = metadata?.annotations?.['tidegate/claim'];
  if (spec?.unschedulable) return 'cordon';
  if (claim === null) return 'release';
  if (spec?.unschedulable === null) return 'uncordon';
  return claim?.includes('"upgrade":') ? 'upgrade mark' : 'claim';
}
