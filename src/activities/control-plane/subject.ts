import { apiStatusOf } from '../../adapters/kubernetes/api-errors.js';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import type { ControlPlaneStep } from '../../plan/model.js';
import { controlPlaneObstacles, controlPlaneProof } from '../../rules/control-plane/proof.js';
import { hasReached } from '../../rules/nodes/version.js';
import type { Subject } from '../provider-steps/subject.js';
import { controlPlaneHazards } from './preflight.js';

/** Behind a load balancer, so many connections miss one of three API servers once in three thousand times. */
const CONNECTIONS = 20;

export function controlPlaneSubject(step: ControlPlaneStep): Subject {
  const { version } = step.controlPlane;
  return {
    async observe(cache, cluster, isThorough) {
      const answer = await askApiServers(cluster, version, isThorough ? CONNECTIONS : 1);
      return cache.evaluate((view) => controlPlaneProof(view, step, answer));
    },
    hazards: (facts, karpenter) => controlPlaneHazards(facts, step, karpenter),
    obstacles: (view) => controlPlaneObstacles(view, step),
  };
}

/** The first answer that falls short, or else the last. */
async function askApiServers(
  { transport }: Cluster,
  target: string,
  connections: number,
): Promise<{ version: string; ready: boolean }> {
  for (let asked = 1; ; asked++) {
    const { gitVersion: version } = await transport.json<{ gitVersion: string }>({
      action: "get the API server's version",
      path: '/version',
    });
    const request = { action: 'get /readyz', path: '/readyz', accept: '*/*', closesConnection: connections > 1 };
    const ready = await transport.text(request).then(() => true, isReadyDespite);
    if (asked === connections || !ready || !hasReached(version, target)) return { version, ready };
  }
}

/** A proxy or a role may keep /readyz from us, and then it says nothing. */
function isReadyDespite(error: unknown): boolean {
  const code = apiStatusOf(error)?.code;
  if (code === undefined) throw error;
  return code === 403 || code === 404;
}
