import type { Accepted } from '../../plan/model.js';
import { pinsTo } from '../drain/placement.js';
import { type Hazard, unlessAccepted } from '../hazard.js';
import type { ClusterView, NodeFacts } from '../health/facts.js';

/** `claim` is `NAMESPACE/NAME`. */
export function lossOfVolume(claim: string, node: string, accept: Accepted | undefined): Hazard {
  const fact = `The volume of claim ${claim} is local to node ${node}, so its data is lost when that machine is replaced`;
  return unlessAccepted(accept, `PersistentVolumeClaim/${claim}`, {
    kind: 'data-loss',
    fact,
    remedy: 'Move the data first',
  });
}

/** The same for the claims of a node's pods, which may have come since the step began. */
export function lossesOn(view: ClusterView, node: NodeFacts, accept: Accepted | undefined): Hazard[] {
  const local = view
    .podsOn(node.name)
    .flatMap(({ namespace, claims = [] }) =>
      claims
        .filter((claim) => pinsTo(view.volume(namespace, claim)?.nodeAffinity ?? [], node))
        .map((claim) => `${namespace}/${claim}`),
    );
  return [...new Set(local)].map((claim) => lossOfVolume(claim, node.name, accept));
}
