import { nodeUnitName } from '../../../protocol/steps/nodes.js';
import { pluralWas } from '../../../protocol/text.js';
import { MAY_BE_CORDONED, type NodesProgress, type NodesState, nodeSteps, skippedNodes } from './state.js';

// What the status says of nodes that were skipped or are left cordoned, and of pods that cannot move.

const MAX_NAMED = 3;
const MAX_NOTES = 10;

export function nodeCaveats(progress: NodesProgress): string[] {
  const { abandoned, skipped, ignored } = progress;
  if (abandoned) return [];
  return [
    ...naming(skipped.count, skippedNodes(progress), 'skipped'),
    ...naming(ignored?.count ?? 0, ignored?.names ?? [], 'skipped as ignored'),
  ];
}

function naming(count: number, names: string[], how: string): string[] {
  const listed = `${names.slice(0, MAX_NAMED).join(', ')}${count > MAX_NAMED ? ', …' : ''}`;
  return count > 0 ? [`${pluralWas(count, 'node')} ${how}: ${listed}`] : [];
}

export function nodeRemarks(state: NodesState): { notes: string[]; caveats: string[] } {
  const { notes, cleanUps = [], endedAt, driftCaveat = [] } = state;
  const unnoted = cleanUps.filter(({ node }) => !notes.some((note) => note.startsWith(`${nodeUnitName(node.name)} `)));
  const cordons = unnoted.slice(0, MAX_NOTES).map(({ node: { name } }) => {
    const remedy = endedAt === undefined ? 'Tidegate lifts its cordon as soon as it can' : uncordonRemedy(name);
    return `${nodeUnitName(name)} ${MAY_BE_CORDONED}; ${remedy}`;
  });
  return {
    notes: [...cordons, ...(endedAt === undefined ? nodeSteps(state).flatMap(stepNotes) : [])],
    caveats: cleanUps.map(({ node }) => `${nodeUnitName(node.name)} ${MAY_BE_CORDONED}`).concat(driftCaveat),
  };
}

/** Keeps what a precheck says of the next node, beside what earlier ones said of the nodes in flight. */
export function recordMisfits(progress: NodesProgress, next: string | undefined, message: string | undefined): void {
  const kept = (progress.misfits ?? []).filter(({ node }) => isActive(progress, node)).slice(1 - MAX_NAMED);
  const all = next && message ? [...kept, { node: next, message }] : kept;
  progress.misfits = all.length > 0 ? all : undefined;
}

function isActive({ active }: NodesProgress, node: string): boolean {
  return active.some(({ unit }) => unit === nodeUnitName(node));
}

function stepNotes(progress: NodesProgress): string[] {
  const { misfits = [], next, ended } = progress;
  const current = ended ? [] : misfits.filter(({ node }) => next === nodeUnitName(node) || isActive(progress, node));
  return [...cordonedAtGate(progress), ...current.map(({ node, message }) => `${nodeUnitName(node)}: ${message}`)];
}

function cordonedAtGate({ leftovers = [], active }: NodesProgress): string[] {
  return leftovers
    .filter(({ unit, leftCordoned }) => leftCordoned && !active.some((other) => other.unit === unit))
    .map(({ unit }) => `${unit} is left cordoned, its upgrade not verified, until the gate lets it be tried again`);
}

export function uncordonRemedy(node: string): string {
  return `once it is sound: kubectl uncordon ${node}`;
}
