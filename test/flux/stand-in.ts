// A stand-in for Flux's controllers, as far as a hop can see them. It has no interval: it acts only when it is asked
// to reconcile, or when a HelmRelease's spec changes. The API server, git and helm behind it are real.
import { parseAllDocuments } from 'yaml';
import type { Sandbox } from '../support/sandbox.js';
import { eventually } from '../support/eventually.js';
import type { Repository } from './repository.js';

export const API_VERSIONS = {
  HelmRelease: 'helm.toolkit.fluxcd.io/v2',
  Kustomization: 'kustomize.toolkit.fluxcd.io/v1',
  GitRepository: 'source.toolkit.fluxcd.io/v1',
  HelmRepository: 'source.toolkit.fluxcd.io/v1',
  OCIRepository: 'source.toolkit.fluxcd.io/v1',
};
export const FILE = 'apps/release.yaml';
const REQUESTED = 'reconcile.fluxcd.io/requestedAt';
const RESET = 'reconcile.fluxcd.io/resetAt';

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

export function fluxObject(kind: string, namespace: string, name: string, spec = {}) {
  return { apiVersion: API_VERSIONS[kind], kind, metadata: { name, namespace }, spec };
}

/** Applies FILE of one repository to the namespace `name`, and deploys the HelmRelease `name` in it. */
export class StandIn {
  /** While it is set, nothing is fetched or deployed. */
  isAsleep = false;
  /** Versions whose upgrade fails, with what is then reported. */
  failures: Record<string, 'Stalled' | 'Remediated'> = {};
  /** Every version that it has tried to deploy. */
  attempts: string[] = [];
  #handled = new Map<string, string>();
  #history = [];
  #failed?: string;
  #work: Promise<unknown> = Promise.resolve();
  #error?: unknown;
  #stops: (() => void)[] = [];

  constructor(
    readonly sandbox: Sandbox,
    readonly name: string,
    readonly repository: Repository,
  ) {}

  async start() {
    const { name, sandbox } = this;
    await sandbox.apply(
      fluxObject('GitRepository', name, name, { url: this.repository.url, ref: { branch: 'main' } }),
      fluxObject('Kustomization', name, name, { sourceRef: { kind: 'GitRepository', name } }),
    );
    await this.#applyGit();
    await this.#release();
    for (const kind of ['Kustomization', 'HelmRelease']) {
      this.#stops.push(await sandbox.watch(kind, { namespace: name }, () => void this.wake(this.isAsleep)));
    }
  }

  /** Throws what went wrong in the background. */
  async stop() {
    for (const stop of this.#stops) stop();
    await this.#work;
    if (this.#error) throw this.#error;
  }

  wake(staysAsleep = false) {
    this.isAsleep = staysAsleep;
    this.#work = this.#work.then(() => this.#reconcile()).catch((error) => (this.#error ??= error));
    return this.#work;
  }

  get(kind: string) {
    return this.sandbox.get(kind, `${this.name}/${this.name}`);
  }

  setStatus(status) {
    return this.sandbox.patch('HelmRelease', `${this.name}/${this.name}`, { status }, 'status');
  }

  async #reconcile() {
    if (this.isAsleep) return;
    const [source, kustomization] = [await this.get('GitRepository'), await this.get('Kustomization')];
    const isAsked = [source, kustomization].every(({ metadata }) => metadata.annotations?.[REQUESTED]);
    if (isAsked && !kustomization.spec.suspend && this.#isNew('git', kustomization.metadata.annotations[REQUESTED])) {
      await this.#applyGit();
    }
    await this.#release();
  }

  #isNew(what: string, token?: string) {
    const isNew = token !== this.#handled.get(what);
    this.#handled.set(what, token);
    return isNew;
  }

  async #applyGit() {
    const labels = {
      'kustomize.toolkit.fluxcd.io/name': this.name,
      'kustomize.toolkit.fluxcd.io/namespace': this.name,
    };
    for (const document of parseAllDocuments(await this.repository.read(FILE))) {
      const object = document.toJS();
      await this.sandbox.apply({ ...object, metadata: { ...object.metadata, namespace: this.name, labels } });
    }
  }

  async #release() {
    const { metadata, spec, status } = await this.get('HelmRelease');
    if (spec.suspend) return;
    const version = spec.chartRef ? (await this.get('OCIRepository')).spec.ref.tag : spec.chart.spec.version;
    const observedGeneration = metadata.generation;
    if (this.#isNew('reset', metadata.annotations?.[RESET])) this.#failed = undefined;
    if (version === this.#failed || version === this.#history[0]?.chartVersion.replace(/\+.*/, '')) {
      if (status.observedGeneration !== observedGeneration) await this.setStatus({ observedGeneration });
      return;
    }
    this.attempts.push(version);
    await this.setStatus({ conditions: [condition('Reconciling', 'True', 'Progressing', 'Running upgrade')] });
    const chartVersion = spec.chartRef ? `${version}+0123456789ab` : version;
    const conditions = this.failures[version] ? this.#fail(version) : await this.#upgrade(spec, version, chartVersion);
    await this.setStatus({
      observedGeneration,
      conditions,
      history: this.#history,
      lastAttemptedRevision: chartVersion,
    });
  }

  /** As with Flux, a release that is stored apart is called TARGET-NAME. */
  async #upgrade(spec, version: string, chartVersion: string) {
    const { name, sandbox } = this;
    const release = spec.targetNamespace ? `${spec.targetNamespace}-${name}` : name;
    const flags = ['--install', '--namespace', name, '--disable-openapi-validation', '--values', '-'];
    const chart = sandbox.charts.archiveUrl(name, version);
    await sandbox.helm(['upgrade', release, chart, ...flags], JSON.stringify(spec.values ?? {}));
    const earlier = this.#history.map((entry) => ({ ...entry, status: 'superseded' }));
    this.#history = [{ version: earlier.length + 1, status: 'deployed', chartVersion }, ...earlier];
    const types = ['Ready', 'Released', ...(spec.test?.enable ? ['TestSuccess'] : [])];
    return types.map((type) => condition(type, 'True', 'UpgradeSucceeded', 'done'));
  }

  #fail(version: string) {
    this.#failed = version;
    const cause = `Helm upgrade to ${version} failed: login with s3cr3t-from-a-secret refused`;
    return [
      this.failures[version] === 'Stalled'
        ? condition('Stalled', 'True', 'RetriesExceeded', 'Failed to upgrade after 1 attempt(s)')
        : condition('Remediated', 'True', 'RollbackSucceeded', 'Helm rollback to previous release succeeded'),
      condition('Ready', 'False', 'UpgradeFailed', cause),
      condition('Released', 'False', 'UpgradeFailed', cause),
    ];
  }
}

function condition(type: string, status: string, reason: string, message: string) {
  return { type, status, reason, message, lastTransitionTime: new Date().toISOString() };
}
