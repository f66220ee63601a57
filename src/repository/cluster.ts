import { posix } from 'node:path';
import { textAt } from '../plan/import/manifests.js';
import { digestOf, entriesOf, isMapping, type Mapping, valueAt } from '../plan/json.js';
import { LIMITS } from '../plan/limits.js';
import { type Path, printable } from '../plan/validation.js';
import { UsageError } from '../protocol/errors.js';
import { asWritten, type Build, type Builder, type BuiltObject } from './builder.js';
import { isFluxKustomization } from './objects.js';
import { type Repository, sourceFilesOf } from './sources.js';
import type { Gap } from './staging.js';
import { folderAt, type Tree } from './tree.js';
import { substituted, variablesOf } from './variables.js';

/** Where the rendering of a cluster begins. */
export interface Roots {
  /** Each is built as Flux would build it. */
  folders?: string[];
  /** Each is taken as it is written. */
  files?: string[];
  /** Begin at this Kustomization among those objects, which has a `kubeConfig`, as `NAMESPACE/NAME`. */
  remote?: string;
}

/** An object as it reaches the cluster. */
export interface AppliedObject extends BuiltObject {
  /** The Flux Kustomization that applies it. An object of a root has none. */
  by?: AppliedObject;
  /** Where a variable could not be filled in. */
  unresolved: Path[];
  /** Why it may differ from what Flux applies. */
  doubts: string[];
}

/** The build of a root, or of a Flux Kustomization. */
export interface Layer {
  /** The Kustomization's `spec.path`, or the root's folder. */
  folder?: string;
  by?: AppliedObject;
  objects: AppliedObject[];
  inputs: ReadonlySet<string>;
  gaps: Gap[];
}

export interface Cluster {
  layers: Layer[];
  objects: AppliedObject[];
  /** The paths of all files that were read for it. */
  inputs: Set<string>;
}

export function idOf({ namespace, name }: BuiltObject): string {
  return `${namespace ?? ''}/${name}`;
}

export function isRemote(object: BuiltObject): boolean {
  return isFluxKustomization(object) && isMapping(valueAt(object.body, ['spec', 'kubeConfig']));
}

/**
 * What Flux would apply from some roots. A Kustomization may be patched by itself, and take its variables and its source
 * from any other, so all are applied again until nothing changes.
 */
export async function renderCluster(builder: Builder, repository: Repository, roots: Roots): Promise<Cluster> {
  const { tree } = repository;
  if (roots.remote !== undefined) {
    const hub = await renderCluster(builder, repository, { ...roots, remote: undefined });
    const start = hub.objects.find((it) => isRemote(it) && idOf(it) === roots.remote);
    return converge(builder, repository, start ? [await apply(builder, repository, start, hub.objects)] : []);
  }
  const builds = (roots.folders ?? []).map(async (folder) => rootLayer(await builder.build(tree, folder), folder));
  const files = (roots.files ?? []).flatMap((path) => tree.files.get(path) ?? []);
  const loose = files.map((file) =>
    rootLayer({ objects: asWritten({ file, through: [] }), inputs: new Set([file.path]), gaps: [] }),
  );
  return converge(builder, repository, [...(await Promise.all(builds)), ...loose]);
}

function rootLayer(build: Build, folder?: string): Layer {
  const objects = build.objects.map((object) => ({ ...object, unresolved: [], doubts: doubtsOf(object, build.gaps) }));
  return { ...build, folder, objects };
}

async function converge(builder: Builder, repository: Repository, roots: Layer[]): Promise<Cluster> {
  let cluster = clusterOf(roots, []);
  for (let round = 0, last = ''; round <= LIMITS.kustomizationDepth; round += 1) {
    const { objects } = cluster;
    const digest = digestOf(objects.map(({ body, by }) => [body, by && idOf(by)]));
    if (digest === last) return cluster;
    last = digest;
    const found = objects.filter((it) => isFluxKustomization(it) && !isRemote(it));
    const kustomizations = [...new Map(found.map((it) => [idOf(it), it])).values()];
    if (kustomizations.length > LIMITS.kustomizations) break;
    cluster = clusterOf(roots, await Promise.all(kustomizations.map((it) => apply(builder, repository, it, objects))));
  }
  const limits = `more than ${LIMITS.kustomizations}, or nested more than ${LIMITS.kustomizationDepth} deep`;
  const place = roots[0]?.folder ?? [...(roots[0]?.inputs ?? [])].join();
  throw new UsageError(printable(`The Flux Kustomizations below ${place} are ${limits}. Use fewer.`));
}

/** A root's object gives way to the same one as a Kustomization applies it. */
function clusterOf(roots: Layer[], applied: Layer[]): Cluster {
  const taken = new Set(applied.flatMap(({ objects }) => objects.map(({ file }) => file)));
  const rest = roots.map((root) => ({ ...root, objects: root.objects.filter(({ file }) => !taken.has(file)) }));
  const layers = [...rest, ...applied];
  const inputs = new Set(layers.flatMap((layer) => [...layer.inputs]));
  return { layers, objects: layers.flatMap(({ objects }) => objects), inputs };
}

async function apply(
  builder: Builder,
  repository: Repository,
  by: AppliedObject,
  all: AppliedObject[],
): Promise<Layer> {
  const folder = folderAt(textAt(by.body, 'spec', 'path') ?? '');
  const source = sourceFilesOf(by, all, repository);
  const gap = (what: string, cause: Gap['cause']): Gap => ({
    message: `Kustomization ${by.name} in ${by.file} ${what}`,
    subject: by.name,
    cause,
    altersObjects: true,
  });
  if (!source?.tree.hasFolder(folder)) {
    const why = source
      ? gap(`applies ${folder}, which has no manifests in this repository`, 'missing')
      : gap('takes its files from another source, which is not fetched', 'source');
    return { folder, by, objects: [], inputs: new Set(), gaps: [why] };
  }
  const build = await builder.build(source.tree, folder, additionsOf(by, source.tree, folder));
  const gaps = [
    ...build.gaps,
    ...(source.isPartial ? [gap('has an artifact that is only in part copied from here', 'source')] : []),
  ];
  const variables = variablesOf(by, all);
  const isPatchUnknown = by.unresolved.some(([, key]) => key === 'patches' || key === 'components');
  const doubts = [
    ...by.doubts,
    ...variables.doubts,
    ...(isPatchUnknown ? [gap('has a patch with a variable that is not known', 'missing').message] : []),
  ];
  const objects = build.objects.map((object): AppliedObject => {
    const { body, unresolved, isUncertain } = substituted(object, variables);
    const [name = '', namespace] = ['name', 'namespace'].map((key) => textAt(body, 'metadata', key));
    const own = isUncertain
      ? [`${variables.absent.join(' or ')}, which is not in the repository, may override a variable`]
      : [];
    return {
      ...object,
      name,
      namespace,
      body,
      by,
      unresolved,
      doubts: [...new Set([...doubtsOf(object, gaps), ...doubts, ...own])],
    };
  });
  return { folder, by, objects, inputs: new Set([...build.inputs, ...variables.files]), gaps };
}

/** Which kustomization has generated an object is not known, so any gap may bear on it. */
function doubtsOf({ through, isGenerated }: BuiltObject, gaps: Gap[]): string[] {
  const bears = ({ within }: Gap): boolean => within === undefined || isGenerated || through.includes(within);
  return gaps.filter((gap) => gap.altersObjects && bears(gap)).map(({ message }) => message);
}

/** What kustomize-controller writes into the folder's kustomization before it builds. */
function additionsOf({ body: { spec } }: BuiltObject, tree: Tree, folder: string): Mapping {
  const list = (key: string): unknown[] => entriesOf(valueAt(spec, [key]));
  const isOptional = valueAt(spec, ['ignoreMissingComponents']) === true;
  const additions = {
    namespace: textAt(spec, 'targetNamespace'),
    namePrefix: textAt(spec, 'namePrefix'),
    nameSuffix: textAt(spec, 'nameSuffix'),
    images: list('images'),
    patches: list('patches').map((it) => ({ patch: textAt(it, 'patch') ?? '', target: valueAt(it, ['target']) })),
    components: list('components').filter(
      (it) => !isOptional || tree.hasFolder(folderAt(posix.join(folder, String(it)))),
    ),
    patchesStrategicMerge: list('patchesStrategicMerge').map((it) => JSON.stringify(it)),
    patchesJson6902: list('patchesJson6902').map((it) => ({
      patch: JSON.stringify(valueAt(it, ['patch'])),
      target: valueAt(it, ['target']),
    })),
  };
  return Object.fromEntries(Object.entries(additions).filter(([, value]) => value !== undefined && value.length > 0));
}
