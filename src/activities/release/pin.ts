import { readKey } from '../../adapters/charts/signatures.js';
import type { Plan, ReleaseStep } from '../../plan/model.js';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import { isSameRelease } from '../../protocol/follow.js';
import type { Hop, PinReleaseRequest, ReleasePin } from '../../protocol/steps/release.js';
import type { RunRef } from '../../protocol/units.js';
import { type Ages, planAgedHops } from '../../rules/hops/age.js';
import { isSatisfied } from '../../rules/hops/request.js';
import type { Dependencies } from '../dependencies.js';
import { assertNoDeployer } from '../gitops/index.js';
import { type HopQuery, listHops, walkBy } from './hops.js';
import { LiveRelease, type ReleaseState } from './live-release.js';
import { preflightStep } from './preflight/in-run.js';
import { withSameVersionUnit } from './same-version-pin.js';
import { readValuesFile } from './values.js';
import { checkVia, inspectVia } from './via/checks.js';

/** How old an index may be in a plan's check, so that steps with the same repository share one fetch. */
const CHECK_MAX_AGE_MS = 2000;
const MAX_VIA_NOTES = 10;

export interface StepRequest {
  ref: RunRef;
  step: ReleaseStep;
}

export interface CheckRequest extends StepRequest {
  /** The plan's earlier steps for the same release. */
  earlier: ReleaseStep[];
}

export function earlierSteps(step: ReleaseStep, { steps }: Plan): ReleaseStep[] {
  return steps
    .slice(0, steps.indexOf(step))
    .filter((other): other is ReleaseStep => other.kind === 'release' && isSameRelease(other, step));
}

/** What can be known to be wrong with a step before the run changes anything. */
export async function checkReleaseStep(
  deps: Dependencies,
  request: CheckRequest,
): Promise<{ total: number; unchecked: string[] }> {
  const { ref, step, earlier } = request;
  const release = await LiveRelease.open(deps, ref, step.release);
  const { via, test, valuesFiles, versionValues, verify } = step.release;
  if (!via) await assertNoDeployer(release.cluster, step.release);
  const [state] = await Promise.all([
    release.read(),
    (!via || test) && release.helm(),
    verify && readKey(verify.keyring ?? verify.cosignKey ?? ''),
    ...[...valuesFiles, ...versionValues.flatMap((scope) => scope.valuesFiles ?? [])].map(readValuesFile),
  ]);
  const mayBeAbsent = [...earlier, step].some((it) => it.release.install);
  const query = await hopQueryFor(release, state, mayBeAbsent);
  // Pinned hops begin where the earlier step ends, and not where the release is now.
  if (earlier.length > 0 && query.route.pinned) query.from = query.route.pinnedFrom ?? query.from;
  const source = await release.chartSource();
  const hops = await listHops(deps.charts, source, { ...query, maxAgeMs: CHECK_MAX_AGE_MS }).catch((error: unknown) => {
    if (error instanceof TransientError) throw error;
    // A pipeline may have published the version a moment ago: only a fresh list may halt the run.
    return listHops(deps.charts, source, query);
  });
  const unchecked = via ? await checkVia(release, { from: state.deployed?.version, to: hops[0]?.version }) : [];
  return { total: hops.length, unchecked };
}

/** Pins a step's hops, and checks every one, so that what would stop the last is found before the first. */
export async function pinRelease(
  deps: Dependencies,
  request: PinReleaseRequest,
  signal?: AbortSignal,
): Promise<ReleasePin> {
  const { ref, step, following, firstRevision } = request;
  const release = await LiveRelease.open(deps, ref, step.release);
  const state = await release.read();
  const ages = following && {
    minimumAgeMs: step.release.minimumAgeMs,
    firstSeen: following.firstSeen,
    now: Date.now(),
  };
  const { pin, toRender } = await withSameVersionUnit(release, state, request, () => pinHops(release, state, ages));
  const { via } = step.release;
  const ofVia = via ? (await inspectVia(release, { ...pin, toRender }, signal)).slice(0, MAX_VIA_NOTES) : [];
  const { notes, ...passed } = await preflightStep(release, state, toRender, { firstRevision, signal });
  const fromAppVersion = state.deployed?.appVersion;
  return { ...pin, ...passed, notes: [...pin.notes, ...notes, ...ofVia], fromAppVersion, watchesGit: via && true };
}

/** The hops alone, without rendering them. `ages` is given for a step that is followed. */
export async function pinHops(release: LiveRelease, state: ReleaseState, ages?: Ages): Promise<ReleasePin> {
  const query = await hopQueryFor(release, state, release.spec.install);
  const [{ charts }, source] = [release.deps, await release.chartSource()];
  const aged = await walkBy(charts, source, query, (request) => planAgedHops(request, ages ?? { now: Date.now() }));
  const hops = await charts.pin(source, aged.hops);
  requireDigest(release, hops.at(-1));
  const { current, newest } = state;
  const notes = [];
  if (current && newest?.status === 'failed') {
    const { version } = await release.storage.record(newest);
    notes.push(`revision ${newest.number} (${version}) failed, so the release counts as at ${query.from}`);
  }
  const isBeyond = hops.length === 0 && !aged.held && query.from !== undefined && !isSatisfied(query);
  const { values, valuesFiles, valuesFrom, versionValues, applyValues } = release.spec;
  const hasValues = [Object.keys(values), valuesFiles, valuesFrom, versionValues].flat().length > 0;
  if (!ages && hops.length === 0 && hasValues && (isBeyond || !applyValues))
    notes.push(
      `there is no hop to take, so its values are not applied${isBeyond ? '' : '; `applyValues: true` would'}`,
    );
  return { ...aged, kind: 'release', from: query.from, fromRevision: current?.number, hops, notes, isBeyond };
}

function requireDigest({ spec: { chart, digest } }: LiveRelease, target: Hop | undefined): void {
  if (!target || digest === undefined || target.digest === digest) return;
  throw new TidegateError(
    `${chart} ${target.version} has the digest ${target.digest}, not ${digest}, so it is not the chart that was meant; restore that one, or publish the new one under a new version`,
  );
}

async function hopQueryFor(release: LiveRelease, state: ReleaseState, mayBeAbsent: boolean): Promise<HopQuery> {
  release.requireFit(state);
  // Someone's first install is under way: the gate will say so, and the walk starts where that ends.
  const installing = !mayBeAbsent && state.pending?.status === 'pending-install' ? state.pending : undefined;
  const start = state.deployed ?? (installing && (await release.storage.record(installing)));
  if (!start && !mayBeAbsent) {
    const cause = state.newest ? `is not deployed (its last revision is ${state.newest.status})` : 'does not exist';
    const remedy = release.deployer ? `let ${release.deployer.name} install it first` : 'set `install: true`';
    throw new TidegateError(`${release.title} ${cause}; check \`helm list --all-namespaces\`, or ${remedy}`);
  }
  return release.hopQuery(start);
}
