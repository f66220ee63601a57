import type { ProviderState } from '../../activities/providers/provider.js';
import type { EksChange, EksCluster, EksResource, EksUpdate } from '../../adapters/aws/eks.js';
import { few, shorten } from '../../protocol/text.js';
import { minorsBehind } from '../nodes/version.js';

export const NODE_GROUP_LABEL = 'eks.amazonaws.com/nodegroup';
const EKS_HOST = /\.eks\.amazonaws\.com(\.cn)?$/;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g;
const MAX_FAILURE_LENGTH = 800;

/** What a step wants. `version` is a bare minor, without a `v`. */
export interface EksGoal {
  version: string;
  launchTemplateVersion?: number;
}

/** EKS refuses a Kubernetes version for a custom AMI, and takes a launch template's id or its name, but not both. */
export function changeFor({ amiType = 'CUSTOM', launchTemplate = {} }: EksResource, goal: EksGoal): EksChange {
  if (goal.launchTemplateVersion === undefined) return { version: goal.version };
  const { id, name } = launchTemplate;
  return {
    ...(amiType !== 'CUSTOM' && { version: goal.version }),
    launchTemplate: { ...(id ? { id } : { name }), version: String(goal.launchTemplateVersion) },
  };
}

export function isAtGoal(resource: EksResource, goal: EksGoal): boolean {
  const { version, launchTemplate } = changeFor(resource, goal);
  const behind = minorsBehind(resource.version ?? '', goal.version);
  if (version && behind < 0) return true;
  const hasTemplate = !launchTemplate || Number(resource.launchTemplate?.version) >= Number(launchTemplate.version);
  return hasTemplate && (!version || behind === 0);
}

export function hasEnded({ status = '' }: EksUpdate): boolean {
  return ['Successful', 'Failed', 'Cancelled'].includes(status);
}

/** The state of the step's own update. */
export function stateOfUpdate(update: EksUpdate, title: string): Exclude<ProviderState, { state: 'idle' }> {
  const name = update.id ? `update ${update.id}` : 'the update';
  if (update.status === 'Successful') return { state: 'done' };
  if (!hasEnded(update))
    return { state: 'upgrading', message: `${title}: ${name} is in progress`, operation: update.id };
  const errors = (update.errors ?? []).map(({ errorCode, errorMessage, resourceIds = [] }) => {
    const where = resourceIds.length > 0 ? ` (${few(resourceIds, ', ')})` : '';
    return `${[errorCode, errorMessage].filter(Boolean).join(': ')}${where}`;
  });
  const cause = errors.length > 0 ? `: ${shorten(errors.join('; ').replace(/\s+/g, ' '), MAX_FAILURE_LENGTH)}` : '';
  return {
    state: 'failed',
    message: `${title}: ${name} ${update.status === 'Failed' ? 'failed' : 'was cancelled'}${cause}`,
  };
}

/** The state while an update that we have no record of is in progress: it is adopted if it leads to the goal. */
export function stateBeside(update: EksUpdate, goal: EksGoal, title: string): ProviderState {
  const param = (type: string): string | undefined => update.params?.find((each) => each.type === type)?.value;
  const leadsToGoal =
    goal.launchTemplateVersion === undefined
      ? param('Version') === goal.version
      : param('LaunchTemplateVersion') === String(goal.launchTemplateVersion);
  if (leadsToGoal && (update.type ?? 'VersionUpdate') === 'VersionUpdate') return stateOfUpdate(update, title);
  return { state: 'busy', message: `${title} is busy with ${update.type ?? 'update'} ${update.id}` };
}

/** First, last, second and so on: EKS promises no order, but the newest update is most likely at one end. */
export function fromBothEnds<T>(items: readonly T[]): T[] {
  return items.flatMap((item, index) => [item, items.at(-1 - index) ?? item]).slice(0, items.length);
}

/** Why a step cannot update this node group as it is written. */
export function templateRefusal(group: EksResource, goal: EksGoal): string | undefined {
  if (goal.launchTemplateVersion !== undefined) {
    return group.launchTemplate ? undefined : 'has no launch template. Remove launchTemplateVersion from the step.';
  }
  if (group.amiType !== 'CUSTOM') return undefined;
  return 'has a custom AMI. Put the new AMI in a new version of its launch template, and give that as launchTemplateVersion.';
}

/** The proof, if there is one, that an EKS cluster is not the one at `server`, whose kube-root-ca.crt is `authority`. */
export function proofOfOtherCluster(eks: EksCluster, server: string, authority = ''): string | undefined {
  const [ours, theirs] = [hostOf(server), hostOf(eks.endpoint ?? '')];
  if (EKS_HOST.test(ours) && theirs !== '') {
    // The first label is the cluster's id.
    const isSame = ours.split('.')[0] === theirs.split('.')[0];
    return isSame ? undefined : `its endpoint is ${theirs}, and the kubeconfig's is ${ours}`;
  }
  const trusted = certificatesIn(authority);
  const stated = certificatesIn(Buffer.from(eks.certificateAuthority?.data ?? '', 'base64').toString());
  if (trusted.length === 0 || stated.length === 0 || stated.some((each) => trusted.includes(each))) return undefined;
  return `its certificate authority is not that of ${server}`;
}

function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname : '';
}

function certificatesIn(pem: string): string[] {
  return Array.from(pem.matchAll(CERTIFICATE), ([, body = '']) => body.replace(/\s/g, ''));
}
