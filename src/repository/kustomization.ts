import { posix } from 'node:path';
import { textAt } from '../plan/import/manifests.js';
import { entriesOf, isMapping, type Mapping } from '../plan/json.js';
import { documentsIn, documentsOf } from './objects.js';
import type { SourceFile } from './tree.js';

/** The keys of a kustomization that name no file. */
const INLINE_KEYS = `apiVersion kind namespace namePrefix nameSuffix commonLabels labels commonAnnotations images
  imageTags replicas vars sortOptions generatorOptions`.split(/\s+/);
const FILE_KEYS = `resources bases components patches patchesStrategicMerge patchesJson6902 replacements crds
  configurations openapi configMapGenerator secretGenerator transformers`.split(/\s+/);
const PROGRAM_KEYS = ['helmCharts', 'helmChartInflationGenerator', 'generators'];
/** The built-in transformers that read no file. */
const INLINE_TRANSFORMER =
  /^(Namespace|Prefix|Suffix|PrefixSuffix|Label|Annotations|ImageTag|ReplicaCount)Transformer$/;

/** Resolves what a kustomization names. A method that finds nothing records that. */
export interface References {
  /** Some base or file was left out, so a patch may find no object. */
  readonly lacksResources: boolean;
  resource(reference: unknown, isComponent: boolean): string | undefined;
  read(reference: unknown): SourceFile | undefined;
  /** Returns the name of a new file beside the kustomization. */
  write(content: Buffer | string): string;
  skip(what: string, cause: 'plugin' | 'encrypted' | 'missing'): undefined;
}

/**
 * A kustomization with every reference replaced. Only known keys are carried over, at each level that can name a file,
 * since kustomize would fetch a URL from any of them.
 */
export function rewritten(written: Mapping, additions: Mapping, references: References): Mapping {
  const given = pick(written, [...INLINE_KEYS, ...FILE_KEYS, ...PROGRAM_KEYS]);
  for (const [key, value] of Object.entries(additions))
    given[key] = Array.isArray(value) ? [...entriesOf(given[key]), ...entriesOf(value)] : value;
  for (const key of PROGRAM_KEYS.filter((it) => entriesOf(given[it]).length > 0))
    references.skip(`has ${key}, which are not run`, 'plugin');

  const each = (key: string, change: (entry: unknown) => unknown): unknown[] =>
    entriesOf(given[key]).flatMap((entry) => (entry === null ? [] : (change(entry) ?? [])));
  const copy = (reference: unknown): string | undefined => copyOf(reference, references);
  const schema = copyOf(pick(given.openapi, ['path']).path, references);
  const result = {
    ...pick(given, INLINE_KEYS),
    resources: ['resources', 'bases'].flatMap((key) => each(key, (entry) => references.resource(entry, false))),
    components: each('components', (entry) => references.resource(entry, true)),
    patches: [
      ...(references.lacksResources ? each('patchesStrategicMerge', (it) => patchOf(asPatch(it), references)) : []),
      ...each('patches', (entry) => patchOf(entry, references)),
    ],
    patchesStrategicMerge: references.lacksResources
      ? []
      : each('patchesStrategicMerge', (entry) => patchOf(asPatch(entry), references).map(({ path }) => path)),
    patchesJson6902: each('patchesJson6902', (entry) => patchOf(entry, references)),
    replacements: each('replacements', (entry) => replacementsOf(entry, references)),
    crds: each('crds', copy),
    configurations: each('configurations', copy),
    openapi: schema && { path: schema },
    configMapGenerator: each('configMapGenerator', (entry) => generatorOf(entry, references)),
    secretGenerator: each('secretGenerator', (entry) => generatorOf(entry, references)),
    transformers: each('transformers', (entry) => transformersOf(entry, references)),
  };
  const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));
  return Object.fromEntries(Object.entries(result).filter(([, value]) => isSet(value)));
}

/** Kustomize reads keys in any letter case. */
function pick(value: unknown, keys: string[]): Mapping {
  const entries = Object.entries(isMapping(value) ? value : {}).flatMap(([written, entry]) => {
    const key = keys.find((it) => it.toLowerCase() === written.toLowerCase());
    return key === undefined || entry === null ? [] : [[key, entry] as const];
  });
  return Object.fromEntries(entries);
}

function copyOf(reference: unknown, references: References): string | undefined {
  const file = reference === undefined ? undefined : references.read(reference);
  return file && references.write(file.content);
}

function isInline(entry: unknown): entry is string {
  return typeof entry === 'string' && /\n|^\s*\{/.test(entry);
}

function asPatch(entry: unknown): Mapping {
  return isInline(entry) ? { patch: entry } : { path: entry };
}

function patchOf(entry: unknown, references: References): Mapping[] {
  const { path, patch, ...rest } = pick(entry, ['path', 'patch', 'target', 'options']);
  const text = typeof patch === 'string' ? patch : references.read(path)?.text;
  if (text === undefined) return [];
  const documents = documentsIn(text);
  if (!documents) return references.skip('has a patch that is no valid YAML', 'missing') ?? [];
  if (documents.length === 0) return [];
  if (rest.target || !references.lacksResources) return [{ ...rest, path: references.write(text) }];
  // With a target, a patch whose object was left out does nothing, where otherwise it would fail the build.
  return documents.map((document) => {
    const [kind, name] = [textAt(document, 'kind'), textAt(document, 'metadata', 'name')];
    const target = {
      kind,
      name: name?.replace(/[^\w-]/g, '\\$&'),
      namespace: textAt(document, 'metadata', 'namespace'),
    };
    return { ...rest, target, path: references.write(JSON.stringify(document)) };
  });
}

/** One that copies from a Secret is not made, since its value would end up in a plan. */
function replacementsOf(entry: unknown, references: References): Mapping[] {
  const { path } = pick(entry, ['path']);
  const file = path === undefined ? undefined : references.read(path);
  const written = path === undefined ? [entry] : ((file && documentsOf(file)?.flat()) ?? []);
  return written
    .map((it) => pick(it, ['source', 'sourceValue', 'targets']))
    .filter(
      ({ source }) =>
        pick(source, ['kind']).kind !== 'Secret' ||
        references.skip('copies from a Secret, which is not read', 'plugin'),
    );
}

function generatorOf(entry: unknown, references: References): Mapping {
  const keys = ['name', 'namespace', 'behavior', 'type', 'options', 'literals', 'files', 'envs', 'env'];
  const { files, envs, env, ...rest } = pick(entry, keys);
  function copy(reference: unknown): string[] {
    const file = references.read(reference);
    // Flux decrypts it first, so the hash in the generated name differs.
    if (file?.text.includes('ENC['))
      references.skip(`generates an object from ${file.path}, which is encrypted`, 'encrypted');
    return file ? [references.write(file.content)] : [];
  }
  return {
    ...rest,
    envs: [...entriesOf(envs), ...(env ? [env] : [])].flatMap(copy),
    files: entriesOf(files).flatMap((source) => {
      const [, key, path = ''] = /^(?:([\w.-]+)=)?(.*)$/s.exec(String(source)) ?? [];
      return copy(path).map((name) => `${key ?? posix.basename(path).replaceAll('=', '-')}=${name}`);
    }),
  };
}

function transformersOf(entry: unknown, references: References): string[] {
  const file = isInline(entry) ? undefined : references.read(entry);
  const documents = isInline(entry) ? documentsIn(entry) : file && documentsOf(file);
  return (documents ?? []).flatMap((document) => {
    const configuration = builtinOf(document, references);
    return configuration ? [references.write(JSON.stringify(configuration))] : [];
  });
}

function builtinOf(document: unknown, references: References): Mapping | undefined {
  const kind = textAt(document, 'apiVersion') === 'builtin' ? (textAt(document, 'kind') ?? '') : '';
  const head = { apiVersion: 'builtin', kind, metadata: { name: textAt(document, 'metadata', 'name') } };
  if (isMapping(document) && INLINE_TRANSFORMER.test(kind)) return document;
  if (kind === 'PatchTransformer') {
    const [patch] = patchOf(document, references);
    return patch && { ...head, ...patch };
  }
  if (kind !== 'ReplacementTransformer') return references.skip('has a transformer that is not run', 'plugin');
  const replacements = entriesOf(pick(document, ['replacements']).replacements);
  return { ...head, replacements: replacements.flatMap((entry) => replacementsOf(entry, references)) };
}
