import type { Health, NodeStep } from '../../plan/model.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { ClusterView, NodeFacts } from '../health/facts.js';
import { unhealthy } from '../health/obstacles.js';
import { isIgnored, isIgnoredNode } from '../health/workloads.js';
import { isControlPlane } from './order.js';
import type { Rollout } from './progress.js';
import { compareToTarget, isKubernetesVersion, isTooOldFor, minorsBehind } from './version.js';

const API_SERVER = 'kube-apiserver';
const COMPONENTS = [API_SERVER, 'kube-controller-manager', 'kube-scheduler', 'kube-proxy'];
const KUBE_PROXY = 'DaemonSet/kube-system/kube-proxy';

/** A running part of the control plane. */
export interface Component {
  name: string;
  version: string;
  node?: NodeFacts;
  ready?: boolean;
}

/** Kubernetes' version skew policy, judged on the whole cluster for a node that is about to go to the step's version. */
export class SkewPolicy {
  private readonly components: Component[];
  private readonly target: string;

  /** `apiServer` is what `/version` answers, which comes from only one replica. */
  constructor(
    private readonly view: ClusterView,
    private readonly rollout: Rollout,
    apiServer: string,
  ) {
    this.target = rollout.version ?? '';
    const controlPlane = view.nodes().filter((node) => isControlPlane(node) && this.counts(node));
    this.components = [
      { name: API_SERVER, version: apiServer },
      ...controlPlane.flatMap((it) => componentsOn(view, it)),
    ];
  }

  static appliesTo({ step, version }: Rollout): boolean {
    return step.nodes.verify === 'kubelet-version' && version !== undefined;
  }

  obstaclesOn(node: NodeFacts): Obstacle[] {
    const { name, kubeletVersion } = node;
    const maySkip = workersMaySkip(this.rollout.step) && !isControlPlane(node);
    if (minorsBehind(kubeletVersion, this.target) > 1 && !maySkip) {
      const fact = `Node ${name} runs ${kubeletVersion}, so ${this.target} would skip a minor version`;
      return [{ ...unhealthy(`skew/Node/${name}`, fact), clear: 'add a step for each minor version in between' }];
    }
    // A patch changes no skew.
    if (minorsBehind(kubeletVersion, this.target) <= 0) return [];
    const nodeObstacles = isControlPlane(node) ? this.controlPlaneObstacles(node) : this.workerObstacles();
    return [...nodeObstacles, ...kubeProxyObstacles(this.view, this.rollout.step.health, this.target)];
  }

  /** No kubelet may be newer than any API server. */
  private workerObstacles(): Obstacle[] {
    return this.components
      .filter(({ name, version }) => name === API_SERVER && minorsBehind(version, this.target) > 0)
      .map((it) =>
        nodeObstacle(it, `so no kubelet may go to ${this.target}`, 'upgrade the API server, not only its kubelet'),
      );
  }

  private controlPlaneObstacles(next: NodeFacts): Obstacle[] {
    const { components, target } = this;
    const tooOld = components
      .filter(({ name, version }) =>
        name === 'kube-proxy' ? isTooOldFor(version, target) : minorsBehind(version, target) > 1,
      )
      .map((it) => nodeObstacle(it, `too old for an API server at ${target}`, 'upgrade it first'));
    const leftBehind = components
      .filter(
        ({ name, node, version }) => name === API_SERVER && node && minorsBehind(version, node.kubeletVersion) > 0,
      )
      .filter(({ node }) => node?.name !== next.name)
      .map((it) =>
        nodeObstacle(it, 'behind its own kubelet', 'make the step upgrade the API server, not only the kubelet'),
      );
    const [oldest] = this.view
      .nodes()
      .filter((node) => this.counts(node) && isTooOldFor(node.kubeletVersion, target))
      .sort((a, b) => compareToTarget(a.kubeletVersion, b.kubeletVersion));
    const isRaised = components.some(({ name, version }) => name === API_SERVER && minorsBehind(version, target) > 0);
    const kubelet = oldest && isRaised ? [{ name: 'kubelet', version: oldest.kubeletVersion, node: oldest }] : [];
    const remedy = `upgrade it first, or add node/${oldest?.name} to health.ignore`;
    return [
      ...tooOld,
      ...leftBehind,
      ...kubelet.map((it) => nodeObstacle(it, `too old for an API server at ${target}`, remedy)),
    ];
  }

  private counts({ name, deleting }: NodeFacts): boolean {
    return !deleting && !isIgnoredNode(this.rollout.step.health, name);
  }
}

export function workersMaySkip({ nodes }: NodeStep): boolean {
  return nodes.skipMinors === true || nodes.upgrade.kind === 'replace';
}

/** As an add-on, kube-proxy is upgraded apart from the nodes, and may lag a kubelet as far as it may an API server. */
export function kubeProxyObstacles(view: ClusterView, health: Health, target: string): Obstacle[] {
  const { imageTag: version = '', desired = 0 } = view.workload(KUBE_PROXY) ?? {};
  if (desired === 0 || !isTooOldFor(version, target) || isIgnored(health, KUBE_PROXY)) return [];
  const remedy = `upgrade it first, or add ${KUBE_PROXY.toLowerCase()} to health.ignore`;
  return [nodeObstacle({ name: 'kube-proxy', version }, `too old for a node at ${target}`, remedy)];
}

/** The API servers that run on nodes which are not ignored. A managed control plane has none. */
export function apiServersIn(view: ClusterView, health: Health): Component[] {
  const hosts = view.nodes().filter((node) => isControlPlane(node) && !isIgnoredNode(health, node.name));
  return hosts.flatMap((node) => componentsOn(view, node)).filter(({ name }) => name === API_SERVER);
}

/** kubeadm and RKE2 run the components as static pods. In k3s they are one program with the kubelet. */
function componentsOn(view: ClusterView, node: NodeFacts): Component[] {
  if (node.kubeletVersion.includes('+k3s')) {
    const isServer = 'node-role.kubernetes.io/control-plane' in node.labels;
    return isServer ? [{ name: API_SERVER, version: node.kubeletVersion, node, ready: node.ready }] : [];
  }
  return view.podsOn(node.name).flatMap(({ name: pod, imageTag = '', ready }) => {
    const name = COMPONENTS.find((component) => pod === `${component}-${node.name}`);
    return name !== undefined && isKubernetesVersion(imageTag) ? [{ name, version: imageTag, node, ready }] : [];
  });
}

function nodeObstacle({ name, version, node }: Component, consequence: string, clear: string): Obstacle {
  const subject = `${name === API_SERVER ? 'API server' : name}${node ? ` on ${node.name}` : ''}`;
  const message = `Version skew: the ${subject} runs ${version}, ${consequence}`;
  return { ...unhealthy(`skew/${name}/${node?.name ?? ''}`, message), clear };
}
