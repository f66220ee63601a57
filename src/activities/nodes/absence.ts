import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { NODES } from '../../adapters/kubernetes/resources.js';
import { parseSelector } from '../../plan/selector.js';
import type { NodeUnit } from '../../protocol/steps/nodes.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import {
  type Absence,
  absenceAnnotation,
  absencesOn,
  holderFor,
  isBack,
  labelsOfDeleted,
  recordingAbsence,
} from '../../rules/nodes/absence.js';
import { CachedClusterView } from '../health/cluster-view.js';
import { nodeFacts } from '../health/informers.js';
import { patchNode } from './node-writer.js';

/** Puts the unit's deleted Node on record, where every plan counts it. On a cluster with no other Node there is no need. */
export async function recordAbsence(cluster: Cluster, { ref, step, node }: NodeUnit, halted?: true): Promise<void> {
  const nodes = await cluster.watching(undefined, (watchSession) =>
    new CachedClusterView(watchSession).evaluateFresh((view) => view.nodes()),
  );
  const pool = parseSelector(step.nodes.selector);
  const labels = labelsOfDeleted(node, nodes, pool);
  const absence: Absence = { name: node.name, uid: node.uid, labels, plan: ref.plan, step: step.name, halted };
  const holder = holderFor(absence, nodes, pool);
  const isRecorded = ({ annotations }: NodeFacts): boolean =>
    annotations[absenceAnnotation(node.name)] === JSON.stringify(absence);
  if (holder)
    await patchNode(cluster, holder, (it) => (isRecorded(it) ? undefined : recordingAbsence(node.name, absence)));
}

export async function clearAbsence(cluster: Cluster, name: string): Promise<void> {
  const nodes = (await cluster.list(NODES, { metadataOnly: true })).map((raw) => nodeFacts(raw));
  for (const holder of nodes.filter(({ annotations }) => absenceAnnotation(name) in annotations)) {
    await patchNode(cluster, holder, () => recordingAbsence(name));
  }
}

/** Removes the records of machines that came back after their units had ended. */
export async function sweepAbsences(cluster: Cluster, nodes: readonly NodeFacts[]): Promise<void> {
  const isOver = (absence: Absence): boolean =>
    isBack(
      absence,
      nodes.find(({ name }) => name === absence.name),
    );
  for (const { name } of nodes.flatMap(absencesOn).filter(isOver)) await clearAbsence(cluster, name);
}
