import { LRUCache } from 'lru-cache';
import { awsRefusalOf } from '../../adapters/aws/cli.js';
import { Eks, type EksUpdate } from '../../adapters/aws/eks.js';
import { NODES } from '../../adapters/kubernetes/resources.js';
import { beforeWrite } from '../../adapters/kubernetes/write-guard.js';
import type { EksTarget } from '../../plan/providers.js';
import { TidegateError } from '../../protocol/errors.js';
import {
  changeFor,
  type EksGoal,
  fromBothEnds,
  hasEnded,
  isAtGoal,
  NODE_GROUP_LABEL,
  proofOfOtherCluster,
  stateBeside,
  stateOfUpdate,
  templateRefusal,
} from '../../rules/providers/eks.js';
import { cannotCompare } from './comparison.js';
import type { Provider, ProviderRequest, ProviderState } from './provider.js';

const MAX_UPDATES_READ = 4;
const PASSING_STATUSES = ['UPDATING', 'CREATING', 'PENDING'];
const HOPELESS_STATUSES = ['DELETING', 'FAILED', 'CREATE_FAILED', 'DELETE_FAILED'];

/** The updates that have ended, by cluster and id. EKS lists only ids, and reading each costs a process. */
const ended = new LRUCache<string, true>({ max: 10_000 });

/** An EKS control plane or managed node group, through the `aws` CLI. */
export function eksProvider(request: ProviderRequest<EksTarget>): Provider {
  return new EksProvider(request);
}

class EksProvider implements Provider {
  readonly title: string;
  private readonly eks: Eks;
  private readonly goal: EksGoal;

  constructor(private readonly request: ProviderRequest<EksTarget>) {
    const { target, version, deps, signal } = request;
    this.eks = new Eks(target, deps.env, signal);
    this.title = this.eks.title;
    this.goal = { version: version.replace(/^v/i, ''), launchTemplateVersion: target.launchTemplateVersion };
  }

  async check(): Promise<void> {
    await this.checkCluster();
    if (this.request.target.nodeGroup) await this.checkNodeGroup();
  }

  async observe(operation?: string): Promise<ProviderState> {
    if (operation) return stateOfUpdate(await this.eks.describeUpdate(operation), this.title);
    const resource = await this.eks.describe();
    const { status = 'ACTIVE' } = resource;
    if (HOPELESS_STATUSES.includes(status)) {
      throw new TidegateError(`${this.title} is ${status}, so it cannot be upgraded. Repair it, or skip the step.`);
    }
    // The status turns UPDATING late. Until then `start` is answered with the same update, or as busy.
    if (!PASSING_STATUSES.includes(status)) return { state: isAtGoal(resource, this.goal) ? 'done' : 'idle' };
    const update = status === 'UPDATING' ? await this.updateInProgress() : undefined;
    return update
      ? stateBeside(update, this.goal, this.title)
      : { state: 'busy', message: `${this.title} is ${status}` };
  }

  async start(token: string): ReturnType<Provider['start']> {
    const resource = this.goal.launchTemplateVersion === undefined ? {} : await this.eks.describe();
    await beforeWrite();
    try {
      return stateOfUpdate(await this.eks.updateVersion(changeFor(resource, this.goal), token), this.title);
    } catch (error) {
      const { code = '', message } = awsRefusalOf(error) ?? {};
      if (code === 'ResourceInUseException') return { state: 'busy', message: `${this.title} is busy: ${message}` };
      // While its cluster is being updated, a node group's new version is refused as invalid.
      if (code.startsWith('Invalid') && (await this.isClusterUpdating())) {
        return { state: 'busy', message: `EKS cluster ${this.request.target.cluster} is UPDATING` };
      }
      throw error;
    }
  }

  private async checkCluster(): Promise<void> {
    const { cluster, target } = this.request;
    const described = await this.eks.describeCluster().catch((error: unknown) => {
      // A node group can be updated without the right to describe its cluster.
      if (target.nodeGroup && awsRefusalOf(error)?.code.startsWith('AccessDenied')) return {};
      throw error;
    });
    const root = await cluster
      .readConfigMap({ namespace: 'kube-system', name: 'kube-root-ca.crt' })
      .catch(cannotCompare);
    const proof = proofOfOtherCluster(described, cluster.server, root?.['ca.crt']);
    if (!proof) return;
    throw new TidegateError(
      `EKS cluster ${target.cluster} in ${target.region} is not the plan's cluster: ${proof}. Correct the step's eks, or the plan's context.`,
    );
  }

  private async checkNodeGroup(): Promise<void> {
    const { cluster, target, selector, signal } = this.request;
    const refusal = templateRefusal(await this.eks.describe(), this.goal);
    if (refusal) throw new TidegateError(`${this.title} ${refusal}`);
    const own = `${NODE_GROUP_LABEL}=${target.nodeGroup}`;
    const labelSelector = [selector, NODE_GROUP_LABEL, own.replace('=', '!=')].filter(Boolean).join(',');
    const others = await cluster.list(NODES, { labelSelector, metadataOnly: true, signal }).catch(cannotCompare);
    const other = others?.[0]?.metadata;
    if (!other) return;
    throw new TidegateError(
      `${this.title} does not hold the selected node ${other.name}, which is in node group ${other.labels?.[NODE_GROUP_LABEL]}. Correct the step's nodeGroup, or select ${own}.`,
    );
  }

  /** It reads only a few updates. In a long history a later call finds it, since what has ended is not read again. */
  private async updateInProgress(): Promise<EksUpdate | undefined> {
    const { region, cluster } = this.request.target;
    const keyOf = (id: string): string => `${region}/${cluster}/${id}`;
    const unread = (await this.eks.listUpdates()).filter((id) => !ended.has(keyOf(id)));
    for (const id of fromBothEnds(unread).slice(0, MAX_UPDATES_READ)) {
      const update = await this.eks.describeUpdate(id);
      if (!hasEnded(update)) return update;
      ended.set(keyOf(id), true);
    }
    return undefined;
  }

  private async isClusterUpdating(): Promise<boolean> {
    return (await this.eks.describeCluster().catch(cannotCompare))?.status === 'UPDATING';
  }
}
