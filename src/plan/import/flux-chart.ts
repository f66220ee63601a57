import { type Mapping, valueAt } from '../json.js';
import { formatPath, type Path } from '../validation.js';
import { parseVersion } from '../version-range.js';
import { fileOf, type HelmRelease, isFluxSource, namespaceOf } from './flux-release.js';
import { type Manifest, textAt } from './manifests.js';

/** No name under `invalid` ever resolves, so a plan that is run with it is refused before it changes anything. */
const UNKNOWN_HOST = 'source-is-missing.invalid';

/** What Flux does when it pulls a chart, and Tidegate does not. */
const PULL_SETTINGS: Record<string, string> = {
  verify: 'Tidegate does not verify signatures.',
  certSecretRef: "not carried over. Put its ca.crt in the Secret that the step's credentials name.",
  proxySecretRef: 'not carried over. Set HTTPS_PROXY on the worker.',
  serviceAccountName: "not carried over. Name its pull Secret in the step's credentials.",
};

/** A HelmRelease that cannot become a step. */
export class LeftOut extends Error {
  constructor(
    readonly path: Path,
    message: string,
    readonly topic?: string,
  ) {
    super(message);
  }
}

export interface Chart {
  /** The keys of a step's `release` that say what to pull. */
  keys: Mapping & { version: string };
  /** The object and field that hold the version, or would. Absent if that object is not in the input. */
  holder?: { manifest: Manifest; field: string };
}

interface Found {
  manifest: Manifest;
  namespace: string;
}

export function chartOf(release: HelmRelease, all: readonly Manifest[]): Chart {
  const { manifest, namespace } = release;
  const path = ['spec', 'chartRef'];
  const ref = valueAt(manifest.body, path);
  if (!ref) return chartBySpec(release, { manifest, namespace }, ['spec', 'chart', 'spec'], all);
  const kind = textAt(ref, 'kind');
  if (kind !== 'OCIRepository' && kind !== 'HelmChart') throw new LeftOut(path, `a ${kind} has no chart versions.`);
  const source = findSource({ manifest, namespace }, path, all);
  if (source) return kind === 'HelmChart' ? chartBySpec(release, source, ['spec'], all) : chartByTag(release, source);
  warnOfMissing(release, { manifest, namespace }, path, 'repository, chart and version are');
  return { keys: { repository: `oci://${UNKNOWN_HOST}`, chart: textAt(ref, 'name'), version: '0.0.0' } };
}

/** A HelmRelease's chart template, or a HelmChart. */
function chartBySpec(release: HelmRelease, owner: Found, path: Path, all: readonly Manifest[]): Chart {
  const spec = valueAt(owner.manifest.body, path);
  const [chart, kind] = [textAt(spec, 'chart'), textAt(spec, 'sourceRef', 'kind') ?? 'HelmRepository'];
  if (chart === undefined || textAt(spec, 'sourceRef', 'name') === undefined) {
    throw new LeftOut(
      ['spec'],
      'it names no chart and source. If it is a patch, import what `kustomize build` prints.',
    );
  }
  if (kind !== 'HelmRepository') throw new LeftOut(path, `its chart is in a ${kind}, which has no versions to walk.`);
  const source = findSource(owner, [...path, 'sourceRef'], all);
  if (!source) warnOfMissing(release, owner, [...path, 'sourceRef'], 'repository is');
  const url = source ? (textAt(source.manifest.body, 'spec', 'url') ?? '') : `https://${UNKNOWN_HOST}`;
  // In a registry, the chart's name may carry a part of the path.
  const address = splitAddress(`${url.replace(/\/+$/, '')}/${chart}`);
  return {
    keys: { ...address, version: textAt(spec, 'version') ?? '*', ...(source && accessTo(release, source)) },
    holder: { manifest: owner.manifest, field: formatPath([...path, 'version']) },
  };
}

function chartByTag(release: HelmRelease, source: Found): Chart {
  const { manifest } = source;
  const [digest, semver, tag, filter] = ['digest', 'semver', 'tag', 'semverFilter'].map((key) =>
    textAt(manifest.body, 'spec', 'ref', key),
  );
  const tagged = tag?.replace(/@.*/, '').replace('_', '+');
  const version = semver ?? (tagged !== undefined && parseVersion(tagged) ? tagged : undefined);
  const warn = (key: string, message: string): void => release.warn(['spec', 'ref', key], message, manifest);
  if (version === undefined && (digest || (tag ?? 'latest') !== 'latest')) {
    throw new LeftOut(
      ['spec', 'chartRef'],
      `OCIRepository ${manifest.name} names no version. Give it a ref.tag that is one.`,
      'no version',
    );
  }
  if (digest)
    warn('digest', 'a step goes by versions, so the digest is not carried over. Remove it before hops through Git.');
  if (filter) warn('semverFilter', "not carried over. Name the versions to avoid in the step's exclude.");
  const address = splitAddress(textAt(manifest.body, 'spec', 'url') ?? '');
  return {
    keys: { ...address, version: version ?? '*', ...accessTo(release, source) },
    holder: { manifest, field: semver ? 'spec.ref.semver' : 'spec.ref.tag' },
  };
}

function splitAddress(url: string): { repository: string; chart: string } {
  const parts = url.replace(/\/+$/, '').split('/');
  return { repository: parts.slice(0, -1).join('/'), chart: parts.at(-1) ?? '' };
}

function accessTo({ warn }: HelmRelease, { manifest, namespace }: Found): Mapping {
  const { spec } = manifest.body;
  for (const [key, message] of Object.entries(PULL_SETTINGS)) {
    if (valueAt(spec, [key])) warn(['spec', key], message, manifest);
  }
  if ((textAt(spec, 'provider') ?? 'generic') !== 'generic') {
    warn(
      ['spec', 'provider'],
      "not carried over. Log the worker in to the registry, or set the step's credentials.",
      manifest,
    );
  }
  const secret = textAt(spec, 'secretRef', 'name');
  return {
    credentials: secret && { secret: `${namespace}/${secret}` },
    plainHttp: valueAt(spec, ['insecure']) === true || undefined,
  };
}

/** One that names no namespace may be in any, and of namesakes the one in the same file is meant. */
function findSource(from: Found, path: Path, all: readonly Manifest[]): Found | undefined {
  const { kind, name, namespace } = refAt(from, path);
  const named = all.filter((it) => isFluxSource(it) && it.kind === kind && it.name === name);
  const fitting = [
    ...named.filter((it) => namespaceOf(it, all) === namespace),
    ...named.filter((it) => it.namespace === undefined),
  ];
  const isUnplaced = from.manifest.namespace === undefined && !textAt(valueAt(from.manifest.body, path), 'namespace');
  const candidates = fitting.length === 0 && isUnplaced && named.length === 1 ? named : fitting;
  const manifest = candidates.find((it) => fileOf(it) === fileOf(from.manifest)) ?? candidates[0];
  return manifest && { manifest, namespace: manifest.namespace ?? namespace };
}

function refAt({ manifest, namespace }: Found, path: Path): { kind: string; name?: string; namespace: string } {
  const ref = valueAt(manifest.body, path);
  const kind = textAt(ref, 'kind') ?? 'HelmRepository';
  return { kind, name: textAt(ref, 'name'), namespace: textAt(ref, 'namespace') ?? namespace };
}

function warnOfMissing({ warn }: HelmRelease, from: Found, path: Path, unknown: string): void {
  const { kind, name, namespace } = refAt(from, path);
  const message = `${kind} ${namespace}/${name} is missing from the input, so the step's ${unknown} made up, and it cannot run. Import that file too, or fill the step in.`;
  warn(path, message, from.manifest);
}
