// What kustomize-controller does, without pruning or dependencies.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { holds } from '../objects.js';
import { type Reconciliation, REQUEUE_MS } from './reconciliation.js';

export async function reconcileKustomization(it: Reconciliation) {
  const { folder, revision } = it.read(it.spec.sourceRef) ?? {};
  if (!folder) return void it.mark('Ready', 'False', 'ArtifactFailed', 'Source artifact not found');
  it.status.lastAttemptedRevision = revision;
  it.mark('Reconciling', 'True', 'Progressing', `Building manifests for revision ${revision}`);
  it.mark('Ready', 'Unknown', 'Progressing', 'Reconciliation in progress');
  await it.patch();
  let objects;
  try {
    objects = (await build(it, join(folder, it.spec.path ?? '.'))).map((object) => placed(it, object));
    await it.sandbox.apply(objects);
  } catch ({ message }) {
    return fail(it, 'BuildFailed', message);
  }
  if (it.spec.wait) {
    const requeueMs = await checkHealth(it, objects);
    if (requeueMs) return requeueMs;
  }
  it.unmark('Reconciling');
  it.status.lastAppliedRevision = revision;
  return void it.mark('Ready', 'True', 'ReconciliationSucceeded', `Applied revision: ${revision}`);
}

/** A folder without a kustomization.yaml stands for all its manifests. */
async function build({ sandbox, spec }: Reconciliation, folder: string) {
  const files = (await readdir(folder, { recursive: true })).filter((file) => /\.ya?ml$/.test(file));
  const texts = existsSync(join(folder, 'kustomization.yaml'))
    ? [await sandbox.kubectl(['kustomize', '--load-restrictor=LoadRestrictionsNone', folder])]
    : await Promise.all(files.map((file) => readFile(join(folder, file), 'utf8')));
  const variables = spec.postBuild?.substitute;
  return texts
    .map((text) => (variables ? text.replace(/\$\{(\w+)\}/g, (_, name) => variables[name] ?? '') : text))
    .flatMap((text) => parseAllDocuments(text, { merge: true }).flatMap((document) => document.toJS() ?? []))
    .flatMap((object) => (object.kind === 'List' ? object.items : object));
}

function placed({ metadata: { name, namespace }, spec }: Reconciliation, object) {
  const own = { 'kustomize.toolkit.fluxcd.io/name': name, 'kustomize.toolkit.fluxcd.io/namespace': namespace };
  const metadata = { ...object.metadata, labels: { ...object.metadata.labels, ...own } };
  if (spec.targetNamespace && object.kind !== 'Namespace') metadata.namespace = spec.targetNamespace;
  return { ...object, metadata };
}

/** Of its HelmReleases. */
async function checkHealth(it: Reconciliation, objects) {
  for (const { metadata } of objects.filter(({ kind }) => kind === 'HelmRelease')) {
    const key = `${metadata.namespace}/${metadata.name}`;
    const live = await it.sandbox.get('HelmRelease', key);
    const isObserved = live.status?.observedGeneration === live.metadata.generation;
    if (isObserved && holds(live, 'Ready')) continue;
    if (isObserved && holds(live, 'Stalled')) {
      const message = `health check failed: failed early due to stalled resources: [HelmRelease/${key} status: 'Failed']`;
      it.mark('Healthy', 'False', 'HealthCheckFailed', message);
      return fail(it, 'HealthCheckFailed', message);
    }
    it.mark('Healthy', 'Unknown', 'Progressing', 'Running health checks');
    return REQUEUE_MS;
  }
  return void it.mark('Healthy', 'True', 'Succeeded', 'Health check passed');
}

function fail(it: Reconciliation, reason: string, message: string) {
  it.mark('Reconciling', 'True', 'ProgressingWithRetry', it.condition('Reconciling').message);
  it.mark('Ready', 'False', reason, message);
  return 3_600_000;
}
