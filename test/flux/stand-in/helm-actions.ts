// helm-controller's actions, by the real helm. Each resolves to whether it has changed Helm's records.
import { execa } from 'execa';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import type { Artifact, Reconciliation } from './reconciliation.js';

export class HelmActions {
  readonly version: string;
  readonly configDigest: string;
  readonly title: string;
  readonly #release: string;

  private constructor(
    readonly it: Reconciliation,
    readonly chart: Artifact['chart'],
    readonly values: object,
  ) {
    const { spec, metadata } = it;
    this.version = chart.digest ? `${chart.version.replace(/^v/, '')}+${chart.digest.slice(0, 12)}` : chart.version;
    this.configDigest = JSON.stringify(values);
    this.#release = spec.releaseName ?? [spec.targetNamespace ?? [], metadata.name].flat().join('-');
    this.title = `release ${metadata.namespace}/${this.#release} with chart ${chart.name}@${this.version}`;
  }

  /** Of `valuesFrom`, it knows a Secret's key with a `targetPath`. */
  static async prepare(it: Reconciliation, chart: Artifact['chart']) {
    const values = structuredClone(it.spec.values ?? {});
    for (const { name, valuesKey, targetPath } of it.spec.valuesFrom ?? []) {
      const { data } = await it.sandbox.get('Secret', `${it.metadata.namespace}/${name}`);
      const keys = targetPath.split('.');
      keys.slice(0, -1).reduce((parent, key) => (parent[key] ??= {}), values)[keys.at(-1)] = atob(data[valuesKey]);
    }
    return new HelmActions(it, chart, values);
  }

  install() {
    return this.#deploy('install', 'Install');
  }

  upgrade() {
    return this.#deploy('upgrade', 'Upgrade');
  }

  async test() {
    const { it } = this;
    const error = await this.#helm(['test', this.#release]);
    it.status.history[0].testHooks = { test: { phase: error ? 'Failed' : 'Succeeded' } };
    if (error) it.mark('TestSuccess', 'False', 'TestFailed', `Helm test failed for ${this.title}: ${error}`);
    else it.mark('TestSuccess', 'True', 'TestSucceeded', `Helm test succeeded for ${this.title}`);
    const action = it.status.lastAttemptedReleaseAction;
    if (error && !(it.spec[action]?.remediation?.ignoreTestFailures ?? it.spec.test.ignoreFailures))
      this.#count(action);
    return true;
  }

  async rollback() {
    const isGood = ({ status, testHooks }) => status !== 'failed' && testHooks?.test.phase !== 'Failed';
    const previous = this.it.status.history.slice(1).find(isGood);
    const error = await this.#helm(['rollback', this.#release, String(previous.version), ...this.#flags()]);
    await this.#record(previous);
    const what = `Helm rollback to previous release ${this.#release}.v${previous.version} with chart ${this.chart.name}@${previous.chartVersion}`;
    if (error) this.it.mark('Remediated', 'False', 'RollbackFailed', `${what} failed: ${error}`);
    else this.it.mark('Remediated', 'True', 'RollbackSucceeded', `${what} succeeded`);
    return true;
  }

  async uninstall() {
    const error = await this.#helm(['uninstall', this.#release, '--wait']);
    if (error) throw new Error(error);
    this.it.status.history[0].status = 'uninstalled';
    this.it.mark('Remediated', 'True', 'UninstallSucceeded', `Helm uninstall remediation for ${this.title} succeeded`);
    return true;
  }

  /** The conditions of the last attempt go here, and so are seen in the cluster until this one has ended. */
  async #deploy(action: string, reason: string) {
    const { it } = this;
    it.status.lastAttemptedReleaseAction = action;
    if (action === 'install') it.status.history = [];
    it.unmark('Remediated', 'TestSuccess');
    const flags = ['--install', ...this.#flags(), '--disable-openapi-validation', '--values', '-'];
    const error = await this.#helm(['upgrade', this.#release, await this.#chart(), ...flags], this.configDigest);
    const isStored = await this.#record({ chartVersion: this.version, configDigest: this.configDigest });
    if (error) it.mark('Released', 'False', `${reason}Failed`, `Helm ${action} failed for ${this.title}: ${error}`);
    else it.mark('Released', 'True', `${reason}Succeeded`, `Helm ${action} succeeded for ${this.title}`);
    if (error && isStored) this.#count(action);
    if (!error && it.spec.test?.enable) it.mark('TestSuccess', 'Unknown', 'AwaitingTests', 'awaiting tests');
    if (!error && it.spec.upgrade?.strategy?.name === 'RetryOnFailure') it.status.upgradeFailures = null;
    return isStored;
  }

  #flags() {
    const { timeout = '5m', maxHistory = 5 } = this.it.spec;
    return ['--wait', `--timeout=${timeout}`, `--history-max=${maxHistory}`];
  }

  #count(action: string) {
    this.it.status[`${action}Failures`] = (this.it.status[`${action}Failures`] ?? 0) + 1;
  }

  /** An OCIRepository's chart has the artifact's digest in its version. */
  async #chart() {
    if (!this.chart.digest) return this.chart.url;
    const cwd = await this.it.newFolder();
    await execa('tar', ['-xz'], { cwd, input: Buffer.from(await (await fetch(this.chart.url)).arrayBuffer()) });
    const file = join(cwd, this.chart.name, 'Chart.yaml');
    await writeFile(file, stringify({ ...parse(await readFile(file, 'utf8')), version: this.version }));
    return join(cwd, this.chart.name);
  }

  /** Adds Helm's newest revision to the history, if it is new. */
  async #record({ chartVersion, configDigest }) {
    const { sandbox, metadata, status } = this.it;
    const query = { namespace: metadata.namespace, labels: `owner=helm,name=${this.#release}` };
    const labels = (await sandbox.list('Secret', query)).map((secret) => secret.metadata.labels);
    const statuses = new Map(labels.map((one) => [Number(one.version), one.status]));
    const version = Math.max(0, ...statuses.keys());
    if (version === (status.history[0]?.version ?? 0)) return false;
    const history = [{ version, chartVersion, configDigest }, ...status.history];
    status.history = history.map((entry) => ({ ...entry, status: statuses.get(entry.version) ?? entry.status }));
    return true;
  }

  /** Resolves to its error. The helm command has one namespace, so objects go where the records do. */
  #helm(args: string[], input?: string) {
    return this.it.sandbox.helm([...args, '--namespace', this.it.metadata.namespace], input).then(
      () => undefined,
      ({ stderr }) => stderr.replace(/^[^]*?Error: (\w+ FAILED: )?/, ''),
    );
  }
}
