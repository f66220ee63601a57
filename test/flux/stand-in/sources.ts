// What source-controller and source-watcher do.
import { execa } from 'execa';
import { createHash } from 'node:crypto';
import { cp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import semver from 'semver';
import { parse } from 'yaml';
import { fluxObject } from '../objects.js';
import { gitEnv } from '../repository.js';
import { type Artifact, keyOf, type Reconciliation, REQUEUE_MS } from './reconciliation.js';

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

export const SOURCE_RECONCILERS = {
  GitRepository: source('GitOperationFailed', clone),
  HelmRepository: source('Failed', fetchIndex),
  HelmChart: source('InvalidChartReference', findChart),
  OCIRepository: source('OCIArtifactPullFailed', findTag),
  ArtifactGenerator: source('SourceFetchFailed', generate),
};

/** A source that fails keeps its last files or index, but a chart is withdrawn. */
function source(failure: string, produce: (it: Reconciliation) => Promise<Artifact>) {
  return async (it: Reconciliation) => {
    try {
      const artifact = await produce(it);
      it.status.artifact = { revision: artifact.revision };
      it.mark('Ready', 'True', 'Succeeded', `stored artifact for revision '${artifact.revision}'`);
      it.flux.store(it.key, artifact);
      return undefined;
    } catch ({ message }) {
      it.mark('Ready', 'False', failure, message);
      if (['HelmChart', 'OCIRepository'].includes(it.object.kind))
        it.flux.store(it.key, { revision: message, error: message });
      return it.object.kind === 'HelmChart' ? undefined : REQUEUE_MS * 3;
    }
  };
}

async function clone(it: Reconciliation) {
  const { url, ref: { branch = 'master' } = {}, secretRef } = it.spec;
  const secret = secretRef && (await it.sandbox.get('Secret', `${it.metadata.namespace}/${secretRef.name}`));
  const env = gitEnv(secret && { username: atob(secret.data.username), token: atob(secret.data.password) });
  const folder = await it.newFolder();
  await execa('git', ['clone', '--quiet', '--branch', branch, url, folder], { env });
  const { stdout } = await execa('git', ['rev-parse', 'HEAD'], { cwd: folder, env });
  return { revision: `${branch}@sha1:${stdout}`, folder };
}

async function fetchIndex({ spec: { url } }: Reconciliation) {
  const text = await (await fetch(`${url}/index.yaml`)).text();
  return { revision: `sha256:${sha256(text)}`, index: { url, entries: parse(text).entries } };
}

async function findChart(it: Reconciliation) {
  const { chart: name, version: range = '*', sourceRef } = it.spec;
  const index = it.read(sourceRef)?.index;
  if (!index) throw new Error(`no artifact available for HelmRepository source '${sourceRef.name}'`);
  const entries = (index.entries[name] ?? []).toSorted((a, b) => semver.rcompare(a.version, b.version));
  const { version, urls } = entries.find((entry) => semver.satisfies(entry.version, range)) ?? {};
  if (version) return { revision: version, chart: { name, version, url: new URL(urls[0], `${index.url}/`).href } };
  throw new Error(
    `invalid chart reference: failed to get chart version for remote reference: no '${name}' chart with version matching '${range}' found`,
  );
}

async function findTag({ spec, sandbox }: Reconciliation) {
  const [name, version] = [basename(spec.url), spec.ref.tag];
  const url = sandbox.charts.archiveUrl(name, version);
  const response = await fetch(url);
  if (!response.ok) throw new Error('failed to determine artifact digest: MANIFEST_UNKNOWN: manifest unknown');
  const digest = sha256(await response.text());
  return { revision: `${version}@sha256:${digest}`, chart: { name, version, url, digest } };
}

/** Of the copy operations, it knows `@ALIAS/FOLDER/**` to `@artifact/FOLDER/`, and that of a whole chart. */
async function generate(it: Reconciliation) {
  const { namespace, name: generator } = it.metadata;
  const sources = Object.fromEntries(it.spec.sources.map((ref) => [`@${ref.alias}`, it.read(ref)]));
  if (!Object.values(sources).every(Boolean)) throw new Error('get sources failed: a source is not ready');
  const revision = `latest@sha256:${sha256(JSON.stringify(Object.values(sources).map((one) => one.revision)))}`;
  for (const { name, copy } of it.spec.artifacts) {
    const folder = await it.newFolder();
    const { chart } = sources[copy[0].from.split('/')[0]];
    for (const { from, to } of chart ? [] : copy) {
      const [alias, ...path] = from.replace(/\*\*$/, '').split('/');
      await cp(join(sources[alias].folder, ...path), to.replace('@artifact', folder), { recursive: true });
    }
    const sourceRef = { apiVersion: it.object.apiVersion, kind: 'ArtifactGenerator', namespace, name: generator };
    await it.sandbox.apply(fluxObject('ExternalArtifact', namespace, name, { sourceRef }));
    const status = { artifact: { revision }, conditions: [{ type: 'Ready', status: 'True' }] };
    await it.sandbox.patch('ExternalArtifact', `${namespace}/${name}`, { status }, 'status');
    it.flux.store(keyOf({ kind: 'ExternalArtifact', namespace, name }), { revision, folder, chart });
  }
  return { revision };
}
