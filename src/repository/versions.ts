import { releaseNamesOf, VERSION_FIELDS } from '../plan/flux-names.js';
import { isHelmRelease } from '../plan/import/flux-release.js';
import { textAt } from '../plan/import/manifests.js';
import { valueAt } from '../plan/json.js';
import type { AppliedObject, Cluster } from './cluster.js';
import { isBeside } from './sources.js';

/** A HelmRelease of a cluster, and the version that its chart is asked for. */
export interface ChartVersion {
  object: AppliedObject;
  /** Helm's name for the release, and its target namespace. The latter is absent if the repository names none. */
  name: string;
  namespace?: string;
  /** It has a `kubeConfig`, so its release is in another cluster. */
  isRemote: boolean;
  /** The object that holds the version, and the field in it. */
  holder?: AppliedObject;
  field?: string;
  version?: string;
}

export function chartVersionsOf({ objects }: Cluster): ChartVersion[] {
  const sources = objects.filter(({ kind }) => kind === 'OCIRepository' || kind === 'HelmChart');
  return objects.filter(isHelmRelease).map((object) => {
    const [releaseName, targetNamespace] = ['releaseName', 'targetNamespace'].map((key) =>
      textAt(object.body, 'spec', key),
    );
    const names = releaseNamesOf(
      { name: object.name, namespace: object.namespace ?? '' },
      { releaseName, targetNamespace },
    );
    const holder = holderOf(object, sources);
    const read = (field: string): string | undefined => textAt(holder?.body, ...field.split('.'));
    // A digest beside a tag wins, which whoever edits the tag is told.
    const field = VERSION_FIELDS[holder?.kind ?? '']?.filter((it) => !it.endsWith('.digest')).find(read);
    const namespace = names.targetNamespace || undefined;
    const isRemote = Boolean(valueAt(object.body, ['spec', 'kubeConfig']));
    return { object, name: names.releaseName, namespace, isRemote, holder, field, version: field && read(field) };
  });
}

/** Namesakes occur only among files that nothing ties together, and there the nearest is meant. */
function holderOf(release: AppliedObject, sources: AppliedObject[]): AppliedObject | undefined {
  const ref = valueAt(release.body, ['spec', 'chartRef']);
  if (!ref) return release;
  const named = sources.filter(
    (it) => it.kind === textAt(ref, 'kind') && it.name === textAt(ref, 'name') && isBeside(it, ref, release),
  );
  const own = release.file.split('/');
  const nearness = ({ file }: AppliedObject): number =>
    [...file.split('/'), ''].findIndex((part, at) => part !== own[at]);
  return named.sort((a, b) => nearness(b) - nearness(a))[0];
}

/** Whatever the spelling: with or without `v`, and with a tag's `_` for `+`. */
export function isSameVersion(a: string, b: string): boolean {
  return bareVersion(a) === bareVersion(b);
}

export function bareVersion(text: string): string {
  return text.trim().replace(/^v/, '').replaceAll('_', '+');
}
