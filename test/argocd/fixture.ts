import { afterAll, beforeAll } from '@jest/globals';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { startSandbox } from '../../src/sandbox/index.js';
import { PLAIN_GIT, Repository } from '../flux/repository.js';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import { eventually } from '../support/eventually.js';
import { namespace, type Sandbox } from '../support/sandbox.js';
import { useStack } from '../support/tidegate.js';
import { RealArgo } from './real.js';
import { StandIn } from './stand-in.js';

export const FILE = 'apps/app.yaml';
export const AUTOMATED = { automated: { prune: true }, retry: { limit: 1, backoff: { duration: '1s' } } };
export const isReal = process.env.TIDEGATE_ARGOCD !== undefined;
export const stack = useStack({ worker: false });
const argo = isReal ? new RealArgo(process.env.TIDEGATE_ARGOCD) : new StandIn();
/** A second cluster, which Argo CD calls `edge`. The contexts are `hub` and `edge`. */
export let edge: Sandbox;
export const env = { ...PLAIN_GIT };

beforeAll(async () => {
  const { sandbox } = stack;
  [edge] = await Promise.all([startSandbox(), argo.installCrds(sandbox), sandbox.addNodes({ count: 1 })]);
  await sandbox.apply(namespace('argocd'));
  await eventually(() => sandbox.apply(project('default')).then(() => true));
  Object.assign(env, { KUBECONFIG: await kubeconfigOf({ hub: sandbox, edge }) });
  await Promise.all([stack.startWorker({ env }), argo.start(sandbox, { edge })]);
});
// Before the stack's own, which ends the sandbox.
afterAll(() => edge?.stop());
const down = stack.down.bind(stack);
stack.down = () => argo.stop().finally(down);

async function kubeconfigOf(sandboxes: Record<string, Sandbox>) {
  const config = { apiVersion: 'v1', kind: 'Config', 'current-context': 'hub', clusters: [], users: [], contexts: [] };
  for (const [name, { kubeconfig }] of Object.entries(sandboxes)) {
    const { clusters, users } = parse(await readFile(kubeconfig, 'utf8'));
    config.clusters.push({ ...clusters[0], name });
    config.users.push({ ...users[0], name });
    config.contexts.push({ name, context: { cluster: name, user: name } });
  }
  const path = join(stack.home, 'kubeconfig');
  await writeFile(path, stringify(config), { mode: 0o600 });
  return path;
}

export function argoObject(kind: string, name: string, spec) {
  return { apiVersion: 'argoproj.io/v1alpha1', kind, metadata: { name, namespace: 'argocd' }, spec };
}

export function project(name: string, syncWindows = []) {
  return argoObject('AppProject', name, {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    syncWindows,
  });
}

/** A chart, and a repository from which Argo CD deploys it. The Application `NAME-root` applies the folder `apps`. */
export class Managed extends Subject {
  readonly repository = new Repository(join(stack.home, this.name));
  readonly url = `file://${this.repository.url}`;

  chart(targetRevision = '1.0.0', more = {}) {
    return { repoURL: stack.sandbox.charts.url, chart: this.name, targetRevision, ...more };
  }

  application(spec, name = this.name) {
    const destination = { server: 'https://kubernetes.default.svc', namespace: this.name };
    return argoObject('Application', name, { project: this.name, destination, syncPolicy: AUTOMATED, ...spec });
  }

  /** Waits until these Applications are Synced and Healthy. `root` changes the parent's spec. */
  async deploy(files: Record<string, unknown>, { root = {}, names = [this.name] } = {}) {
    const texts = Object.entries(files).map(([path, it]) => [path, typeof it === 'string' ? it : stringify(it)]);
    await this.repository.create(Object.fromEntries(texts));
    const source = { repoURL: this.url, path: 'apps', targetRevision: 'main' };
    const parent = this.application({ source, ...root }, `${this.name}-root`);
    await stack.sandbox.apply(namespace(this.name), project(this.name), parent);
    for (const name of [parent.metadata.name, ...names]) {
      const { spec } = await this.until((it) => it.status?.sync?.status, name);
      if (!spec.syncPolicy?.automated) await this.sync(name);
      await this.untilSettled(name);
    }
    return this;
  }

  app(name = this.name) {
    return stack.sandbox.get('Application', `argocd/${name}`);
  }

  until(matches, name = this.name) {
    return eventually(async () => {
      const application = await this.app(name);
      if (application && matches(application)) return application;
      throw new Error(`Application ${name} did not come to ${matches}: ${JSON.stringify(application?.status)}`);
    });
  }

  untilSettled(name = this.name) {
    return this.until(
      ({ operation, status }) => !operation && status.sync?.status === 'Synced' && status.health?.status === 'Healthy',
      name,
    );
  }

  /** As a person does. */
  async sync(name = this.name) {
    const operation = { initiatedBy: { username: 'person' }, sync: {} };
    await stack.sandbox.patch('Application', `argocd/${name}`, { operation, status: { operationState: null } });
    await this.until((it) => !it.operation, name);
  }

  annotate(key: string, value: string | null, name = this.name) {
    const annotations = { [`argocd.argoproj.io/${key}`]: value };
    return stack.sandbox.patch('Application', `argocd/${name}`, { metadata: { annotations } });
  }

  /** As in `1.1.0 tidegate`: each whole sync that succeeded, and who started it. */
  async syncs(name = this.name) {
    const { history = [] } = (await this.app(name)).status;
    return history.map((it) => `${it.revision || it.revisions[0]} ${it.initiatedBy.username ?? 'automated'}`);
  }

  via(git = {}, argocd = {}, more = {}) {
    return {
      via: { git: { url: this.url, file: FILE, ...git }, argocd: { application: this.name, ...argocd }, ...more },
    };
  }

  /** What Tidegate has committed. */
  async committed() {
    return (await this.repository.subjects()).flatMap((subject) => /^Upgrade .* to (.*)/.exec(subject)?.[1] ?? []);
  }

  async preview(steps, spec = {}) {
    const { stdout, stderr } = await stack.cli(['preview', await stack.planFile(this.name, { steps, ...spec })], env);
    return `${stdout}\n${stderr}`.replace(/\s+/g, ' ');
  }

  /** Why a plan of its own is stopped by the check before the run. */
  async refusal(plan: string, release = {}, spec = {}) {
    await stack.start(plan, { steps: [this.step(release)], ...spec });
    return (await stack.untilPhase(plan, 'Halted')).waitingFor[0].message;
  }
}

export function managed(name: string, versions = ['1.0.0', '1.1.0'], details = CONFIG_ONLY) {
  return new Managed(stack, name).publish(versions, details);
}
