import { createHash } from 'node:crypto';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { stringify } from 'yaml';
import { listenOnLoopback, LOOPBACK } from '../../adapters/servers/ports.js';
import { type Chart, metadataOf, packageChart } from './chart.js';

export interface Fault {
  /** Requests whose path holds this text; default: all. */
  path?: string;
  /** How many requests it spoils; default: all, until it is lifted. */
  times?: number;
  /** An HTTP status, a dropped connection, or no answer at all. */
  answer: number | 'reset' | 'hang';
  headers?: Record<string, string>;
  body?: string;
}

interface Published {
  name: string;
  entry: object;
  archive: Buffer;
}

/** A Helm repository on loopback: /index.yaml and /charts/NAME-VERSION.tgz. It needs no cluster. */
export class ChartRepository {
  /** Every request so far, oldest first. */
  readonly requests: { path: string; headers: IncomingHttpHeaders }[] = [];
  readonly #charts = new Map<string, Published>();
  readonly #faults = new Set<Fault>();
  readonly #server = createServer((request, response) => this.#serve(request, response));
  #port = 0;

  static async start(): Promise<ChartRepository> {
    const repository = new ChartRepository();
    repository.#port = await listenOnLoopback(repository.#server);
    return repository;
  }

  get url(): string {
    return `http://${LOOPBACK}:${this.#port}`;
  }

  /** Adds or replaces versions of a chart: `publish('shop', ['1.0.0', '1.1.0'], { values: { replicas: 2 } })`. */
  publish(name: string, versions: string | string[], details: Omit<Chart, 'name' | 'version'> = {}): void {
    for (const version of [versions].flat()) {
      const chart = { ...details, name, version };
      const archive = packageChart(chart);
      const path = archivePath(name, version);
      const entry = { ...metadataOf(chart), created: new Date().toISOString(), digest: sha256(archive), urls: [path] };
      this.#charts.set(`/${path}`, { name, entry, archive });
    }
  }

  unpublish(name: string, version: string): void {
    this.#charts.delete(`/${archivePath(name, version)}`);
  }

  /** An address that `helm install` takes in place of a chart's name. */
  archiveUrl(name: string, version: string): string {
    return `${this.url}/${archivePath(name, version)}`;
  }

  /** Spoils requests: `inject({ path: 'shop-1.1.0', answer: 503, times: 2 })`. The returned function lifts the fault. */
  inject(fault: Fault): () => void {
    const remaining = { ...fault };
    this.#faults.add(remaining);
    return () => void this.#faults.delete(remaining);
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  #serve({ url = '', headers }: IncomingMessage, response: ServerResponse): void {
    const path = url.replace(/\?.*/, '').replace(/%2B/gi, '+');
    this.requests.push({ path, headers });
    const fault = [...this.#faults].find((it) => it.times !== 0 && path.includes(it.path ?? ''));
    if (fault) return spoil(response, fault);

    const body = path === '/index.yaml' ? this.#index() : this.#charts.get(path)?.archive;
    if (!body) return void response.writeHead(404).end('not found');
    const etag = `"${sha256(body)}"`;
    if (headers['if-none-match'] === etag) response.writeHead(304, { etag }).end();
    else response.writeHead(200, { etag, 'content-length': body.length }).end(body);
  }

  #index(): Buffer {
    const entries: Record<string, object[]> = {};
    for (const { name, entry } of this.#charts.values()) (entries[name] ??= []).unshift(entry);
    return Buffer.from(stringify({ apiVersion: 'v1', entries }, { version: '1.1', aliasDuplicateObjects: false }));
  }
}

function spoil(response: ServerResponse, fault: Fault): void {
  if (fault.times) fault.times--;
  if (fault.answer === 'reset') response.destroy();
  else if (fault.answer !== 'hang') response.writeHead(fault.answer, fault.headers).end(fault.body);
}

function archivePath(name: string, version: string): string {
  return `charts/${name}-${version}.tgz`;
}

function sha256(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}
