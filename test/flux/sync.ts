import { randomUUID } from 'node:crypto';
import { eventually } from '../support/eventually.js';
import type { Sandbox } from '../support/sandbox.js';
import type { Controllers } from './controllers.js';
import { ASLEEP, fluxObject, holds, REQUESTED } from './objects.js';
import type { Repository } from './repository.js';

const SLEEPERS = ['HelmRelease', 'Kustomization'];

/** The GitRepository and the Kustomization NAME/NAME, by which Flux applies a repository. */
export class Sync {
  constructor(
    readonly sandbox: Sandbox,
    readonly name: string,
  ) {}

  /** Resolves when what it applies is Ready. A remote's token goes into the Secret NAME/git. */
  async start(controllers: Controllers, { url, remote }: Repository, kustomization = {}) {
    const { name, sandbox } = this;
    const access = remote ? { url, secretRef: { name: 'git' } } : { url: controllers.gitUrl(url) };
    if (remote) {
      const stringData = { username: remote.username ?? 'git', password: remote.token };
      await sandbox.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'git', namespace: name }, stringData });
    }
    const sourceRef = { kind: 'GitRepository', name };
    await sandbox.apply(
      fluxObject('GitRepository', name, name, { ...access, ref: { branch: 'main' } }),
      fluxObject('Kustomization', name, name, { path: 'apps', sourceRef, ...kustomization }),
    );
    await this.untilReady();
    return this;
  }

  get(kind: string, name = this.name) {
    return this.sandbox.get(kind, `${this.name}/${name}`);
  }

  patch(kind: string, patch: object, subresource?: 'status') {
    return this.sandbox.patch(kind, `${this.name}/${this.name}`, patch, subresource);
  }

  /** The HelmReleases that the Kustomization applies, in any namespace. */
  helmReleases() {
    return this.sandbox.list('HelmRelease', { labels: `kustomize.toolkit.fluxcd.io/namespace=${this.name}` });
  }

  untilReady() {
    return eventually(async () => {
      for (const object of [await this.get('Kustomization'), ...(await this.helmReleases())]) {
        const isObserved = object.status?.observedGeneration === object.metadata.generation;
        if (!isObserved || !holds(object, 'Ready') || holds(object, 'Reconciling'))
          throw new Error(`${object.kind} ${object.metadata.name} is not Ready: ${JSON.stringify(object.status)}`);
      }
      return true;
    });
  }

  /** Has Flux fetch the branch, as its interval or a webhook would. */
  async fetch() {
    const token = randomUUID();
    await this.patch('GitRepository', { metadata: { annotations: { [REQUESTED]: token } } });
    await eventually(async () => {
      const { metadata, status } = await this.get('GitRepository');
      return status.lastHandledReconcileAt === metadata.annotations[REQUESTED];
    });
  }

  /** Until `wake`, nothing is applied, and unless it is only the Kustomization that sleeps, nothing is deployed. */
  sleep(kinds = SLEEPERS) {
    return this.#label(kinds, 'true');
  }

  async wake() {
    await this.fetch();
    await this.#label(SLEEPERS, null);
  }

  async #label(kinds: string[], value: string | null) {
    const objects = { HelmRelease: await this.helmReleases(), Kustomization: [await this.get('Kustomization')] };
    for (const kind of kinds) {
      for (const { namespace, name } of objects[kind].map(({ metadata }) => metadata))
        await this.sandbox.patch(kind, `${namespace}/${name}`, { metadata: { labels: { [ASLEEP]: value } } });
    }
  }
}
