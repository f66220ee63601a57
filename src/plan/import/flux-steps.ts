import { type Mapping, valueAt } from '../json.js';
import { formatPath, InvalidDocument, type ValidationIssue } from '../validation.js';
import { readPlan } from '../read.js';
import { API_VERSION, KIND } from '../schema/document.js';
import { isExact } from '../version-range.js';
import type { Checkout } from './checkout.js';
import { type Chart, chartOf, LeftOut } from './flux-chart.js';
import { directKeys } from './flux-direct.js';
import { fileOf, type HelmRelease, inDependencyOrder, isHelmRelease, namespaceOf } from './flux-release.js';
import { readHelmRelease, type Warn } from './flux-release.js';
import { type Manifest, textAt } from './manifests.js';

export interface FluxOptions {
  namespace?: string;
  /** The repository's URL, for `via` steps. */
  git?: string;
  branch?: string;
  /** Where each input is in its Git checkout, by its name. */
  checkouts?: ReadonlyMap<string, Checkout>;
}

/** A step without its name for each HelmRelease that can have one, in the order of their dependencies. */
export function fluxSteps(
  all: readonly Manifest[],
  options: FluxOptions,
  notes: ValidationIssue[],
): { step: Mapping; source: Manifest }[] {
  const releases = all
    .filter(isHelmRelease)
    .map((it) => readHelmRelease(it, namespaceOf(it, all) ?? options.namespace, warnerFor(it, notes)));
  const seen = new Set<string>();
  return inDependencyOrder(releases).flatMap((release) => {
    const { manifest, warn } = release;
    try {
      const step = { release: releaseOf(release, all, options) };
      requireValid(step);
      const key = `${release.targetNamespace}/${release.releaseName}`;
      if (seen.has(key)) warn([], `an earlier step is for release ${key} too. Import one cluster at a time.`);
      seen.add(key);
      return [{ step, source: manifest }];
    } catch (error) {
      if (!(error instanceof LeftOut)) throw error;
      warn(error.path, `it is left out: ${error.message}`);
      return [];
    }
  });
}

function warnerFor(manifest: Manifest, notes: ValidationIssue[]): Warn {
  return (path, message, where = manifest) => {
    const words = [`${where.kind} ${where.name}`, formatPath(path), message].filter(Boolean).join(': ');
    notes.push({ ...where.locate({ path, message: words }), path: [] });
  };
}

function releaseOf(release: HelmRelease, all: readonly Manifest[], options: FluxOptions): Mapping {
  const { manifest, warn } = release;
  const { spec } = manifest.body;
  if (valueAt(spec, ['kubeConfig'])) {
    throw new LeftOut(['spec', 'kubeConfig'], 'its release is in another cluster. Write a plan with that context.');
  }
  const chart = chartOf(release, all);
  if (valueAt(spec, ['suspend']) === true) {
    const effect = options.git ? 'its step waits until it is resumed' : 'its step is not';
    warn(['spec', 'suspend'], `it is suspended, and ${effect}.`);
  }
  if (chart.holder && isExact(chart.keys.version)) {
    const remedy = "Widen the step's version to the range that you want.";
    warn(chart.holder.field.split('.'), `the step stops at ${chart.keys.version}. ${remedy}`, chart.holder.manifest);
  }
  const timeout = textAt(spec, 'upgrade', 'timeout') ?? textAt(spec, 'timeout');
  return {
    name: release.releaseName,
    namespace: release.targetNamespace,
    ...chart.keys,
    test: valueAt(spec, ['test', 'enable']) === true || undefined,
    // Through Git a hop also waits for Flux to fetch and apply, so Flux's own default would be too short.
    timeout: timeout ?? (options.git ? undefined : '5m'),
    ...(options.git ? { via: { git: gitKeys(release, chart, options) } } : directKeys(release)),
  };
}

function gitKeys({ manifest, warn }: HelmRelease, { holder, keys }: Chart, options: FluxOptions): Mapping {
  const where = holder?.manifest ?? manifest;
  const checkout = options.checkouts?.get(fileOf(where));
  const file = checkout?.file ?? `${where.name}.yaml`;
  if (!checkout?.isCertain) {
    const message = `it was not read from a Git checkout, so via.git.file is a guess: ${file}. Check it.`;
    warn([], message, where);
  }
  if (holder && !isExact(keys.version)) {
    const message = `Flux follows "${keys.version}" by itself, past any gate. Commit the deployed version here, and leave the range to the plan.`;
    warn(holder.field.split('.'), message, where);
  }
  return { url: options.git, branch: options.branch ?? checkout?.branch, file, field: holder?.field };
}

/** One HelmRelease that makes no valid step, as for a variable in its version, does not spoil the others. */
function requireValid(step: Mapping): void {
  const spec = { steps: [{ name: 'step', ...step }] };
  try {
    readPlan(JSON.parse(JSON.stringify({ apiVersion: API_VERSION, kind: KIND, metadata: { name: 'plan' }, spec })));
  } catch (error) {
    if (!(error instanceof InvalidDocument)) throw error;
    const causes = error.mistakes.map(({ path, message }) => `${formatPath(path.slice(3))}: ${message}`);
    throw new LeftOut([], causes.join(' '));
  }
}
