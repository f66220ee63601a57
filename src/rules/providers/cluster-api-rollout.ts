import type { MachineOwner, Reference } from '../../adapters/cluster-api/objects.js';
import { hasReached } from '../nodes/version.js';

/** The conditions of a finished rollout. v1beta1 sets MachinesSpecUpToDate only once there has been one. */
const AT_REST = {
  v1beta2: { MachinesUpToDate: ['True'], RollingOut: ['False'], Available: ['True'] },
  controlPlaneV1beta1: { MachinesSpecUpToDate: ['True', 'absent'] },
  poolV1beta1: { Available: ['True'] },
};

export function nameOf({ kind, metadata }: MachineOwner): string {
  return `${kind} ${metadata?.name}`;
}

export function specVersionOf({ spec }: MachineOwner): string {
  return spec?.version ?? spec?.template?.spec?.version ?? '';
}

export function infrastructureOf({ spec = {} }: MachineOwner): Reference | undefined {
  return (spec.template?.spec ?? spec.machineTemplate?.spec ?? spec.machineTemplate)?.infrastructureRef;
}

/** The patch of `spec` that sets the version, and with it the machine template, so that machines roll once. */
export function specFor(owner: MachineOwner, version: string, machineTemplate?: string): object {
  const reference = machineTemplate ? { infrastructureRef: { name: machineTemplate } } : undefined;
  if (!isControlPlane(owner)) return { template: { spec: { version, ...reference } } };
  return { version, ...(reference && { machineTemplate: isV1beta1(owner) ? reference : { spec: reference } }) };
}

/** Why machines are, or may be, being replaced. Ill health is not that: a lagging pool heals only by its upgrade. */
export function rolloutOf(owner: MachineOwner): string | undefined {
  const { metadata, status = {} } = owner;
  if (status.observedGeneration !== metadata?.generation) return 'its controller has not yet seen the last change';
  const { replicas = 0, upToDateReplicas, updatedReplicas } = status;
  const upToDate = upToDateReplicas ?? updatedReplicas ?? 0;
  if (upToDate < replicas) return `${upToDate} of ${replicas} machines are up to date`;
  const old = runningVersions(owner).find((version) => !hasReached(version, specVersionOf(owner)));
  return old && `a machine still runs ${old}`;
}

/** What is missing before all of its machines are available at the version in its spec. */
export function unfinishedOf(owner: MachineOwner): string | undefined {
  const { spec = {}, status = {} } = owner;
  const rollout = rolloutOf(owner);
  if (rollout) return rollout;
  if (isControlPlane(owner) && !status.version) return 'it reports no version yet';
  const { replicas = 0 } = status;
  const wanted = spec.replicas ?? replicas;
  const available = (isControlPlane(owner) && isV1beta1(owner) ? status.readyReplicas : status.availableReplicas) ?? 0;
  if (replicas !== wanted) return `it has ${replicas} machines, and wants ${wanted}`;
  return available === wanted ? unmetCondition(owner) : `${available} of ${wanted} machines are available`;
}

function unmetCondition(owner: MachineOwner): string | undefined {
  const older = isControlPlane(owner) ? AT_REST.controlPlaneV1beta1 : AT_REST.poolV1beta1;
  const generation = owner.metadata?.generation;
  for (const [type, wanted] of Object.entries(isV1beta1(owner) ? older : AT_REST.v1beta2)) {
    const { status = 'absent', observedGeneration = generation } =
      owner.status?.conditions?.find((each) => each.type === type) ?? {};
    if (observedGeneration !== generation) return `its condition ${type} is stale`;
    if (!wanted.includes(status)) return `its condition ${type} is ${status}`;
  }
  return undefined;
}

function runningVersions({ status = {} }: MachineOwner): string[] {
  return [status.version, ...(status.versions ?? []).map(({ version }) => version)].flatMap((each) => each || []);
}

function isControlPlane({ kind }: MachineOwner): boolean {
  return kind === 'KubeadmControlPlane';
}

function isV1beta1({ apiVersion }: MachineOwner): boolean {
  return apiVersion?.endsWith('/v1beta1') === true;
}
