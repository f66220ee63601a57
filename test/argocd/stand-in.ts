// Argo CD's application and ApplicationSet controllers, as far as the scenarios need them. They pass on the real ones too.
import { execa } from 'execa';
import { mkdtemp, readdir, readFile, writeFile } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { parse, parseAllDocuments } from 'yaml';
import { digestOf } from '../../src/plan/json.js';
import { PLAIN_GIT } from '../flux/repository.js';
import type { Sandbox } from '../support/sandbox.js';

const REFRESH = 'argocd.argoproj.io/refresh';
const APPLIED = 'stand-in/applied';
const now = () => new Date().toISOString().replace(/\.\d+/, '');
const refOf = ({ apiVersion, kind, metadata: { namespace, name } }) => {
  const [version, group] = apiVersion.split('/').reverse();
  return { ...(group && { group }), version, kind, namespace, name };
};
const isSame = (a, b) => a.kind === b.kind && a.name === b.name;

function crd(kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1alpha1', served: true, storage: true, schema }];
  const spec = { group: 'argoproj.io', scope: 'Namespaced', names: { kind, plural }, versions };
  const metadata = { name: `${plural}.argoproj.io` };
  return { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata, spec };
}

export class StandIn {
  #sandbox: Sandbox;
  #others: Record<string, Sandbox>;
  #loop: Promise<void>;
  #isStopped = false;
  readonly #busy = new Map<string, Promise<unknown>>();
  readonly #seen = new Map<string, string>();
  readonly #cache = new Map<string, Promise<unknown>>();
  readonly #errors = [];

  installCrds(sandbox: Sandbox) {
    return sandbox.apply(['Application', 'ApplicationSet', 'AppProject'].map(crd));
  }

  async start(sandbox: Sandbox, others = {}) {
    [this.#sandbox, this.#others] = [sandbox, others];
    this.#loop = this.#watch();
  }

  async stop() {
    this.#isStopped = true;
    await Promise.all([this.#loop, ...this.#busy.values()]);
    if (this.#errors.length > 0) throw this.#errors[0];
  }

  async #watch() {
    while (!this.#isStopped) {
      const kinds = ['Application', 'ApplicationSet'];
      for (const object of (await Promise.all(kinds.map((kind) => this.#sandbox.list(kind)))).flat()) {
        const { uid, resourceVersion } = object.metadata;
        const isAtRest = this.#seen.get(uid) === resourceVersion && object.status?.health?.status !== 'Progressing';
        if (this.#busy.has(uid) || isAtRest) continue;
        this.#seen.set(uid, resourceVersion);
        const work = object.kind === 'Application' ? this.#reconcile(object) : this.#generate(object);
        this.#busy.set(
          uid,
          work.catch((error) => this.#errors.push(error)).finally(() => this.#busy.delete(uid)),
        );
      }
      await sleep(250);
    }
  }

  /** List generators only. */
  async #generate({ apiVersion, kind, metadata: { name, uid, namespace }, spec }) {
    for (const element of spec.generators[0].list.elements) {
      const made = JSON.parse(JSON.stringify(spec.template).replace(/\{\{\.?(\w+)\}\}/g, (_, key) => element[key]));
      const metadata = { ...made.metadata, namespace, ownerReferences: [{ apiVersion, kind, name, uid }] };
      await this.#sandbox.apply({ apiVersion, kind: 'Application', metadata, spec: made.spec });
    }
  }

  async #reconcile(listed) {
    // The list may be from before the last reconciliation ended, and show an operation that is over.
    const app = await this.#sandbox.get('Application', `argocd/${listed.metadata.name}`);
    const { metadata, spec, status = {}, operation } = app;
    if (metadata.annotations?.['argocd.argoproj.io/skip-reconcile'] === 'true') return;
    // Like the real one between two polls, it looks at Git only when it is asked to, or the sources have changed.
    const asked = spec.sources ? { sources: spec.sources } : { source: spec.source };
    const isAsked = metadata.annotations?.[REFRESH] || !isDeepStrictEqual(status.sync?.comparedTo, asked);
    const { revision, revisions = [revision] } = operation?.sync ?? (isAsked ? {} : status.sync);
    const sources = spec.sources ?? [spec.source];
    const resolved = await Promise.all(sources.map((source, index) => revisions[index] ?? resolveRevision(source)));
    const at = spec.sources ? { revisions: resolved } : { revision: resolved[0] };
    const wanted = await this.#render(app, sources, resolved).catch((error) => error);
    if (operation && !(wanted instanceof Error)) return this.#sync(app, wanted, { ...asked, ...at });

    const seen = wanted instanceof Error ? unknownFor(wanted) : await this.#compare(app, wanted);
    const last = status.operationState?.syncResult;
    const isNew = !last || !isDeepStrictEqual({ ...last, resources: 0 }, { ...asked, ...at, resources: 0 });
    const { automated, retry } = spec.syncPolicy ?? {};
    const isDue = seen.resources?.some((it) => it.status === 'OutOfSync' && (automated?.prune || !it.requiresPruning));
    const starts = automated && isDue && isNew && !(await this.#isDenied(app));
    await this.#update(app, (live) => {
      if (metadata.annotations?.[REFRESH]) delete live.metadata.annotations?.[REFRESH];
      const sync = { status: seen.sync, comparedTo: asked, ...at };
      live.status = { ...live.status, ...seen, sync, controllerNamespace: 'argocd' };
      if (isAsked || !(status.reconciledAt >= status.operationState?.finishedAt)) live.status.reconciledAt = now();
      if (!starts || live.operation) return;
      live.operation = { initiatedBy: { automated: true }, sync: { ...at, prune: automated.prune }, retry };
      delete live.status.operationState;
    });
  }

  /** The scenarios' windows deny all the time. */
  async #isDenied({ metadata, spec }) {
    const { syncWindows = [] } = (await this.#sandbox.get('AppProject', `argocd/${spec.project}`)).spec;
    return syncWindows.some(({ applications }) => applications.includes(metadata.name));
  }

  async #compare(app, wanted) {
    const cluster = this.#others[app.spec.destination.name] ?? this.#sandbox;
    const get = ({ kind, namespace, name }) => cluster.get(kind, `${namespace}/${name}`);
    const live = await Promise.all(wanted.map((it) => get(refOf(it))));
    const resources = wanted.map((it, index) => {
      const isSynced = live[index]?.metadata.annotations?.[APPLIED] === it.metadata.annotations[APPLIED];
      return { ...refOf(it), status: isSynced ? 'Synced' : 'OutOfSync' };
    });
    for (const old of (app.status?.resources ?? []).filter((it) => !resources.some((other) => isSame(it, other))))
      if (await get(old)) resources.push({ ...old, status: 'OutOfSync', requiresPruning: true });
    const isRolling = ({ kind, metadata, spec, status }) =>
      kind === 'Deployment' &&
      (status?.observedGeneration !== metadata.generation ||
        [status.replicas, status.updatedReplicas, status.availableReplicas].some((it) => it !== spec.replicas));
    const health = live.includes(undefined) ? 'Missing' : live.some(isRolling) ? 'Progressing' : 'Healthy';
    const sync = resources.every(({ status }) => status === 'Synced') ? 'Synced' : 'OutOfSync';
    return { sync, resources, health: { status: health }, conditions: [] };
  }

  async #sync(app, wanted, synced) {
    const { operation } = app;
    const cluster = this.#others[app.spec.destination.name] ?? this.#sandbox;
    const state = { operation, phase: 'Running', startedAt: now(), syncResult: synced };
    await this.#update(app, ({ status }) => (status.operationState = state));
    const { resources: only, prune } = operation.sync;
    const failed = [];
    for (const object of wanted.filter((it) => only?.some((other) => isSame(refOf(it), other)) ?? true))
      await cluster
        .apply(object)
        .catch(({ message }) => failed.push({ ...refOf(object), status: 'SyncFailed', message }));
    for (const { kind, namespace, name, requiresPruning } of prune ? app.status.resources : [])
      if (requiresPruning) await cluster.delete(kind, `${namespace}/${name}`);
    const [phase, message] = failed[0]
      ? ['Failed', `one or more synchronization tasks completed unsuccessfully, reason: ${failed[0].message}`]
      : ['Succeeded', 'successfully synced (all tasks run)'];
    await this.#update(app, (live) => {
      const { history = [] } = live.status;
      delete live.operation;
      live.status.operationState = {
        ...state,
        phase,
        message,
        finishedAt: now(),
        syncResult: { ...synced, resources: failed },
      };
      const entry = { ...synced, id: history.length, initiatedBy: operation.initiatedBy };
      if (!failed[0] && !only) live.status.history = [...history, entry];
    });
  }

  async #update({ metadata: { namespace, name } }, change) {
    const path = `/apis/argoproj.io/v1alpha1/namespaces/${namespace}/applications/${name}`;
    for (let attempt = 1; ; attempt += 1) {
      const live = await this.#sandbox.get('Application', `${namespace}/${name}`);
      change(live);
      try {
        return await this.#sandbox.transport.json('PUT', path, live);
      } catch (error) {
        if (attempt === 20) throw error;
      }
    }
  }

  async #render({ metadata: { name }, spec: { destination } }, sources, revisions) {
    const rendered = sources.map((source, index) =>
      this.#once([name, sources, revisions, index], async () => {
        const roots = sources.map((it, at) => !it.chart && this.#checkOut(it.repoURL, revisions[at]));
        const folder = source.path && join(await roots[index], source.path);
        const ref = await roots[sources.findIndex((it) => it.ref)];
        if (source.chart || (folder && existsSync(join(folder, 'Chart.yaml'))))
          return this.#template(name, destination.namespace, { ...source, revision: revisions[index], folder, ref });
        const files = folder ? await readdir(folder) : [];
        return (await Promise.all(files.map((file) => readFile(join(folder, file), 'utf8')))).join('\n---\n');
      }),
    );
    const objects = parseAllDocuments((await Promise.all(rendered)).join('\n---\n')).map((it) => it.toJS());
    return objects
      .filter((it) => it && !it.metadata.annotations?.['helm.sh/hook'])
      .map((it) => {
        const { group = '', kind, namespace = destination.namespace } = refOf(it);
        const id = `${name}:${group}/${kind}:${namespace}/${it.metadata.name}`;
        const annotations = {
          ...it.metadata.annotations,
          'argocd.argoproj.io/tracking-id': id,
          [APPLIED]: digestOf(it),
        };
        return { ...it, metadata: { ...it.metadata, namespace, annotations } };
      });
  }

  async #template(name, namespace, { repoURL, chart, revision, folder, ref, helm = {} }) {
    const home = await mkdtemp(join(this.#sandbox.folder, 'helm-'));
    const env = { ...this.#sandbox.env, HELM_CONFIG_HOME: home, HELM_CACHE_HOME: home };
    const run = async (...args) => (await execa('helm', args, { env })).stdout;
    if (folder) {
      await run(
        'repo',
        'add',
        'charts',
        parse(await readFile(join(folder, 'Chart.yaml'), 'utf8')).dependencies[0].repository,
      );
      await run('dependency', 'build', '--skip-refresh', folder);
    }
    await writeFile(join(home, 'values.json'), JSON.stringify(helm.valuesObject ?? {}));
    const files = [...(helm.valueFiles ?? []).map((it) => it.replace('$values', ref)), join(home, 'values.json')];
    const flags = [
      ...files.map((it) => `--values=${it}`),
      ...(helm.parameters ?? []).map((it) => `--set=${it.name}=${it.value}`),
    ];
    const from = folder ? [folder] : [chart, `--repo=${repoURL}`, `--version=${revision}`];
    return run('template', helm.releaseName ?? name, ...from, `--namespace=${namespace}`, ...flags);
  }

  async #checkOut(url: string, commit: string) {
    const folder = await mkdtemp(join(this.#sandbox.folder, 'checkout-'));
    await execa('git', ['-C', fileURLToPath(url), 'archive', commit], { env: PLAIN_GIT }).pipe('tar', ['-xC', folder]);
    return folder;
  }

  #once(inputs, work) {
    const key = JSON.stringify(inputs);
    if (!this.#cache.has(key)) this.#cache.set(key, work());
    return this.#cache.get(key);
  }
}

async function resolveRevision({ chart, repoURL, targetRevision = 'HEAD' }) {
  if (chart) return targetRevision;
  return (await execa('git', ['-C', fileURLToPath(repoURL), 'rev-parse', targetRevision], { env: PLAIN_GIT })).stdout;
}

function unknownFor({ message }: Error) {
  return {
    sync: 'Unknown',
    conditions: [{ type: 'ComparisonError', message: `Failed to load target state: ${message}` }],
  };
}
