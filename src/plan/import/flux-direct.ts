import { entriesOf, isMapping, type Mapping, valueAt } from '../json.js';
import type { Path } from '../validation.js';
import type { HelmRelease } from './flux-release.js';
import { valueKeys } from './flux-values.js';
import { textAt } from './manifests.js';

/** Parts of a HelmRelease's spec that are carried over, get a warning of their own, or mean nothing to an upgrade. */
const ACCOUNTED_FOR = new Set(
  `interval releaseName targetNamespace storageNamespace timeout dependsOn suspend chartRef values valuesFrom
  install uninstall persistentClient chart.metadata chart.spec.chart chart.spec.version chart.spec.sourceRef
  chart.spec.interval chart.spec.reconcileStrategy test.enable upgrade.timeout upgrade.crds upgrade.preserveValues
  upgrade.remediation.retries upgrade.remediation.strategy upgrade.remediation.remediateLastFailure
  driftDetection`.split(/\s+/),
);
const DRIFT_MODES = new Map<string | undefined, string>([
  ['disabled', 'off'],
  ['warn', 'warn'],
  ['enabled', 'correct'],
]);
const GROUPS = new Set(['', 'chart', 'chart.spec', 'test', 'upgrade', 'upgrade.remediation']);

/** The keys of a step that runs helm itself, and so must do what Flux did. */
export function directKeys(release: HelmRelease): Mapping {
  const { manifest, warn, storageNamespace, targetNamespace } = release;
  const { spec } = manifest.body;
  for (const path of unaccountedIn(spec, []))
    warn(['spec', ...path], 'not carried over. With --git, Flux keeps doing it.');
  if (storageNamespace !== targetNamespace) {
    const apart = `it is stored in ${storageNamespace} but deployed to ${targetNamespace}`;
    warn(
      ['spec'],
      `${apart} (storageNamespace), and helm cannot upgrade that. Import it with --git.`,
      manifest,
      'storage',
    );
  }
  const crds = textAt(spec, 'upgrade', 'crds');
  if (crds === 'Create') warn(['spec', 'upgrade', 'crds'], 'not carried over: "crds: apply" would also update them.');
  const { resetValues, values } = valueKeys(release);
  return {
    crds: crds === 'CreateReplace' ? 'apply' : undefined,
    onFailure: onFailureOf(release),
    ...driftKeys(release),
    resetValues,
    valuesFrom: valuesFromOf(release),
    values,
  };
}

function unaccountedIn(value: unknown, path: Path): Path[] {
  const key = path.join('.');
  if (!value || ACCOUNTED_FOR.has(key)) return [];
  if (!GROUPS.has(key) || !isMapping(value)) return [path];
  return Object.entries(value).flatMap(([name, entry]) => unaccountedIn(entry, [...path, name]));
}

function onFailureOf({ manifest, warn }: HelmRelease): string | undefined {
  const path = ['spec', 'upgrade', 'remediation'];
  const remediation = valueAt(manifest.body, path);
  const retries = Number(valueAt(remediation, ['retries']) ?? 0);
  if (retries !== 0) warn([...path, 'retries'], 'a failed hop halts the run, and is tried again by `tidegate retry`.');
  if (!(valueAt(remediation, ['remediateLastFailure']) ?? retries > 0)) return undefined;
  if (textAt(remediation, 'strategy') !== 'uninstall') return 'rollback';
  warn([...path, 'strategy'], 'Tidegate never uninstalls: a failed hop halts the run.');
  return undefined;
}

function driftKeys({ manifest, warn }: HelmRelease): Mapping {
  const path = ['spec', 'driftDetection'];
  const detection = valueAt(manifest.body, path);
  const drift = DRIFT_MODES.get(textAt(detection, 'mode'));
  if (drift === undefined || drift === 'off') return { drift };
  warn(path, 'it is carried over as drift, which needs a plan that follows. Add "follow: {}" to spec.');
  const rules = entriesOf(valueAt(detection, ['ignore'])).map((rule, index) => {
    const given = valueAt(rule, ['target']);
    const { kind, name, namespace, labelSelector, ...rest } = isMapping(given) ? given : {};
    const isPattern = [kind, name, namespace].some((text) => typeof text === 'string' && /[^\w.:-]/.test(text));
    if (isPattern || Object.keys(rest).length > 0) {
      const message =
        "a target is an exact kind, name and namespace, and a labelSelector. Check the step's driftIgnore.";
      warn([...path, 'ignore', index, 'target'], message);
    }
    // Too wide a rule only hides drift, where too narrow a one would undo what is meant to differ.
    const target = isPattern ? { labelSelector } : { kind, name, namespace, labelSelector };
    return { paths: valueAt(rule, ['paths']), target: given ? target : undefined };
  });
  return { drift, driftIgnore: rules.length > 0 ? rules : undefined };
}

function valuesFromOf({ manifest, namespace, targetNamespace, warn }: HelmRelease): Mapping[] | undefined {
  const sources = entriesOf(valueAt(manifest.body, ['spec', 'valuesFrom'])).map((entry, index) => {
    const { kind, name, valuesKey, targetPath, optional, literal } = isMapping(entry) ? entry : {};
    const path = ['spec', 'valuesFrom', index];
    if (literal) warn([...path, 'literal'], 'not carried over: the text is read as `helm --set` reads it.');
    const inline =
      typeof targetPath === 'string' && valueAt(manifest.body, ['spec', 'values', ...targetPath.split('.')]);
    if (typeof targetPath === 'string' && inline !== undefined) {
      warn([...path, 'targetPath'], 'values sets this too, and in a plan values wins. Remove it there.');
    }
    // Flux reads them beside the HelmRelease, and a step beside its release.
    return {
      kind,
      name,
      namespace: namespace === targetNamespace ? undefined : namespace,
      valuesKey,
      targetPath,
      optional,
    };
  });
  return sources.length > 0 ? sources : undefined;
}
