import { ClusterObjects, type MachineOwner } from '../../adapters/cluster-api/objects.js';
import { apiStatusOf } from '../../adapters/kubernetes/api-errors.js';
import { NODES } from '../../adapters/kubernetes/resources.js';
import type { ClusterApiTarget } from '../../plan/providers.js';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import { countAndName } from '../../protocol/text.js';
import { DEFER, isHeldByUs } from '../../rules/providers/cluster-api-holds.js';
import { areOfOtherCluster, nodeOutside } from '../../rules/providers/cluster-api-identity.js';
import { infrastructureOf, nameOf } from '../../rules/providers/cluster-api-rollout.js';
import { decide, type Goal, isInTopology, type Observed, poolNamed } from '../../rules/providers/cluster-api.js';
import { cannotCompare } from './comparison.js';
import type { Provider, ProviderRequest, ProviderState } from './provider.js';

const MAX_CONFLICTS = 5;
/** How the Cluster's webhook refuses a version while the last upgrade is unfinished. */
const STILL_UPGRADING = /version cannot be changed.*/;

/** A Cluster API control plane or MachineDeployment, through its management cluster. */
export function clusterApiProvider(request: ProviderRequest<ClusterApiTarget>): Provider {
  return new ClusterApiProvider(request);
}

class ClusterApiProvider implements Provider {
  readonly title: string;
  private readonly goal: Goal;

  constructor(private readonly request: ProviderRequest<ClusterApiTarget>) {
    const { namespace, cluster, machineDeployment, machineTemplate } = request.target;
    this.title = `${machineDeployment ? `MachineDeployment ${machineDeployment} of ` : ''}Cluster ${namespace}/${cluster}`;
    this.goal = { version: request.version.replace(/^v?/i, 'v'), machineTemplate };
  }

  async check(): Promise<void> {
    const observed = await this.read();
    if (this.goal.machineTemplate && isInTopology(observed)) {
      throw new TidegateError(
        `${this.title} gets its machine template from a ClusterClass. Remove machineTemplate from the step.`,
      );
    }
    await this.checkMachines(observed);
  }

  async observe(): Promise<ProviderState> {
    const decision = decide(await this.read(), this.goal);
    return decision.state === 'idle' ? { state: 'idle' } : decision;
  }

  /** It needs no token: once the patch is in, the state is no longer idle. */
  async start(): ReturnType<Provider['start']> {
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      const observed = await this.read();
      const decision = decide(observed, this.goal);
      if (decision.state !== 'idle') return decision;
      await this.checkTemplate(observed.owner);
      try {
        await this.objects.patchSpec(decision.object, decision.spec);
        return { state: 'upgrading', message: `${this.title} was asked for ${this.goal.version}` };
      } catch (error) {
        const status = apiStatusOf(error);
        const [refusal] = STILL_UPGRADING.exec(status?.message ?? '') ?? [];
        if (refusal) return { state: 'busy', message: `${this.title}: ${refusal}` };
        if (status?.code !== 409) throw error;
      }
    }
    throw new TransientError(
      `${this.title} changed each time that it was to be patched. Find what keeps writing to it.`,
    );
  }

  async held(): Promise<string | undefined> {
    const { objects } = this;
    const { machineDeployments = [], machinePools = [] } = (await objects.cluster()).spec?.topology?.workers ?? {};
    const names = [...machineDeployments, ...machinePools].filter(isHeldByUs).map(({ name }) => name);
    if (names.length === 0) return undefined;
    return `${objects.title} holds back ${countAndName(names, 'pool')} until a nodePool step rolls each, or you remove its ${DEFER}`;
  }

  /** Made on use, so that the title can be had on a machine that lacks the context. */
  private get objects(): ClusterObjects {
    const { deps, cluster, target, signal } = this.request;
    return new ClusterObjects(target.context ? deps.clusters.get(target.context) : cluster, target, signal);
  }

  private async read(): Promise<Observed> {
    const { objects } = this;
    const { machineDeployment } = this.request.target;
    const cluster = await objects.cluster();
    const pools = machineDeployment || cluster.spec?.topology ? await objects.machineDeployments() : [];
    const owner = machineDeployment
      ? poolNamed(pools, machineDeployment, objects.title)
      : await objects.controlPlane(cluster);
    return { title: objects.title, cluster, owner, pools };
  }

  private async checkMachines({ title, owner }: Observed): Promise<void> {
    const { cluster, target, selector, signal } = this.request;
    const machines = (await this.objects.machines().catch(cannotCompare)) ?? [];
    if (machines.length === 0) return;
    const nodes = await cluster.list(NODES, { signal }).catch(cannotCompare);
    if (areOfOtherCluster(machines, nodes ?? [])) {
      throw new TidegateError(
        `${title} is not the plan's cluster: none of its Machines is a node of ${cluster.server}. Correct the step's clusterApi, or the plan's context.`,
      );
    }
    if (!target.machineDeployment) return;
    const selected = await cluster.list(NODES, { labelSelector: selector, signal }).catch(cannotCompare);
    const other = nodeOutside(owner.metadata?.name ?? '', machines, selected ?? []);
    if (!other) return;
    throw new TidegateError(
      `${this.title} does not hold the selected node ${other}. Correct the step's machineDeployment or selector.`,
    );
  }

  /** Not part of `check`, because an earlier step of the run may create the template. */
  private async checkTemplate(owner: MachineOwner): Promise<void> {
    const name = this.goal.machineTemplate;
    const reference = infrastructureOf(owner);
    if (!name || !reference || !(await this.objects.isMissing({ ...reference, name }))) return;
    throw new TidegateError(
      `There is no ${reference.kind} ${this.request.target.namespace}/${name} for ${nameOf(owner)}. Create it, or correct the step's machineTemplate.`,
    );
  }
}
