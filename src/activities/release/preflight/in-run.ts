import { objectsIn } from '../../../adapters/helm/manifest.js';
import { messageOf, TidegateError, TransientError } from '../../../protocol/errors.js';
import type { Hop, HopUnit, Integers } from '../../../protocol/steps/release.js';
import { unitEnds } from '../../unit-ending.js';
import type { LiveRelease, ReleaseState } from '../live-release.js';
import { type Finding, refusalIn } from './findings.js';
import { type CheckedHop, Preflight, type PreflightOptions } from './index.js';
import { statefulAmong } from './losses.js';
import { supportWarnings } from './support.js';

// The preflight as a run asks it: of all hops when a step begins, and of each again just before it is taken.

const MAX_NOTES = 10;

export interface Passed {
  /** Its warnings. */
  notes: string[];
  integers?: Integers;
  caveat?: string;
}

/** Throws what stops a step before its first hop. */
export async function preflightStep(
  release: LiveRelease,
  state: ReleaseState,
  hops: readonly Hop[],
  options: PreflightOptions,
): Promise<Passed> {
  if (hops.length === 0) return { notes: [] };
  const { findings, ...passed } = await checkAll(release, state, hops, options);
  const refusal = refusalIn(findings);
  if (refusal !== undefined) throw new TidegateError(refusal);
  const notes = findings.filter(({ level }) => level === 'warning').map(({ message }) => message);
  return { ...passed, notes: [...(await supportWarnings(release, hops)), ...notes].slice(0, MAX_NOTES) };
}

/** The last check before helm: values and the cluster may have changed since the pin, if only by the hop before. */
export async function preflightHop(
  release: LiveRelease,
  state: ReleaseState,
  unit: HopUnit,
  archive: string,
): Promise<CheckedHop & { isServerSide: boolean }> {
  const preflight = await Preflight.begin(release, state, optionsFor(unit, state));
  const checked = await preflight.check(unit.hop, archive);
  stopAt((await preflight.conclude()).findings);
  return { ...checked, isServerSide: preflight.isServerSide };
}

/** A hop that cannot be rendered even now may go ahead only if there is no data for it to delete. */
export function requireRendered(
  release: LiveRelease,
  { deployed }: ReleaseState,
  { hop }: HopUnit,
  checked: CheckedHop,
): void {
  if (checked.objects || statefulAmong(objectsIn(deployed?.manifest ?? '')).length === 0) return;
  const cause = checked.refusal ?? 'it needs CRDs that are not installed';
  throw stop(
    `${release.title} cannot take version ${hop.version}: ${cause}; correct the values or set \`crds: apply\`, then retry`,
  );
}

export async function preflightCommit(release: LiveRelease, unit: HopUnit): Promise<void> {
  const state = await release.read();
  stopAt((await checkAll(release, state, [unit.hop], { ...optionsFor(unit, state), reproduced: {} })).findings);
}

async function checkAll(
  release: LiveRelease,
  state: ReleaseState,
  hops: readonly Hop[],
  options: PreflightOptions,
): Promise<Omit<Passed, 'notes'> & { findings: Finding[] }> {
  // A preflight that fails may leave later hops being rendered.
  const ended = new AbortController();
  const signal = AbortSignal.any([ended.signal, ...(options.signal ? [options.signal] : [])]);
  try {
    const preflight = await Preflight.begin(release, state, { ...options, hops, signal });
    for (const hop of hops) await preflight.check(hop);
    return { ...(await preflight.conclude()), integers: preflight.position?.integers };
  } catch (error) {
    if (!mayGoUnchecked(release, error)) throw error;
    return { findings: [{ kind: 'unchecked', level: 'warning', message: uncheckedThroughGit(release, error) }] };
  } finally {
    ended.abort();
  }
}

/** Through Git the worker needs neither helm nor the chart, unless the plan says which chart it must be. */
export function mayGoUnchecked({ spec }: LiveRelease, error: unknown): boolean {
  const isFinal = error instanceof TidegateError && !(error instanceof TransientError);
  return isFinal && spec.via !== undefined && !spec.verify && !spec.route.pinned;
}

export function uncheckedThroughGit({ title }: LiveRelease, error: unknown): string {
  return `${title} was not checked for objects that its hops delete: ${messageOf(error)}`;
}

/** A revision that someone else has made since the pin is reproduced anew. */
function optionsFor(unit: HopUnit, { current }: ReleaseState): PreflightOptions {
  const isKnown = current?.mark !== undefined || current?.number === unit.pinnedRevision;
  return { firstRevision: unit.keepRevision, reproduced: isKnown ? { integers: unit.integers } : undefined };
}

function stopAt(findings: readonly Finding[]): void {
  const refusal = refusalIn(findings);
  if (refusal !== undefined) throw stop(refusal);
}

/** A failure before any change: nothing is rolled back, and a retry pins the hops again. */
function stop(message: string): Error {
  return unitEnds({ result: 'failed', message, stalePin: true });
}
