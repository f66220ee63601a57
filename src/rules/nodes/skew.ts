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
interface Component {
  name: string;
  version: string;
  node?: NodeFacts;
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
    if (minorsBehind(kubeletVersion, this.target) > 1) {
      const fact = `Node ${name} runs ${kubeletVersion}, so ${this.target} would skip a minor version`;
      return [{ ...unhealthy(`skew/Node/${name}`, fact), clear: 'add a step for each minor version in between' }];
    }
    // A patch changes no skew.
    if (minorsBehind(kubeletVersion, this.target) <= 0) return [];
    const nodeObstacles = isControlPlane(node) ? this.controlPlaneObstacles(node) : this.workerObstacles();
    return [...nodeObstacles, ...this.kubeProxyObstacles()];
  }

  /** As an add-on, kube-proxy is upgraded apart from the nodes, and may lag a kubelet as far as it may an API server. */
  private kubeProxyObstacles(): Obstacle[] {
    const { imageTag: version = '', desired = 0 } = this.view.workload(KUBE_PROXY) ?? {};
    if (desired === 0 || !isTooOldFor(version, this.target) || isIgnored(this.rollout.step.health, KUBE_PROXY))
      return [];
    const remedy = `upgrade it first, or add ${KUBE_PROXY.toLowerCase()} to health.ignore`;
    return [nodeObstacle({ name: 'kube-proxy', version }, `too old for a node at ${this.target}`, remedy)];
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

/** kubeadm and RKE2 run the components as static pods. In k3s they are one program with the kubelet. */
function componentsOn(view: ClusterView, node: NodeFacts): Component[] {
  if (node.kubeletVersion.includes('+k3s')) {
    const isServer = 'node-role.kubernetes.io/control-plane' in node.labels;
    return isServer ? [{ name: API_SERVER, version: node.kubeletVersion, node }] : [];
  }
  return view.podsOn(node.name).flatMap(({ name: pod, imageTag = '' }) => {
    const name = COMPONENTS.find((component) => pod === `${component}-${node.name}`);
    return name !== undefined && isKubernetesVersion(imageTag) ? [{ name, version: imageTag, node }] : [];
  });
}

function nodeObstacle({ name, version, node }: Component, consequence: string, clear: string): Obstacle {
  const subject = `${name === API_SERVER ? 'API server' : name}${node ? ` on ${node.name}` : ''}`;
  const message = `Version skew: the ${subject} runs ${version}, ${consequence}`;
  return { ...unhealthy(`skew/${name}/${node?.name ?? ''}`, message), clear };
}
