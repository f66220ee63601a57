import { createHash } from 'node:crypto';
import type { EksTarget } from '../../plan/providers.js';
import { TidegateError } from '../../protocol/errors.js';
import { oneLine } from '../redaction.js';
import { aws } from './cli.js';

/** What a cluster and a node group share. */
export interface EksResource {
  status?: string;
  version?: string;
  amiType?: string;
  launchTemplate?: { id?: string; name?: string; version?: string };
}

export interface EksCluster extends EksResource {
  endpoint?: string;
  certificateAuthority?: { data?: string };
}

export interface EksUpdate {
  id?: string;
  status?: string;
  type?: string;
  params?: { type?: string; value?: string }[];
  errors?: { errorCode?: string; errorMessage?: string; resourceIds?: string[] }[];
}

/** What an update asks for. */
export interface EksChange {
  version?: string;
  launchTemplate?: EksResource['launchTemplate'];
}

const REMEDIES = { ResourceNotFoundException: "Check the step's names and region, and the worker's AWS account." };

/** The EKS API, for one cluster or one of its node groups. Each method is one process of the CLI. */
export class Eks {
  readonly title: string;

  constructor(
    private readonly target: EksTarget,
    private readonly env: NodeJS.ProcessEnv,
    private readonly signal?: AbortSignal,
  ) {
    const { cluster, nodeGroup } = target;
    this.title = nodeGroup ? `EKS node group ${cluster}/${nodeGroup}` : `EKS cluster ${cluster}`;
  }

  async describeCluster(): Promise<EksCluster> {
    const { cluster } = this.target;
    const args = ['describe-cluster', '--name', cluster];
    return (await this.call<{ cluster?: EksCluster }>(`describe EKS cluster ${cluster}`, args)).cluster ?? {};
  }

  /** The node group if the target has one, else the cluster. */
  async describe(): Promise<EksResource> {
    if (!this.target.nodeGroup) return this.describeCluster();
    const args = ['describe-nodegroup', ...this.names('--cluster-name')];
    return (await this.call<{ nodegroup?: EksResource }>(`describe ${this.title}`, args)).nodegroup ?? {};
  }

  async listUpdates(): Promise<string[]> {
    const args = ['list-updates', ...this.names('--name')];
    return (await this.call<{ updateIds?: string[] }>(`list the updates of ${this.title}`, args)).updateIds ?? [];
  }

  async describeUpdate(id: string): Promise<EksUpdate> {
    const args = ['describe-update', ...this.names('--name'), '--update-id', plain(id)];
    const { update } = await this.call<{ update?: EksUpdate }>(`describe update ${id} of ${this.title}`, args);
    return { id, ...update };
  }

  async updateVersion({ version, launchTemplate }: EksChange, token: string): Promise<EksUpdate> {
    const args = [
      ...(this.target.nodeGroup
        ? ['update-nodegroup-version', ...this.names('--cluster-name')]
        : ['update-cluster-version', ...this.names('--name')]),
      ...(version ? ['--kubernetes-version', plain(version)] : []),
      ...(launchTemplate ? ['--launch-template', JSON.stringify(launchTemplate)] : []),
      // A digest, so that its length does not depend on the caller: EKS refuses a short token.
      ...['--client-request-token', createHash('sha256').update(token).digest('hex')],
    ];
    return (await this.call<{ update?: EksUpdate }>(`upgrade ${this.title}`, args)).update ?? {};
  }

  private names(clusterFlag: string): string[] {
    const { cluster, nodeGroup } = this.target;
    return [clusterFlag, cluster, ...(nodeGroup ? ['--nodegroup-name', nodeGroup] : [])];
  }

  private call<T>(action: string, args: string[]): Promise<T> {
    const { region } = this.target;
    const call = { action: `${action} in ${region}`, args: ['eks', ...args, '--region', region], remedies: REMEDIES };
    return aws<T>(call, this.env, this.signal);
  }
}

/** An activity's input need not have passed the plan's schema, and `aws` reads a `file://` argument from the disk. */
function plain(value: string): string {
  if (/^\w[\w.+-]*$/.test(value)) return value;
  throw new TidegateError(`${oneLine(String(value), 80)} is neither a version nor an update's id; correct the step`);
}
