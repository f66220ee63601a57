import { randomUUID } from 'node:crypto';
import { eventually } from '../support/eventually.js';
import type { Sandbox } from '../support/sandbox.js';
import type { Controllers } from './controllers.js';
import { ASLEEP, fluxObject, holds, REQUESTED } from './objects.js';
import type { Repository } from './repository.js';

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

  /** Until `wake`, nothing is applied or deployed, and no object shows a suspension. */
  async sleep() {
    await this.untilReady();
    await this.#label('true');
  }

  async wake() {
    await this.fetch();
    await this.#label(null);
  }

  async #label(value: string | null) {
    for (const { metadata } of await this.helmReleases()) {
      const key = `${metadata.namespace}/${metadata.name}`;
      await this.sandbox.patch('HelmRelease', key, { metadata: { labels: { [ASLEEP]: value } } });
    }
    await this.patch('Kustomization', { metadata: { labels: { [ASLEEP]: value } } });
  }
}
