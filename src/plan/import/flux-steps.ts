import { parseDuration } from '../../protocol/duration.js';
import { type Mapping, valueAt } from '../json.js';
import { isExact } from '../version-range.js';
import { type Chart, chartOf, LeftOut } from './flux-chart.js';
import { directKeys } from './flux-direct.js';
import type { FluxOptions } from './flux-options.js';
import { inDependencyOrder } from './flux-order.js';
import { fileOf, type HelmRelease, isHelmRelease, readHelmRelease, type Warn } from './flux-release.js';
import { type Manifest, textAt } from './manifests.js';
import type { VersionPlace } from './rendering.js';
import { mistakesIn } from './step-mistakes.js';
import { warnOfElsewhere } from './version-place.js';
import type { Note } from './warnings.js';

export type { FluxOptions };

const FETCH_MS = 300_000;
const DEFAULT_TIMEOUT_MINUTES = 10;
/** How many attempts are waited for where Flux would try for ever. */
const ENDLESS_ATTEMPTS = 3;

interface Draft {
  keys: Mapping;
  holder?: Manifest;
  place?: VersionPlace;
}

/**
 * A step without its name for each HelmRelease that can have one, in the order of their dependencies. Through Git,
 * releases whose version is written in one place are one step.
 */
export function fluxSteps(
  all: readonly Manifest[],
  options: FluxOptions,
  notes: Note[],
): { step: Mapping; source: Manifest }[] {
  const releases = all.filter(isHelmRelease).map((it) => readHelmRelease(it, all, options, notes));
  const drafts = new Map(releases.map((it) => [it, draftOf(it, all, options)]));
  const groups = new Map<unknown, HelmRelease[]>();
  for (const [release, draft] of drafts) {
    const key = (options.git && (draft?.place?.key ?? draft?.holder)) || release;
    groups.set(key, [...(groups.get(key) ?? []), release]);
  }
  const seen = new Set<string>();
  return inDependencyOrder([...groups.values()]).flatMap((group) => {
    const [first] = group;
    const members = group.flatMap((it) => drafts.get(it) ?? []);
    const [draft] = members;
    if (!first || !draft) return [];
    const id = idOf(first);
    if (seen.has(id)) first.warn([], `an earlier step is for release ${id} too. Import one cluster at a time.`);
    seen.add(id);
    if (draft.place) warnOfElsewhere(draft.place, first.warn);
    const fed = draft.place?.releases.map((it) => it.replace(/^\//, `${options.namespace ?? 'default'}/`)) ?? [];
    const others = [...new Set([...group.map(idOf), ...fed])].filter((it) => it !== id).sort();
    if (others.length === 0) return [{ step: { release: draft.keys }, source: first.manifest }];
    const via = { git: valueAt(draft.keys, ['via', 'git']), alsoUpgrades: others };
    const isOneSource = members.length > 1 && members.every(({ holder }) => holder === draft.holder);
    const source = { ...first.manifest, name: ((isOneSource && draft.holder) || first.manifest).name };
    return [{ step: { release: { ...draft.keys, timeout: longestTimeout(members), via } }, source }];
  });
}

function idOf({ targetNamespace, releaseName }: HelmRelease): string {
  return `${targetNamespace}/${releaseName}`;
}

function longestTimeout(drafts: Draft[]): string | undefined {
  const timeouts = drafts.flatMap(({ keys }) => textAt(keys, 'timeout') ?? []);
  return timeouts.sort((a, b) => (parseDuration(b) ?? 0) - (parseDuration(a) ?? 0))[0];
}

/** Undefined for a release that is left out. Only the cause of that is then worth a warning. */
function draftOf(release: HelmRelease, all: readonly Manifest[], options: FluxOptions): Draft | undefined {
  const held: Parameters<HelmRelease['warn']>[] = [];
  try {
    const draft = releaseOf({ ...release, warn: (...warning) => held.push(warning) }, all, options);
    const causes = mistakesIn({ release: draft.keys });
    if (causes !== undefined) throw new LeftOut([], causes);
    for (const warning of held) release.warn(...warning);
    return draft;
  } catch (error) {
    if (!(error instanceof LeftOut)) throw error;
    release.warn(error.path, `it is left out: ${error.message}`, release.manifest, error.topic);
    return undefined;
  }
}

function releaseOf(release: HelmRelease, all: readonly Manifest[], options: FluxOptions): Draft {
  const { manifest, warn } = release;
  const { spec } = manifest.body;
  if (valueAt(spec, ['kubeConfig'])) {
    throw new LeftOut(['spec', 'kubeConfig'], 'its release is in another cluster. Write a plan with that context.');
  }
  const chart = chartOf(release, all);
  const identity = { name: release.releaseName, namespace: release.targetNamespace, ...chart.keys };
  requireFilledIn(identity);
  if (valueAt(spec, ['suspend']) === true) {
    const effect = options.git ? 'its step waits until it is resumed' : 'its step is not';
    warn(['spec', 'suspend'], `it is suspended, and ${effect}.`);
  }
  if (chart.holder && isExact(chart.keys.version) && !options.widen) {
    const message = `the step stops at ${chart.keys.version}. Widen its version, or import with --widen patch, minor or major.`;
    warn(chart.holder.field.split('.'), message, chart.holder.manifest, 'exact');
  }
  const timeout = textAt(spec, 'upgrade', 'timeout') ?? textAt(spec, 'timeout') ?? '5m';
  const place = options.git ? placeOf(chart, options) : undefined;
  const keys = {
    ...identity,
    test: valueAt(spec, ['test', 'enable']) === true || undefined,
    timeout: options.git ? timeoutThroughGit(spec, timeout) : timeout,
    ...(options.git ? { via: { git: gitKeys(release, chart, place, options) } } : directKeys(release)),
  };
  return { keys, holder: chart.holder?.manifest, place };
}

/** The time for Flux to fetch, and for each attempt with its tests and rollback. Undefined if the default covers that. */
function timeoutThroughGit(spec: unknown, timeout: string): string | undefined {
  const eachMs = parseDuration(timeout);
  if (eachMs === undefined) return timeout;
  const remediation = valueAt(spec, ['upgrade', 'remediation']);
  const retries = Number(valueAt(remediation, ['retries'])) || 0;
  const attempts = retries < 0 ? ENDLESS_ATTEMPTS : retries + 1;
  const actions = [
    true,
    valueAt(spec, ['test', 'enable']),
    attempts > 1 || valueAt(remediation, ['remediateLastFailure']),
  ];
  const minutes = Math.ceil((FETCH_MS + attempts * actions.filter((it) => it === true).length * eachMs) / 60_000);
  return minutes > DEFAULT_TIMEOUT_MINUTES ? `${minutes}m` : undefined;
}

function requireFilledIn(keys: Mapping): void {
  const [key] = Object.entries(keys).find(([, value]) => /\$\{|ENC\[/.test(JSON.stringify(value) ?? '')) ?? [];
  if (key === undefined) return;
  const cause = `its ${key} is encrypted, or a variable that is secret or not set in the input`;
  throw new LeftOut([], `${cause}. Import what \`kubectl get\` prints.`);
}

function placeOf({ holder }: Chart, { origins }: FluxOptions): VersionPlace | undefined {
  const place = holder && origins?.get(holder.manifest.body)?.placeOf(holder.field);
  if (place && 'problem' in place) throw new LeftOut([], place.problem, 'no place');
  return place;
}

function gitKeys(
  { manifest, doubts, warn }: HelmRelease,
  chart: Chart,
  place: VersionPlace | undefined,
  options: FluxOptions,
): Mapping {
  const { holder } = chart;
  const where = holder?.manifest ?? manifest;
  const checkout = options.checkouts?.get(fileOf(where));
  const { file = `${where.name}.yaml`, field } = place ?? { file: checkout?.file, field: holder?.field };
  if (!checkout?.isCertain) {
    const message = `it was not read from a Git checkout, so via.git.file is a guess: ${file}. Check it.`;
    warn([], message, where);
  }
  warnOfRange(warn, chart, file === checkout?.file ? undefined : place);
  const [doubt] = doubts;
  if (doubt !== undefined) warn([], `${doubt}. Check the step's version and via.git.`, manifest, 'doubt');
  return { url: options.git, branch: options.branch ?? checkout?.branch, file, field };
}

function warnOfRange(warn: Warn, { holder, keys }: Chart, elsewhere: VersionPlace | undefined): void {
  if (!holder || isExact(keys.version)) return;
  const there = elsewhere ? `in ${elsewhere.file}` : 'here';
  const message = `Flux follows "${keys.version}" by itself, past any gate. Commit the deployed version ${there}, and leave the range to the plan.`;
  warn(holder.field.split('.'), message, holder.manifest, 'range');
}
