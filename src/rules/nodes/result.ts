import { usesKarpenter } from '../../protocol/steps/provider.js';
import { countAndName, plural } from '../../protocol/text.js';
import type { StepResult } from '../../protocol/units.js';
import type { NodeFacts } from '../health/facts.js';
import { progressOf, type Rollout } from './progress.js';
import { SkewPolicy } from './skew.js';
import { compareToTarget, minorsBehind } from './version.js';

const VERSIONS_LISTED = 4;

export interface NodesSeen {
  /** The nodes that the step's selector matches now. */
  selected: readonly NodeFacts[];
  /** Nodes that the step began with, but that its selector no longer matches, as after `doneLabels`. */
  relabelled: readonly NodeFacts[];
  /** Selected nodes that the step's `when` has left out, or never asked. */
  notDue?: ReadonlySet<NodeFacts>;
  /** Machines of the selector whose Nodes were deleted during an upgrade, by any run, and are not back. */
  absent: readonly NodeFacts[];
  apiServer: string;
  /** How many nodes the step began with, and those that were skipped. */
  total: number;
  skipped: readonly string[];
  isSuperseded: boolean;
}

/** What a step's nodes run, and where that is not what the step asked for. Skipped nodes are the plan's to tell of. */
export function resultOfNodes(rollout: Rollout, seen: NodesSeen): StepResult {
  const { selected, relabelled, absent, total, skipped, notDue } = seen;
  const { selector } = rollout.step.nodes;
  const nodes = [...selected, ...relabelled];
  if (total + nodes.length === 0)
    return { caveats: [selector ? `no node matches ${selector}` : 'the cluster has no nodes'] };

  const due = selected.filter(
    (node) => progressOf(rollout, node) === 'pending' && !skipped.includes(node.name) && !notDue?.has(node),
  );
  const gone = total - nodes.length - skipped.filter((name) => !nodes.some((node) => node.name === name)).length;
  const caveats = [
    ...naming(due, 'not upgraded'),
    ...naming(
      absent.filter(({ name }) => !skipped.includes(name)),
      'deleted, and not back',
    ),
    ...(gone > 0 && !usesKarpenter(rollout.step)
      ? [`${gone} of ${plural(total, 'node')} left the cluster without the upgrade`]
      : []),
    ...versionCaveats(rollout, seen),
  ];
  return { version: describeVersions(nodes), caveats };
}

function versionCaveats(rollout: Rollout, { selected, apiServer, isSuperseded }: NodesSeen): string[] {
  if (!SkewPolicy.appliesTo(rollout)) return [];
  const { version = '' } = rollout;
  const beyond = selected.filter((node) => !isSuperseded && compareToTarget(node.kubeletVersion, version) > 0);
  const ahead = selected.filter((node) => minorsBehind(apiServer, node.kubeletVersion) > 0);
  return [
    ...naming(beyond, `beyond the target ${version}`),
    ...naming(ahead, `ahead of the API server, which runs ${apiServer}`),
  ];
}

function naming(nodes: readonly NodeFacts[], state: string): string[] {
  const names = nodes.map(({ name }) => name);
  return nodes.length > 0 ? [`${countAndName(names, 'node')} ${nodes.length === 1 ? 'is' : 'are'} ${state}`] : [];
}

/** As in `v1.34.3`, or `v1.34.3 on 2, v1.33.4 on 1`. */
export function describeVersions(nodes: readonly NodeFacts[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { kubeletVersion } of nodes) counts.set(kubeletVersion, (counts.get(kubeletVersion) ?? 0) + 1);
  if (counts.size <= 1) return nodes[0]?.kubeletVersion;
  const parts = [...counts]
    .sort(([a], [b]) => compareToTarget(b, a) || 0)
    .map(([version, count]) => `${version} on ${count}`);
  return [...parts.slice(0, VERSIONS_LISTED), ...(parts.length > VERSIONS_LISTED ? ['others'] : [])].join(', ');
}
