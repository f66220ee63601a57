import { stringify } from 'yaml';
import { Clusters } from '../adapters/kubernetes/clusters.js';
import { readPlanText, type LoadedPlan } from '../plan/file.js';
import { LIMITS } from '../plan/limits.js';
import { API_VERSION, KIND } from '../plan/schema/document.js';
import { PLAN_NAME } from '../plan/schema/names.js';
import { parseVersion } from '../plan/version-range.js';
import { UsageError, TidegateError } from '../protocol/errors.js';
import { plural, visible } from '../protocol/text.js';
import { CONTROL_PLANE_LABELS } from '../rules/nodes/order.js';
import { takeInventory, type FoundNode, type FoundRelease, type Inventory } from './inventory.js';

const NODE_STEPS = ['control-plane', 'workers'];
const MAX_RELEASES = LIMITS.steps - NODE_STEPS.length;

export interface Starter extends LoadedPlan {
  text: string;
  warnings: string[];
}

/** A valid plan for the cluster as it is. Every step waits for approval, so running it unread changes nothing. */
export async function starterPlan(
  env: NodeJS.ProcessEnv,
  options: { name: string; context?: string },
): Promise<Starter> {
  if (!PLAN_NAME.test(options.name)) {
    throw new UsageError(
      `--name: "${options.name}" cannot name a plan. Use up to 63 lower-case letters, digits, "-" and ".".`,
    );
  }
  const clusters = new Clusters(env);
  try {
    return starterFor(options.name, await takeInventory(clusters.get(options.context)));
  } finally {
    clusters.close();
  }
}

export function starterFor(name: string, inventory: Inventory): Starter {
  const own = inventory.releases.filter(({ isFluxOwned }) => !isFluxOwned);
  const ofFlux = inventory.releases
    .filter(({ isFluxOwned }) => isFluxOwned)
    .map((one) => `${one.namespace}/${one.name}`);
  const warnings = [
    ...inventory.warnings,
    ...(ofFlux.length > 0 ? [`Flux manages ${ofFlux.join(', ')}. For those, use: tidegate import --git`] : []),
    ...(own.length > MAX_RELEASES ? [`Only the first ${MAX_RELEASES} of ${own.length} releases fit in one plan.`] : []),
  ];
  const steps = [...releaseSteps(own.slice(0, MAX_RELEASES)), ...nodeSteps(inventory)];
  if (steps.length === 0)
    throw new TidegateError('The cluster has no node and no release to upgrade. Check the context.');
  const text = [
    `# A starter plan for a cluster at ${visible(inventory.serverVersion)}. Remove the steps that you do not want, and edit what`,
    '# is marked EDIT. `tidegate preview FILE` then shows what it would do, and `tidegate run FILE` does it.',
    ...warnings.map((warning) => `# ${visible(warning)}`),
    header(name, inventory.context),
    `${steps.join('\n\n')}\n`,
  ].join('\n');
  return { ...readPlanText({ name: 'the starter plan', text }, process.cwd()), text, warnings };
}

/** Names come from the cluster, and must stay one value on one line. */
function scalar(text: string): string {
  return /^[\w./*+-]+$/.test(text) ? stringify(text, { version: '1.1' }).trim() : visible(JSON.stringify(text));
}

function header(name: string, context: string | undefined): string {
  const pinned =
    context === undefined
      ? ''
      : `  context: ${scalar(context)} # In the worker's kubeconfig. Remove it for a worker in the cluster.\n`;
  return `apiVersion: ${API_VERSION}
kind: ${KIND}
metadata:
  name: ${scalar(name)}
spec:
${pinned}  # When a node or a chart version may start. With no windows: at any time.
  # windows:
  #   - { days: [sat, sun], from: '22:00', to: '04:00', timeZone: Europe/Berlin }
  health:
    strategy: affected # What a node or release touched must recover. \`cluster\` waits for everything.
    stableFor: 30s
  # In order. \`approval: once\` holds a step until \`tidegate approve ${name}\`.
  steps:`;
}

function releaseSteps(releases: FoundRelease[]): string[] {
  const taken = new Set(NODE_STEPS);
  return releases.map(({ name, namespace, chart, version }, index) => {
    const stepName = taken.has(name) ? `${name}_${index + 1}` : name;
    taken.add(stepName);
    const deployed = parseVersion(version);
    const range = deployed?.prerelease.length === 0 ? `${deployed.major}.${deployed.minor}.*` : version;
    return `    - name: ${scalar(stepName)}
      approval: once
      release:
        name: ${scalar(name)}
        namespace: ${scalar(namespace)}
        repository: https://charts.example.invalid # EDIT: Helm does not record where a chart came from.
        chart: ${scalar(chart)}
        version: ${scalar(range)} # EDIT: where to go. Now at ${visible(version)}.
        path: every-version # Or every-minor, every-major, direct.`;
  });
}

function nodeSteps({ nodes, serverVersion }: Inventory): string[] {
  const role = CONTROL_PLANE_LABELS.find((label) => nodes.some(({ labels }) => label in labels));
  const hasRole = ({ labels }: FoundNode): boolean => role !== undefined && role in labels;
  const groups = [
    { name: 'control-plane', selector: role, members: nodes.filter(hasRole) },
    { name: 'workers', selector: role && `!${role}`, members: nodes.filter((node) => !hasRole(node)) },
  ];
  // A vendor's suffix, as in v1.34.3-eks-4096722, is the API server's own and not the kubelets'.
  const target = /^v\d+\.\d+\.\d+(\+(k3s|rke2r)\d+)?/.exec(serverVersion)?.[0] ?? serverVersion;
  return groups
    .filter(({ members }) => members.length > 0)
    .map(({ name, selector, members }) => {
      const versions = [...new Set(members.map(({ kubeletVersion }) => kubeletVersion))].sort();
      return `    - name: ${name} # ${plural(members.length, 'node')}, now at ${visible(versions.slice(0, 5).join(', '))}.
      approval: once
      nodes:
${selector ? `        selector: '${selector}'\n` : ''}        version: ${scalar(target)} # EDIT: where to go. This is the API server's; nodes at it are left alone.
        concurrency: 1
        drain: { timeout: 15m }
        ${upgradeFor(versions)}`;
    });
}

function upgradeFor(versions: string[]): string {
  const distribution = ['k3s', 'rke2'].find((name) => versions.every((version) => version.includes(`+${name}`)));
  if (distribution) return `job: { image: rancher/${distribution}-upgrade } # Runs privileged on each node.`;
  return `# EDIT: what upgrades one node. A command runs on the worker; \`job: { image: IMAGE }\` runs on the node.
        command: [ssh, '{{node}}', sudo, upgrade-to, '{{version}}']`;
}
