import { setTimeout as sleep } from 'node:timers/promises';
import { type ManifestObject, objectsIn } from '../../adapters/helm/manifest.js';
import type { RevisionRecord } from '../../adapters/helm/revision.js';
import { Redactor } from '../../adapters/redaction.js';
import { formatDuration } from '../../protocol/duration.js';
import { TidegateError } from '../../protocol/errors.js';
import { idOf, nameOf } from '../../rules/manifest/changes.js';
import { isNamedIn } from '../../rules/manifest/hazards.js';
import { keepsItsPods, lossByRecreating } from '../../rules/manifest/recreation.js';
import type { LiveRelease } from './live-release.js';
import { DryRun } from './preflight/dry-run.js';

const POLL_MS = 200;

/** Deletes the live objects that these will replace, and waits until they are gone. */
export async function deleteForRecreation(release: LiveRelease, objects: readonly ManifestObject[]): Promise<void> {
  const { cluster, spec, title } = release;
  const deadline = Date.now() + spec.timeoutMs;
  for (const object of objects) {
    const { apiVersion, kind, metadata } = object;
    const live = await cluster.get({ apiVersion, kind }, metadata);
    const uid = live?.metadata?.uid;
    if (uid === undefined) continue;
    const propagationPolicy = keepsItsPods(live, object) ? 'Orphan' : 'Background';
    await cluster.delete({ apiVersion, kind }, { ...metadata, uid }, { propagationPolicy });
    while ((await cluster.get({ apiVersion, kind }, metadata))?.metadata?.uid === uid) {
      if (Date.now() > deadline) {
        throw new TidegateError(
          `${title}: ${kind} ${metadata.name}, which \`recreate\` names, is still being deleted after ` +
            `${formatDuration(spec.timeoutMs)}; see its finalizers, then retry`,
        );
      }
      await sleep(POLL_MS);
    }
  }
}

/** What `recreate` names, and a rollback cannot update. What holds data is never deleted on the way back. */
export async function recreatedByRollback(
  release: LiveRelease,
  { from, to }: { from: RevisionRecord; to: RevisionRecord },
  isServerSide: boolean,
): Promise<ManifestObject[]> {
  const { cluster, spec } = release;
  const { recreate, namespace } = spec;
  if (!recreate) return [];
  const dryRun = new DryRun(release, isServerSide, new Redactor());
  const stored = new Map(objectsIn(from.manifest).map((object) => [idOf(object, namespace), object]));
  const found = [];
  for (const written of objectsIn(to.manifest).filter((it) => isNamedIn(recreate, nameOf(it, namespace), namespace))) {
    const resource = await cluster.discover(written);
    const home = resource?.namespaced ? written.metadata.namespace || namespace : undefined;
    const object = { ...written, metadata: { ...written.metadata, namespace: home } };
    const live = resource && (await cluster.get(resource, object.metadata));
    const refusal = live && (await dryRun.update(object, live, stored.get(idOf(written, namespace))));
    if (refusal?.cause === 'immutable' && lossByRecreating(live, object) === undefined) found.push(object);
  }
  return found;
}
