import { afterAll, beforeAll, expect } from '@jest/globals';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import { useStack } from '../support/tidegate.js';
import { PLAIN_GIT, Repository } from './repository.js';
import { FILE, fluxObject, installCrds, StandIn } from './stand-in.js';

export const MESSAGE = 'suspend.toolkit.fluxcd.io/message';
export const stack = useStack({ worker: false });
const standIns: StandIn[] = [];

beforeAll(() =>
  Promise.all([
    stack.startWorker({ env: PLAIN_GIT }),
    installCrds(stack.sandbox),
    stack.sandbox.addNodes({ count: 1 }),
  ]),
);
afterAll(() => Promise.all(standIns.map((standIn) => standIn.stop())));

/** A release that Flux has deployed from Git. */
export class Managed extends Subject {
  repository: Repository;
  flux: StandIn;
  spec = {};

  /** As a person might keep it, with Windows' line ends. */
  manifests(version: string) {
    const { name } = this;
    const chart = { spec: { chart: name, version, sourceRef: { kind: 'HelmRepository', name } } };
    const [source, release] = this.spec.chartRef
      ? [fluxObject('OCIRepository', name, name, { url: `oci://127.0.0.1/${name}`, ref: { tag: version } }), this.spec]
      : [fluxObject('HelmRepository', name, name, { url: stack.sandbox.charts.url }), { chart, ...this.spec }];
    const documents = [source, fluxObject('HelmRelease', name, name, release)].map((it) => stringify(it));
    return `# Was 1.0.0 at first.\n${documents.join('---\n')}`.replaceAll('\n', '\r\n');
  }

  async deploy(spec = {}, version = '1.0.0') {
    this.spec = spec;
    await this.apply();
    this.repository = await new Repository(join(stack.home, this.name)).create({ [FILE]: this.manifests(version) });
    this.flux = new StandIn(stack.sandbox, this.name, this.repository);
    await this.flux.start();
    standIns.push(this.flux);
    return this;
  }

  via(git = {}) {
    return { via: { git: { url: this.repository.url, file: FILE, ...git } } };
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
