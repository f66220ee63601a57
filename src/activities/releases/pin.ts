import type { ReleaseStep } from '../../plan/model.js';
import { Problem } from '../../protocol/errors.js';
import type { Hop, ReleasePin, RunRef } from '../../protocol/units.js';
import { requireAllowed } from '../commands.js';
import { type HopQuery, listHops, resolveHops } from './hops.js';
import { LiveRelease, type ReleaseDependencies, type ReleaseState } from './release.js';
import { renderHops } from './render.js';
import { readValuesFile } from './values.js';

/** Steps that share a repository, and a step's check and its pin, follow one another at once. */
const CHECK_MAX_AGE_MS = 2000;

export interface StepRequest {
  ref: RunRef;
  step: ReleaseStep;
}

export interface CheckRequest extends StepRequest {
  /** An earlier step of the plan installs the release. */
  installedEarlier?: boolean;
}

/** What can be known to be wrong with a step before the run changes anything. */
export async function checkReleaseStep(deps: ReleaseDependencies, request: CheckRequest): Promise<{ total: number }> {
  const { ref, step, installedEarlier = false } = request;
  for (const action of [step.before, step.after, ...step.health.checks]) {
    if (action?.kind === 'command') requireAllowed(deps, action.argv);
  }
  const release = await LiveRelease.open(deps, ref, step.release);
  const [state] = await Promise.all([release.look(), release.helm(), ...step.release.valuesFiles.map(readValuesFile)]);
  const query = await hopQueryFor(release, state, installedEarlier || step.release.install);
  const hops = await listHops(deps.charts, await release.chartSource(), { ...query, maxAgeMs: CHECK_MAX_AGE_MS });
  return { total: hops.length };
}

/** Fixes a step's hops, and renders every one, so that the last hop's bad values are found before the first is taken. */
export async function pinRelease(
  deps: ReleaseDependencies,
  { ref, step }: StepRequest,
  signal?: AbortSignal,
): Promise<ReleasePin> {
  const release = await LiveRelease.open(deps, ref, step.release);
  const state = await release.look();
  const pin = await pinHops(release, state);
  if (pin.hops.length === 0) return pin;
  for await (const { hop, error } of renderHops(release, state, pin.hops, { signal })) {
    if (error !== undefined) throw new Problem(renderRefusal(release, hop, error));
  }
  return pin;
}

export function renderRefusal({ title }: LiveRelease, { version }: Hop, error: string): string {
  const remedy = /kubeVersion/.test(error)
    ? 'upgrade Kubernetes first, or narrow `version`'
    : 'correct the values (`versionValues` apply to some versions only), or exclude that version';
  return `${title} cannot take version ${version}: ${error}; ${remedy}`;
}

/** The hops alone, without rendering them. */
export async function pinHops(release: LiveRelease, state: ReleaseState): Promise<ReleasePin> {
  const query = await hopQueryFor(release, state, release.spec.install);
  const hops = await resolveHops(release.deps.charts, await release.chartSource(), query);
  const { current, newest } = state;
  const notes = [];
  if (current && newest?.status === 'failed') {
    const { version } = await release.storage.record(newest);
    notes.push(`revision ${newest.number} (${version}) failed, so the release counts as at ${query.from}`);
  }
  const { values, valuesFiles, valuesFrom, versionValues } = release.spec;
  if (hops.length === 0 && [Object.keys(values), valuesFiles, valuesFrom, versionValues].flat().length > 0) {
    notes.push('there is no hop to take, so its values are not applied');
  }
  return { kind: 'release', from: query.from, fromRevision: current?.number, hops, notes };
}

async function hopQueryFor(release: LiveRelease, state: ReleaseState, mayBeAbsent: boolean): Promise<HopQuery> {
  release.requireFit(state);
  // Someone's first install is under way: the gate will say so, and the walk starts where that ends.
  const installing = !mayBeAbsent && state.pending?.status === 'pending-install' ? state.pending : undefined;
  const start = state.deployed ?? (installing && (await release.storage.record(installing)));
  if (!start && !mayBeAbsent) {
    const cause = state.newest ? `is not deployed (its last revision is ${state.newest.status})` : 'does not exist';
    throw new Problem(`${release.title} ${cause}; check \`helm list --all-namespaces\`, or set \`install: true\``);
  }
  const { version: range, route } = release.spec;
  return { from: start?.version, fromAppVersion: start?.appVersion, range, route };
}
