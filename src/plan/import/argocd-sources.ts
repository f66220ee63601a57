import { posix } from 'node:path';
import { entriesOf, isMapping, valueAt } from '../json.js';
import type { Path } from '../validation.js';

// Where an Application's spec and an umbrella chart name a chart. `import` and the deployer read them alike.

/** The files that may list an umbrella chart's dependencies. Helm goes by the first that does. */
export const DEPENDENCY_FILES = ['requirements.yaml', 'Chart.yaml'] as const;

export interface Source {
  index: number;
  /** Its place in the spec, and the same as `via.git.field` spells it. */
  at: Path;
  field: string;
  repoURL: string;
  targetRevision: string;
  /** For a chart in a chart repository or a registry. */
  chart?: { repository: string; name: string };
  /** For a folder in Git, from the repository's root, which is `.`. */
  folder?: string;
  ref?: string;
  releaseName?: string;
  /** Rendered by Kustomize, by a plugin or as plain files, whatever the folder holds. */
  isOtherTool: boolean;
  helm: unknown;
}

export interface Dependency {
  index: number;
  name: string;
  /** Its key in the umbrella's values. */
  key: string;
  version: string;
  repository: string;
  condition?: string;
  field: string;
}

export function wordAt(root: unknown, ...path: Path): string {
  const value = valueAt(root, path);
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

/** `sources` beats `source`. */
export function sourcesOf(spec: unknown): Source[] {
  const several = entriesOf(valueAt(spec, ['sources']));
  if (several.length > 0) {
    return several.map((it, index) => sourceOf(it, index, ['sources', index], `sources.${entryKey(several, index)}`));
  }
  const only = valueAt(spec, ['source']);
  return isMapping(only) ? [sourceOf(only, 0, ['source'], 'source')] : [];
}

function sourceOf(body: unknown, index: number, at: Path, field: string): Source {
  const [repoURL, path] = [wordAt(body, 'repoURL'), wordAt(body, 'path')];
  const chart = chartOf(repoURL, wordAt(body, 'chart'));
  return {
    index,
    at,
    field,
    repoURL,
    targetRevision: wordAt(body, 'targetRevision'),
    chart,
    folder: chart || path === '' ? undefined : folderAt(path),
    ref: wordAt(body, 'ref') || undefined,
    releaseName: wordAt(body, 'helm', 'releaseName') || undefined,
    isOtherTool: ['kustomize', 'plugin', 'directory'].some((key) => isMapping(valueAt(body, [key]))),
    helm: valueAt(body, ['helm']),
  };
}

export function folderAt(path: string): string {
  return posix.join('.', path).replace(/\/+$/, '');
}

/** A registry is written without a scheme beside `chart`, or as the chart's whole `oci://` address. */
function chartOf(repoURL: string, chart: string): Source['chart'] {
  const url = repoURL.replace(/\/+$/, '');
  const isWhole = /^oci:\/\//i.test(url);
  if (!isWhole && chart === '') return undefined;
  const parts = (isWhole ? url : `${url.includes('://') ? '' : 'oci://'}${url}/${chart}`).split('/');
  return { repository: parts.slice(0, -1).join('/'), name: parts.at(-1) ?? '' };
}

export function dependenciesOf(chartFile: unknown): Dependency[] {
  const entries = entriesOf(valueAt(chartFile, ['dependencies']));
  return entries.map((entry, index) => ({
    index,
    name: wordAt(entry, 'name'),
    key: wordAt(entry, 'alias') || wordAt(entry, 'name'),
    version: wordAt(entry, 'version'),
    repository: wordAt(entry, 'repository').replace(/\/+$/, ''),
    condition: wordAt(entry, 'condition') || undefined,
    field: `dependencies.${entryKey(entries, index)}.version`,
  }));
}

/** An entry's name where a field can spell it, since that outlasts a change of the list's order. Otherwise its index. */
export function entryKey(entries: readonly unknown[], index: number): string {
  const names = entries.map((it) => wordAt(it, 'alias') || wordAt(it, 'name') || wordAt(it, 'chart'));
  const name = names[index] ?? '';
  return /^(?!\d+$)[\w-]+$/.test(name) && names.filter((it) => it === name).length === 1 ? name : String(index);
}

/** A step's name for one of several charts that Argo CD renders under one release name. */
export function partName(releaseName: string, part: string): string {
  return `${releaseName}-${part.toLowerCase().replace(/[^a-z\d]+/g, '-')}`.slice(0, 53).replace(/-+$/, '');
}

/** The cluster that a spec deploys to, by its name or address. */
export function destinationOf(spec: unknown): string {
  const cluster = wordAt(spec, 'destination', 'name') || wordAt(spec, 'destination', 'server').replace(/\/+$/, '');
  return cluster === LOCAL_SERVER ? LOCAL_CLUSTER : cluster;
}

export const LOCAL_CLUSTER = 'in-cluster';
export const LOCAL_SERVER = 'https://kubernetes.default.svc';

/** Whether a Git revision is a commit or looks like a tag, so that no commit to a branch moves it. */
export function isFixedRevision(revision: string): boolean {
  return /^[\da-f]{40}$|^refs\/tags\/|\d+\.\d+\.\d+|^[v<>=~^ ]*\d+\.[\dx*]+|^\*$/.test(revision);
}
