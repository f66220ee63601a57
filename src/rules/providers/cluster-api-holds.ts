import type { TopologyPool, Workers } from '../../adapters/cluster-api/objects.js';

export const DEFER = 'topology.cluster.x-k8s.io/defer-upgrade';
const HOLD_SEQUENCE = 'topology.cluster.x-k8s.io/hold-upgrade-sequence';
/** The value marks a hold as ours. Cluster API ignores it, and would copy a second annotation to every Machine. */
const OURS = 'tidegate';

export function isHeldByUs(pool: TopologyPool): boolean {
  return pool.metadata?.annotations?.[DEFER] === OURS;
}

/** Someone else's annotation that holds a pool. A sequence hold also holds the entries that follow it. */
export function foreignHold(pools: readonly TopologyPool[], name: string): string | undefined {
  for (const pool of pools) {
    const annotations = pool.metadata?.annotations ?? {};
    if (HOLD_SEQUENCE in annotations) return `${HOLD_SEQUENCE} on ${pool.name}`;
    if (pool.name === name) return DEFER in annotations && !isHeldByUs(pool) ? `${DEFER} on ${name}` : undefined;
  }
  return undefined;
}

/** Every pool held. A hold that is already there stays its owner's. */
export function withHolds({ machineDeployments, machinePools }: Workers): Workers {
  const hold = (pool: TopologyPool): TopologyPool => ({
    ...pool,
    metadata: { ...pool.metadata, annotations: { [DEFER]: OURS, ...pool.metadata?.annotations } },
  });
  return { machineDeployments: machineDeployments?.map(hold), machinePools: machinePools?.map(hold) };
}

/** Our hold lifted from one pool. What is left empty is dropped, because v1beta2 refuses an empty `metadata`. */
export function withoutHold(pools: readonly TopologyPool[], name: string): TopologyPool[] {
  return pools.map((pool) => {
    if (pool.name !== name || !isHeldByUs(pool)) return pool;
    const { metadata: { annotations = {}, ...others } = {}, ...entry } = pool;
    const kept = Object.entries(annotations).filter(([key]) => key !== DEFER);
    const metadata = { ...others, ...(kept.length > 0 && { annotations: Object.fromEntries(kept) }) };
    return Object.keys(metadata).length > 0 ? { ...entry, metadata } : entry;
  });
}
