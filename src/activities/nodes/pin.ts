import { Context } from '@temporalio/activity';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { SECRETS } from '../../adapters/kubernetes/resources.js';
import type { NodeStep } from '../../plan/model.js';
import { matchesSelector, parseSelector, type Selector } from '../../protocol/selector.js';
import { TidegateError } from '../../protocol/errors.js';
import { type NodesPin, nodeUnitName } from '../../protocol/steps/nodes.js';
import { countAndName, plural } from '../../protocol/text.js';
import type { RunRef } from '../../protocol/units.js';
import { requireNoBlocker } from '../../rules/hazard.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { inOrder } from '../../rules/nodes/order.js';
import { packNodeSet, progressOf, type Rollout, rolloutOf } from '../../rules/nodes/progress.js';
import { withoutSpares } from '../../rules/nodes/succession.js';
import { sucHash } from '../../rules/nodes/suc.js';
import { compareToTarget, hidesRevision, isKubernetesVersion } from '../../rules/nodes/version.js';
import type { Dependencies } from '../dependencies.js';
import { CachedClusterView } from '../health/cluster-view.js';
import { requireJobNamespaces } from '../jobs.js';
import { scanReleases } from '../release/removed-apis.js';
import { sweepAbsences } from './absence.js';
import { resolveChannel } from './channel.js';
import { ownHosts, workerHost } from './own-hosts.js';
import { movedFrom, nodeHazards } from './preflight.js';
import { sweepClaims } from './sweep.js';
import { askNodes } from './when.js';

const MAX_NOTES = 10;

export interface StepRequest {
  ref: RunRef;
  step: NodeStep;
}

export interface PinRequest extends StepRequest {
  version?: string;
  /** Nodes that the step has skipped or is to retry, which count even if their Nodes have been deleted. */
  counted?: string[];
  formerNames?: string[];
  /** The selectors of the later steps that replace Karpenter's nodes. */
  karpenter?: string[];
  round?: string;
  /** The step waits for its first window, and so its `when` is not asked yet. */
  isEarly?: boolean;
  /** The plan follows, so a node that cannot be asked now is left to a later round. */
  follows?: boolean;
}

interface Draft {
  pin: Omit<NodesPin, 'notes'>;
  rollout: Rollout;
  selected: NodeFacts[];
  pending: NodeFacts[];
  notes: string[];
}

/** Finds what would fail the step whatever the steps before it do. Changes nothing. */
export async function checkNodeStep(deps: Dependencies, { ref, step }: StepRequest): Promise<{ total: number }> {
  const cluster = await deps.clusters.forRun(ref);
  await requireJobNamespaces(cluster, step);
  return { total: selectedBy(step, await allNodes(cluster)).length };
}

/** Pins a step's version and nodes, and refuses a version that they cannot take. */
export async function pinNodes(deps: Dependencies, request: PinRequest): Promise<NodesPin> {
  const { ref, step } = request;
  const cluster = await deps.clusters.forRun(ref);
  const nodes = await allNodes(cluster);
  const draft = await draftPin(deps, request, nodes);
  const { pin, rollout, pending, notes } =
    step.nodes.when && !request.isEarly ? await onlyDue(deps, request, draft) : draft;
  const apiServer = await cluster.serverVersion();
  const facts = { api: cluster, apiServer, nodes, catalog: await deps.catalog(), scan: () => scanReleases(cluster) };
  notes.unshift(...requireNoBlocker(await nodeHazards(facts, rollout, pending, request.karpenter)));
  deps.nodeSets.add(pin);
  const [first] = inOrder(pending, [...(pin.hosts ?? []), workerHost(deps.env)], rollout.isScattered);
  notes.push(...(await sweepClaims(cluster, rollout, nodes)));
  await sweepAbsences(cluster, nodes);
  const versions = [...new Set(pending.map(({ kubeletVersion }) => kubeletVersion))].slice(0, 3).join(', ');
  const from = (step.nodes.verify === 'kubelet-version' && versions) || undefined;
  const selector = parseSelector(step.nodes.selector);
  const isSelected = (name: string): boolean =>
    nodes.some((node) => node.name === name && isSelectedBy(selector, node));
  const total = pin.total + (request.counted ?? []).filter((name) => !isSelected(name)).length;
  const karpenter = request.karpenter?.length && movedFrom(rollout, pending, apiServer) ? request.karpenter : undefined;
  return { ...pin, total, from, karpenter, first: first && nodeUnitName(first.name), notes: notes.slice(0, MAX_NOTES) };
}

/** The pin that a step would get with these nodes. It only reads, so `preview` uses it too. */
export async function draftPin(deps: Dependencies, request: PinRequest, nodes: readonly NodeFacts[]): Promise<Draft> {
  const { ref, step } = request;
  const cluster = await deps.clusters.forRun(ref);
  const version = request.version ?? (await versionOf(deps, request));
  const [hosts, doneHash] = await Promise.all([ownHosts(cluster, deps.env), doneHashOf(cluster, step, version)]);
  const matching = selectedBy(step, nodes);
  const selected = step.nodes.upgrade.kind === 'replace' ? withoutSpares(matching, ref.run, version) : matching;
  const pin = {
    kind: 'nodes',
    version,
    doneHash,
    hosts,
    formerNames: request.formerNames,
    round: request.round,
    ...packNodeSet(selected),
  } as const;
  const rollout = rolloutOf(ref, step, pin);
  const pending = selected.filter((node) => progressOf(rollout, node) === 'pending');
  return { pin, rollout, selected, pending, notes: notesOn(rollout, selected) };
}

/** Takes the nodes that are not due out of the node set. They still count for percentages, and as done. */
async function onlyDue(deps: Dependencies, { ref, follows }: PinRequest, draft: Draft): Promise<Draft> {
  const { pin, rollout, selected, pending, notes } = draft;
  const candidates = pending.filter(({ ready, claim }) => !follows || ready || claim?.plan === ref.plan);
  const { due, notDue, remarks } = await askNodes(deps, rollout, candidates);
  const left = new Set(pending);
  for (const node of due) left.delete(node);
  const names = notDue.map(({ name }) => name);
  const note = notDue.length > 0 ? [`not due (nodes.when): ${countAndName(names, 'node')}`] : [];
  const nodeSet = packNodeSet(selected.filter((node) => !left.has(node)));
  return {
    ...draft,
    pin: { ...pin, ...nodeSet, total: pin.total },
    pending: due,
    notes: [...notes, ...note, ...remarks],
  };
}

export function allNodes(cluster: Cluster): Promise<readonly NodeFacts[]> {
  const signal = Context.current().cancellationSignal;
  return cluster.watching(signal, (watchSession) =>
    new CachedClusterView(watchSession).evaluateFresh((view) => view.nodes(), 0),
  );
}

export function selectedBy(step: NodeStep, nodes: readonly NodeFacts[]): NodeFacts[] {
  const selector = parseSelector(step.nodes.selector);
  return nodes.filter((node) => isSelectedBy(selector, node));
}

function isSelectedBy(selector: Selector, node: NodeFacts): boolean {
  return !node.deleting && matchesSelector(selector, node.labels);
}

export async function versionOf(
  { env, policy }: Dependencies,
  { ref, step }: StepRequest,
): Promise<string | undefined> {
  const { version, channel, verify } = step.nodes;
  if (channel === undefined) return version;
  const answer = await resolveChannel(env, channel, ref.cluster, policy);
  if (verify !== 'kubelet-version' || isKubernetesVersion(answer)) return answer;
  throw new TidegateError(
    `The channel answers "${answer}", which is no Kubernetes version. Check its URL, or set verify.`,
  );
}

export async function doneHashOf(cluster: Cluster, { nodes }: NodeStep, version?: string): Promise<string | undefined> {
  const { replacesPlan, upgrade } = nodes;
  if (!replacesPlan || version === undefined || upgrade.kind !== 'job') return undefined;
  const { namespace, serviceAccountName, secrets: mounted = [] } = upgrade.job;
  const secrets = await Promise.all(
    mounted
      .filter(({ ignoreUpdates }) => !ignoreUpdates)
      .map(async ({ name }) => {
        const secret = await cluster.get(SECRETS, { namespace, name });
        if (!secret)
          throw new TidegateError(`Secret ${namespace}/${name}, which the Job mounts, does not exist. Create it.`);
        return { name, type: secret.type, immutable: secret.immutable, data: secret.data };
      }),
  );
  return sucHash({ version, serviceAccountName, hashInputs: replacesPlan.hashInputs, secrets });
}

function notesOn({ step, version = '' }: Rollout, selected: NodeFacts[]): string[] {
  const { selector, channel, verify } = step.nodes;
  if (selected.length === 0) return [selector ? `no node matches ${selector}` : 'the cluster has no nodes'];
  if (verify !== 'kubelet-version') return [];
  const vague = selected.find((node) => hidesRevision(node.kubeletVersion, version));
  if (vague) {
    const fact = `${vague.name} reports ${vague.kubeletVersion}, which counts as ${version}`;
    return [`${fact}; to roll out a new revision of the same version, use verify: ready`];
  }
  const newer = selected.filter((node) => compareToTarget(node.kubeletVersion, version) > 0);
  if (!newer[0]) return [];
  const subject = channel === undefined ? version : `the channel's answer, ${version},`;
  const where = `${plural(newer.length, 'node')} (${newer[0].name}: ${newer[0].kubeletVersion})`;
  return [`${subject} is older than what runs on ${where} and is ignored there: nothing is downgraded`];
}
