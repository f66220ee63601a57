import type { ProviderState } from '../../activities/providers/provider.js';
import type { CapiCluster, MachineOwner, Topology } from '../../adapters/cluster-api/objects.js';
import type { KubeObject } from '../../adapters/kubernetes/resources.js';
import { TidegateError } from '../../protocol/errors.js';
import { countAndName, few } from '../../protocol/text.js';
import { compareToTarget, hasReached, isKubernetesVersion } from '../nodes/version.js';
import { foreignHold, isHeldByUs, withHolds, withoutHold } from './cluster-api-holds.js';
import { nameOf, rolloutOf, specFor, specVersionOf, unfinishedOf } from './cluster-api-rollout.js';

const PAUSED = 'cluster.x-k8s.io/paused';
const NAME_IN_TOPOLOGY = 'topology.cluster.x-k8s.io/deployment-name';

export interface Observed {
  /** As in `Cluster default/prod`. */
  title: string;
  cluster: CapiCluster;
  /** The KubeadmControlPlane, or the MachineDeployment, that the step upgrades. */
  owner: MachineOwner;
  /** All MachineDeployments of the Cluster. */
  pools: MachineOwner[];
}

export interface Goal {
  /** Exact, with its `v`. */
  version: string;
  machineTemplate?: string;
}

/** A state; `idle` comes with the one patch that starts the upgrade. */
export type Decision = Exclude<ProviderState, { state: 'idle' }> | { state: 'idle'; object: KubeObject; spec: object };

/** The MachineDeployment of that name in the topology, or else one of that name which the topology does not manage. */
export function poolNamed(pools: readonly MachineOwner[], name: string, title: string): MachineOwner {
  const found =
    pools.find((pool) => nameInTopology(pool) === name) ??
    pools.find((pool) => !nameInTopology(pool) && pool.metadata?.name === name);
  if (found) return found;
  const names = pools.map((pool) => nameInTopology(pool) ?? pool.metadata?.name ?? '').sort();
  const remedy = names.length > 0 ? `Name one of its own: ${few(names, ', ')}.` : 'Check the step.';
  throw new TidegateError(`${title} has no MachineDeployment ${name}. ${remedy}`);
}

/** Whether the topology controller would undo a patch of the object itself. */
export function isInTopology({ cluster, owner }: Observed): boolean {
  return cluster.spec?.topology !== undefined && (owner.kind !== 'MachineDeployment' || !!nameInTopology(owner));
}

export function decide(observed: Observed, goal: Goal): Decision {
  const { title, cluster, owner } = observed;
  if (isPaused(cluster)) return busy(`${title} is paused`);
  if (isPaused(owner)) return busy(`${nameOf(owner)} is paused`);
  if (!isKubernetesVersion(specVersionOf(owner))) {
    throw new TidegateError(`${nameOf(owner)} of ${title} states no Kubernetes version. Set the one that it runs.`);
  }
  if (!isInTopology(observed)) {
    return (
      progressOf(owner, goal) ?? {
        state: 'idle',
        object: owner,
        spec: specFor(owner, goal.version, goal.machineTemplate),
      }
    );
  }
  const name = nameInTopology(owner);
  const decision = name ? decidePool(observed, name, goal) : decideControlPlane(observed, goal);
  const { observedGeneration = cluster.metadata?.generation } = cluster.status ?? {};
  const isStale = decision.state === 'done' && observedGeneration !== cluster.metadata?.generation;
  return isStale ? busy(`${title}: its controller has not yet seen the last change`) : decision;
}

function decideControlPlane(observed: Observed, goal: Goal): Decision {
  const { title, cluster, owner, pools } = observed;
  const { version, workers } = topologyOf(cluster);
  const order = compareToTarget(version, goal.version);
  if (!hasReached(specVersionOf(owner), version)) {
    return order === 0 ? awaitingTopology(observed) : busy(`${title} is being upgraded to ${version}`);
  }
  const progress = progressOf(owner, goal);
  if (progress) return progress;
  const lagging = (workers?.machineDeployments ?? [])
    .filter(isHeldByUs)
    .map(({ name }) => name)
    .filter((name) => pools.some((pool) => nameInTopology(pool) === name && !hasReached(specVersionOf(pool), version)));
  if (lagging.length > 0) {
    return busy(
      `${title} takes no new version with ${countAndName(lagging, 'pool')} held below ${version}: add a nodePool step for each, or release it`,
    );
  }
  const topology = { version: goal.version, workers: workers && withHolds(workers) };
  return { state: 'idle', object: cluster, spec: { topology } };
}

function decidePool(observed: Observed, name: string, goal: Goal): Decision {
  const { title, cluster, owner } = observed;
  const { version, workers } = topologyOf(cluster);
  const entries = workers?.machineDeployments ?? [];
  const isAsked = hasReached(specVersionOf(owner), goal.version);
  const isStepsVersion = compareToTarget(version, goal.version) === 0;
  if (!isAsked && !isStepsVersion) throw otherVersion(`Pool ${name} of ${title}`, version, goal);
  const hold = isAsked ? undefined : foreignHold(entries, name);
  if (hold) return busy(`pool ${name} of ${title} is held by the annotation ${hold}, which is not Tidegate's`);
  const progress = progressOf(owner, goal);
  // Our hold is lifted from a pool that needs no upgrade too, or it would hold the next one.
  if (isStepsVersion && entries.some((entry) => entry.name === name && isHeldByUs(entry))) {
    const topology = { workers: { machineDeployments: withoutHold(entries, name) } };
    return progress?.state === 'busy' ? progress : { state: 'idle', object: cluster, spec: { topology } };
  }
  return isAsked && progress ? progress : awaitingTopology(observed);
}

function otherVersion(pool: string, topologyVersion: string, { version }: Goal): TidegateError {
  const remedy = hasReached(topologyVersion, version)
    ? `Set the step's version to ${topologyVersion}.`
    : `First add a controlPlane step for ${version}.`;
  return new TidegateError(`${pool} cannot go to ${version}: the topology's version is ${topologyVersion}. ${remedy}`);
}

/** Undefined when its spec is below the goal, and nothing is under way. So no version is ever lowered. */
function progressOf(owner: MachineOwner, goal: Goal): Decision | undefined {
  const version = specVersionOf(owner);
  const order = compareToTarget(version, goal.version);
  const missing = order < 0 ? rolloutOf(owner) : unfinishedOf(owner);
  if (!missing) return order < 0 ? undefined : { state: 'done' };
  if (order === 0) return { state: 'upgrading', message: `${nameOf(owner)}: ${missing}` };
  return busy(`${nameOf(owner)} is rolling out at ${version}: ${missing}`);
}

/** Only the condition's reason is quoted, since its message may hold a duration. */
function awaitingTopology({ title, cluster, owner }: Observed): Decision {
  const condition = cluster.status?.conditions?.find(({ type }) => type === 'TopologyReconciled');
  const why = condition?.status === 'False' && condition.reason ? ` (${condition.reason})` : '';
  return { state: 'upgrading', message: `${title} has not yet passed its version to ${nameOf(owner)}${why}` };
}

function topologyOf({ spec }: CapiCluster): Topology {
  return spec?.topology ?? { version: '' };
}

function isPaused({ metadata, spec }: CapiCluster | MachineOwner): boolean {
  return spec?.paused === true || metadata?.annotations?.[PAUSED] !== undefined;
}

function nameInTopology({ metadata }: MachineOwner): string | undefined {
  return metadata?.labels?.[NAME_IN_TOPOLOGY];
}

function busy(message: string): Decision {
  return { state: 'busy', message };
}
