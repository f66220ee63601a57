import type { NodePoolStep } from '../../plan/model.js';
import { nodesOfPool, poolObstacles, poolProof, poolRefusals } from '../../rules/node-pool/proof.js';
import { hasReached } from '../../rules/nodes/version.js';
import { localVolumeHazards } from '../nodes/local-volumes.js';
import type { Subject } from '../provider-steps/subject.js';

export function nodePoolSubject(step: NodePoolStep): Subject {
  const { version, provider, accept } = step.nodePool;
  return {
    observe: (cache, _cluster, isThorough) =>
      cache.evaluateFresh((view) => poolProof(view.nodes(), step), isThorough ? 0 : Infinity),
    async hazards({ api, nodes, apiServer }) {
      const pending = nodesOfPool(nodes, step).filter((node) => !hasReached(node.kubeletVersion, version));
      const volumes = await localVolumeHazards(api, pending, accept);
      // A command may upgrade the machines in place, so for it a local volume is only a warning.
      const mayKeepDisks = provider.kind === 'command' || provider.kind === 'job';
      return [
        ...poolRefusals(nodes, step, apiServer),
        ...volumes.map((it) => ({ ...it, blocks: it.blocks && !mayKeepDisks })),
      ];
    },
    obstacles: (view) => poolObstacles(view, step),
  };
}
