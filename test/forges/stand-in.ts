import { createHash, randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { listenOnLoopback } from '../../src/adapters/servers/ports.js';
import { type ScratchFolder, scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import type { ForgeKind } from '../../src/plan/model.js';
import { BareRepository, serveGit } from './bare-repository.js';
import { Clone } from './clone.js';
import { BOT, type Files, type Hosting, MAINTAINER } from './hosting.js';
import { Project } from './project.js';

export interface Call {
  method: string;
  url: URL;
  user: string;
  body: Record<string, never>;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  /** The connection is cut in its place. */
  isDropped?: boolean;
}

/** By method and path, as in `GET /pulls/(\\d+)`. A route gets the groups of its pattern, decoded. */
export type Routes = Record<string, (...groups: string[]) => Answer | Promise<Answer>>;

/** A forge's API in front of real repositories. */
export abstract class StandIn implements Hosting {
  abstract readonly provider: ForgeKind;
  /** Every call to the API, as `METHOD PATH?QUERY STATUS`. */
  readonly log: string[] = [];
  origin: string;
  protected abstract readonly apiPath: string;
  /** Who owns the repositories. */
  protected abstract readonly namespace: string;
  protected abstract readonly pushRefusal: string;
  protected abstract readonly unauthorized: string;
  protected readonly projects = new Map<string, Project>();
  readonly #users = new Map<string, string>();
  readonly #overrides = new Map<RegExp, (usual: () => Promise<Answer>) => Answer | Promise<Answer>>();
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error) =>
      response.writeHead(500).end(JSON.stringify({ message: `${error}` })),
    );
  });
  #folder: ScratchFolder;

  protected abstract answer(call: Call): Promise<Answer>;

  async start() {
    this.#folder = await scratchFolder(this.provider);
    this.origin = `http://127.0.0.1:${await listenOnLoopback(this.#server)}`;
  }

  async stop() {
    this.#server.close().closeAllConnections();
    await this.#folder?.remove();
  }

  async createRepository(name: string, files: Files): Promise<Project> {
    const path = `${this.namespace}/${name}`;
    const bare = await new BareRepository(join(this.#folder.path, `${path}.git`)).create();
    const project = new Project(path, bare, this.pushRefusal);
    project.url = `${this.origin}/${path}.git`;
    project.api = this.origin + this.apiPath;
    [project.token, project.maintainerToken] = [randomUUID(), randomUUID()];
    this.#users.set(project.token, BOT).set(project.maintainerToken, MAINTAINER);
    project.clone = new Clone(
      join(this.#folder.path, `${name}.clone`),
      project.url,
      MAINTAINER,
      project.maintainerToken,
    );
    this.projects.set(path, project);
    await project.pushTo('main', files);
    return project;
  }

  /** Changes the answers to calls whose `METHOD PATH?QUERY` matches, until the function that it returns is called. */
  override(pattern: RegExp, answer: (usual: () => Promise<Answer>) => Answer | Promise<Answer>) {
    this.#overrides.set(pattern, answer);
    return () => void this.#overrides.delete(pattern);
  }

  async #serve(request: IncomingMessage, response: ServerResponse) {
    const [scheme, value = ''] = request.headers.authorization?.split(' ') ?? [];
    const user = this.#users.get(scheme === 'Basic' ? atob(value).split(':')[1] : value);
    if (request.url.includes('.git/')) {
      if (!user) return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
      return serveGit(this.#folder.path, user, request, response);
    }
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || '{}');
    const call = { method: request.method, url: new URL(request.url, this.origin), user, body };
    const usual = async () => (user ? this.answer(call) : refusal(401, this.unauthorized));
    const override = [...this.#overrides].findLast(([pattern]) =>
      pattern.test(`${request.method} ${request.url}`),
    )?.[1];
    const { status = 200, headers, json, isDropped } = await (override ? override(usual) : usual());
    const text = JSON.stringify(json) ?? '';
    const etag = `W/"${createHash('sha256').update(text).digest('hex')}"`;
    const isUnchanged = status === 200 && request.headers['if-none-match'] === etag;
    this.log.push(`${request.method} ${request.url} ${isUnchanged ? 304 : status}`);
    if (isDropped) return response.destroy();
    if (isUnchanged) return response.writeHead(304, { etag }).end();
    response.writeHead(status, { 'content-type': 'application/json', etag, ...headers }).end(text);
  }
}

export function refusal(status: number, message: unknown): Answer {
  return { status, json: { message } };
}

export async function route(method: string, path: string, routes: Routes): Promise<Answer | undefined> {
  for (const [pattern, answer] of Object.entries(routes)) {
    const match = new RegExp(`^${pattern}$`).exec(`${method} ${path}`);
    if (match) return answer(...match.slice(1).map(decodeURIComponent));
  }
  return undefined;
}

/** One page, with the headers of both GitHub and GitLab. */
export function paged<T>({ url }: Call, items: T[], wrap: (page: T[]) => unknown = (page) => page): Answer {
  const size = Math.min(Number(url.searchParams.get('per_page') ?? 20), 100);
  const page = Number(url.searchParams.get('page') ?? 1);
  const next = new URL(url);
  next.searchParams.set('page', String(page + 1));
  const headers = page * size < items.length ? { link: `<${next}>; rel="next"`, 'x-next-page': String(page + 1) } : {};
  return { headers, json: wrap(items.slice((page - 1) * size, page * size)) };
}
