// A stand-in for Flux's controllers, as far as a hop can see them. It has no interval: it acts on a new generation, a
// reconcile request, or a new artifact. The API server, git and helm behind it are real. `npm run test:flux` runs the
// same scenarios on the real controllers, and so holds it to their behaviour.
import { eventually } from '../support/eventually.js';
import type { Sandbox } from '../support/sandbox.js';
import type { Controllers } from './controllers.js';
import { API_VERSIONS, ASLEEP, REQUESTED } from './objects.js';
import { reconcileHelmRelease } from './stand-in/helm-release.js';
import { reconcileKustomization } from './stand-in/kustomization.js';
import { type Artifact, keyOf, Reconciliation } from './stand-in/reconciliation.js';
import { SOURCE_RECONCILERS } from './stand-in/sources.js';

const RECONCILERS = { ...SOURCE_RECONCILERS, Kustomization: reconcileKustomization, HelmRelease: reconcileHelmRelease };

/** Without schemas. */
export async function installCrds(sandbox: Sandbox) {
  for (const [kind, apiVersion] of Object.entries(API_VERSIONS)) {
    const [group, version] = apiVersion.split('/');
    const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }];
    await sandbox.apply({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
    });
  }
  await eventually(() => Promise.all(Object.keys(API_VERSIONS).map((kind) => sandbox.list(kind))));
}

export class StandIn implements Controllers {
  readonly hasGenerators = true;
  sandbox: Sandbox;
  #artifacts = new Map<string, Artifact>();
  /** For each source, the objects that have read it. */
  #readers = new Map<string, Set<string>>();
  #triggers = new Map<string, string>();
  #queued = new Set<string>();
  #work = new Map<string, Promise<unknown>>();
  #timers = new Map<string, NodeJS.Timeout>();
  #stops: (() => void)[] = [];
  #isStopped = false;
  #error?: unknown;

  async start(sandbox: Sandbox) {
    this.sandbox = sandbox;
    await installCrds(sandbox);
    for (const kind of Object.keys(RECONCILERS)) {
      this.#stops.push(await sandbox.watch(kind, {}, ({ metadata }) => this.#onChange(kind, metadata)));
    }
  }

  async stop() {
    this.#isStopped = true;
    for (const stop of this.#stops) stop();
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all(this.#work.values());
    if (this.#error) throw this.#error;
  }

  gitUrl(path: string) {
    return path;
  }

  /** Nothing listens there: the chart is taken from the sandbox's repository, by its name. */
  async ociUrl(chart: string) {
    return `oci://127.0.0.1/charts/${chart}`;
  }

  /** A source's artifact. The reader is reconciled again whenever it changes. */
  read(source: string, reader: string) {
    this.#readers.set(source, (this.#readers.get(source) ?? new Set<string>()).add(reader));
    return this.#artifacts.get(source);
  }

  store(source: string, artifact: Artifact) {
    const isNew = this.#artifacts.get(source)?.revision !== artifact.revision;
    this.#artifacts.set(source, artifact);
    if (isNew) for (const reader of this.#readers.get(source) ?? []) this.#enqueue(reader);
  }

  #onChange(kind: string, metadata) {
    const key = keyOf({ kind, ...metadata });
    const trigger = JSON.stringify([metadata.generation, metadata.annotations?.[REQUESTED], metadata.labels?.[ASLEEP]]);
    if (this.#triggers.get(key) !== trigger) this.#enqueue(key);
    this.#triggers.set(key, trigger);
  }

  /** As in a controller's work queue, an object is in it once, and has one reconciliation at a time. */
  #enqueue(key: string) {
    if (this.#queued.has(key) || this.#isStopped) return;
    this.#queued.add(key);
    const work = (this.#work.get(key) ?? Promise.resolve()).then(() => this.#reconcile(key));
    this.#work.set(
      key,
      work.catch((error) => (this.#error ??= error)),
    );
  }

  async #reconcile(key: string) {
    this.#queued.delete(key);
    clearTimeout(this.#timers.get(key));
    const [kind, namespace, name] = key.split('/');
    const object = await this.sandbox.get(kind, `${namespace}/${name}`);
    if (!object || object.metadata.labels?.[ASLEEP] || this.#isStopped) return;
    const reconciliation = new Reconciliation(this, object);
    const isDisabled = object.metadata.annotations?.['source.extensions.fluxcd.io/reconcile'] === 'disabled';
    const requeueMs = object.spec.suspend || isDisabled ? undefined : await RECONCILERS[kind](reconciliation);
    await reconciliation.finish({ isObserved: requeueMs === undefined });
    if (requeueMs === undefined || this.#isStopped) return;
    this.#timers.set(
      key,
      setTimeout(() => this.#enqueue(key), requeueMs),
    );
  }
}
