import type { Obstacle } from '../../protocol/reasons.js';
import { type ClusterView, isFinished, type NodeFacts } from '../health/facts.js';
import { few } from '../../protocol/text.js';

/**
 * The volumes that are on a drained node for no pod that has stayed there. `attachments` are the PersistentVolumes of its
 * VolumeAttachments. A claim that cannot be read may explain any one volume.
 */
export function volumeObstacles(view: ClusterView, node: NodeFacts, attachments: readonly string[]): Obstacle[] {
  const { name, volumes = [] } = node;
  if (volumes.length + attachments.length === 0) return [];
  const staying = view.podsOn(name).filter((pod) => !isFinished(pod));
  const claims = new Set(staying.flatMap(({ namespace, claims = [] }) => claims.map((it) => `${namespace}/${it}`)));
  const kept = [...claims].map((key) => view.volume(...(key.split('/') as [string, string])));
  const inStatus = unexplained(
    volumes,
    kept.map((volume) => volume?.attachedAs),
  );
  const inAttachments = unexplained(
    attachments,
    kept.map((volume) => volume?.name),
  );
  const names = inAttachments.length >= inStatus.length ? inAttachments : inStatus;
  if (names.length === 0) return [];
  const [volume, is] = names.length === 1 ? ['Volume', 'is'] : ['Volumes', 'are'];
  const message = `${volume} ${few(names.toSorted(), ', ')} ${is} still attached to node ${name}`;
  return [{ kind: 'drain', key: `drain:volumes/${name}`, message }];
}

function unexplained(present: readonly string[], kept: (string | undefined)[]): string[] {
  const rest = present.filter((name) => !kept.includes(name));
  return rest.length > kept.filter((name) => name === undefined).length ? rest : [];
}
