import { afterAll, beforeAll, expect } from '@jest/globals';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import { useStack } from '../support/tidegate.js';
import type { Controllers } from './controllers.js';
import { FILE, fluxObject } from './objects.js';
import { RealFlux } from './real.js';
import { PLAIN_GIT, type Remote, Repository } from './repository.js';
import { StandIn } from './stand-in.js';
import { Sync } from './sync.js';

export const MESSAGE = 'suspend.toolkit.fluxcd.io/message';
const folder = process.env.TIDEGATE_FLUX;
export const controllers: Controllers = folder ? new RealFlux(folder) : new StandIn();

// Before the stack's own, so that the controllers stop while the cluster is up.
afterAll(() => controllers.stop());
export const stack = useStack({ worker: false });

beforeAll(() =>
  Promise.all([
    stack.startWorker({ env: PLAIN_GIT }),
    controllers.start(stack.sandbox),
    stack.sandbox.addNodes({ count: 1 }),
  ]),
);

export interface Layout {
  /** Where the repository is. Default: on this machine. */
  remote?: Remote;
  /** Laid over the Kustomization's spec, whose `path` is `apps`. */
  kustomization?: object;
}

/** A release that Flux has deployed from Git. */
export class Managed extends Subject {
  repository: Repository;
  flux: Sync;
  spec = {};
  #versions: string[] = [];
  #ociUrl?: string;

  publish(versions: string | string[], details = {}) {
    this.#versions.push(...[versions].flat());
    return super.publish(versions, details);
  }

  /** Makes the versions that are published so far available to `ociRepository`. */
  async pushCharts() {
    this.#ociUrl = await controllers.ociUrl(this.name, this.#versions.splice(0));
    return this;
  }

  ociRepository(tag: string) {
    const layerSelector = { mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', operation: 'copy' };
    const spec = { url: this.#ociUrl, insecure: true, layerSelector, ref: { tag } };
    return fluxObject('OCIRepository', this.name, this.name, spec);
  }

  helmRepository(url = stack.sandbox.charts.url) {
    return fluxObject('HelmRepository', this.name, this.name, { url });
  }

  /** Of this chart and in this namespace. With a `chartRef` in `spec`, the version is the OCIRepository's. */
  helmRelease(version: string, spec = {}, name = this.name) {
    const chart = { spec: { chart: this.name, version, sourceRef: { kind: 'HelmRepository', name: this.name } } };
    return fluxObject('HelmRelease', this.name, name, spec.chartRef ? spec : { chart, ...spec });
  }

  /** As a person might keep it, with Windows' line ends. */
  manifests(version: string) {
    const source = this.spec.chartRef ? this.ociRepository(version) : this.helmRepository();
    return `# Was 1.0.0 at first.\n${yamlOf(source, this.helmRelease(version, this.spec))}`.replaceAll('\n', '\r\n');
  }

  /** One HelmRelease with this spec, in FILE. */
  async deploy(spec = {}, version = '1.0.0', layout: Layout = {}) {
    this.spec = spec;
    if (spec.chartRef) await this.pushCharts();
    return this.deployFiles({ [FILE]: this.manifests(version) }, layout);
  }

  /** A repository of any files. Resolves when the HelmReleases that are applied from it are Ready. */
  async deployFiles(files: Record<string, string>, { remote, kustomization }: Layout = {}) {
    await this.apply();
    this.repository = await new Repository(join(stack.home, this.name), remote).create(files);
    this.flux = await new Sync(stack.sandbox, this.name).start(controllers, this.repository, kustomization);
    return this;
  }

  via(git = {}) {
    const { url, remote } = this.repository;
    return {
      via: { git: { url, file: FILE, ...(remote && { credentials: { secret: `${this.name}/git` } }), ...git } },
    };
  }

  /** Why a plan of its own, with this release, is stopped by the check before the run. */
  async refusal(plan: string, release = {}) {
    await stack.start(plan, { steps: [this.step(release)] });
    const { waitingFor, steps } = await stack.untilPhase(plan, 'Halted');
    expect(steps[0].state).toBe('Pending');
    return waitingFor[0].message;
  }

  /** What Tidegate has committed. */
  async committed() {
    return (await this.repository.subjects()).flatMap((subject) => /^Upgrade .* to (.*)/.exec(subject)?.[1] ?? []);
  }

  setSuspended(kind: string, suspend: boolean, message = null) {
    const patch = { metadata: { annotations: { [MESSAGE]: message } }, spec: { suspend } };
    return stack.sandbox.patch(kind, `${this.name}/${this.name}`, patch);
  }
}

export function managed(name: string, versions = ['1.0.0', '1.1.0'], details = CONFIG_ONLY) {
  return new Managed(stack, name).publish(versions, details);
}

export function yamlOf(...objects: object[]) {
  return objects.map((object) => stringify(object)).join('---\n');
}
