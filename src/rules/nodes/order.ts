import type { NodeFacts } from '../health/facts.js';

export const CONTROL_PLANE_LABELS = ['control-plane', 'master', 'etcd'].map(
  (role) => `node-role.kubernetes.io/${role}`,
);
const ZONE_LABEL = 'topology.kubernetes.io/zone';
/** The scheduler's `minFeasibleNodesToFind`. */
const ALWAYS_SCORED = 100;

/** The nodes that host the worker or Temporal. */
export type Hosts = readonly string[];

export function isControlPlane({ labels }: Pick<NodeFacts, 'labels'>): boolean {
  return CONTROL_PLANE_LABELS.some((label) => label in labels);
}

export function zoneOf({ labels }: NodeFacts): string {
  return labels[ZONE_LABEL] ?? '';
}

/** A tier begins when those before it have ended: the control plane, then the rest, and in each our own hosts last. */
export function tierOf(node: NodeFacts, hosts: Hosts): number {
  return (isControlPlane(node) ? 0 : 2) + (hosts.includes(node.name) ? 1 : 0);
}

/**
 * Whether nodes go in an order that has nothing to do with their names. In a large cluster the scheduler scores only a
 * run of neighbours in its own list, which is by name or by age. If the finished nodes were neighbours too, most runs
 * would hold none, and `taintPending` would steer nothing.
 */
export function scatters({ taintPending }: { taintPending?: boolean }, total: number): boolean {
  return taintPending === true && total > ALWAYS_SCORED;
}

export function inOrder(nodes: readonly NodeFacts[], hosts: Hosts, isScattered = false): NodeFacts[] {
  return nodes
    .map((node) => ({ node, tier: tierOf(node, hosts), place: (isScattered ? scatteredPlaceOf : placeOf)(node) }))
    .sort((a, b) => a.tier - b.tier || (a.place < b.place ? -1 : 1))
    .map(({ node }) => node);
}

// A cache of sort keys: every precheck sorts all nodes, of which only a few have changed.
const places = new WeakMap<NodeFacts, string>();
const scatteredPlaces = new WeakMap<NodeFacts, string>();

/** Sorts by zone and then by name, with w9 before w10. */
function placeOf(node: NodeFacts): string {
  const place = places.get(node) ?? padded(`${zoneOf(node)} ${node.name}`);
  places.set(node, place);
  return place;
}

/** Sorts by zone and then by a hash of the UID. */
function scatteredPlaceOf(node: NodeFacts): string {
  const place = scatteredPlaces.get(node) ?? `${padded(zoneOf(node))} ${node.tag}`;
  scatteredPlaces.set(node, place);
  return place;
}

function padded(text: string): string {
  return text.replace(/\d+/g, (digits) => digits.padStart(20, '0'));
}

/** Whether the order lets two nodes be in flight together. */
export function mayAccompany(a: NodeFacts, b: NodeFacts, hosts: Hosts): boolean {
  const goesAlone = (node: NodeFacts): boolean => isControlPlane(node) || hosts.includes(node.name);
  return !goesAlone(a) && !goesAlone(b) && zoneOf(a) === zoneOf(b);
}
