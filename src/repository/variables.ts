import { stringify } from 'yaml';
import { type Manifest, textAt } from '../plan/import/manifests.js';
import { entriesOf, isMapping, type Mapping, valueAt } from '../plan/json.js';
import { InvalidDocument, type Path } from '../plan/validation.js';
import { parseYaml } from '../plan/yaml/parse.js';
import { envsubst } from '../rules/flux/envsubst.js';
import type { BuiltObject } from './builder.js';
import { isBeside } from './sources.js';

const SWITCH = 'kustomize.toolkit.fluxcd.io/substitute';
const VERSION_KEYS = new Set<unknown>(['version', 'tag', 'semver']);

/** The `postBuild` variables of a Flux Kustomization. */
export interface Variables {
  /** A value is undefined if it is secret or encrypted. */
  values: Map<string, string | undefined>;
  /** The ConfigMaps and Secrets that are not in the repository, and so may set any variable. */
  absent: string[];
  /** The variables that one of those may override. */
  overridable: Set<string>;
  /** The paths of the files that set them. */
  files: string[];
  /** Why a ConfigMap of them may differ from Flux's. */
  doubts: string[];
}

export interface Substitution {
  body: Mapping;
  /** Where a variable could not be filled in, and the text is as it was written. */
  unresolved: Path[];
  /** A variable was filled in that an absent source may override. */
  isUncertain: boolean;
}

export function variablesOf(
  kustomization: BuiltObject,
  objects: readonly (BuiltObject & { doubts: string[] })[],
): Variables {
  const postBuild = valueAt(kustomization.body, ['spec', 'postBuild']);
  const variables: Variables = {
    values: new Map(),
    absent: [],
    overridable: new Set(),
    files: [kustomization.file],
    doubts: [],
  };
  function take(data: unknown): void {
    for (const [name, value] of Object.entries(isMapping(data) ? data : {})) {
      const text = ['string', 'number', 'boolean'].includes(typeof value) ? String(value) : undefined;
      const isKnown = text !== undefined && !/^ENC\[|\$\{/.test(text);
      variables.values.set(name, isKnown ? text.replaceAll('\n', '') : undefined);
      variables.overridable.delete(name);
    }
  }
  for (const ref of entriesOf(valueAt(postBuild, ['substituteFrom']))) {
    const [kind, name] = [textAt(ref, 'kind'), textAt(ref, 'name')];
    const source = objects.find((it) => it.kind === kind && it.name === name && isBeside(it, undefined, kustomization));
    if (source) {
      take(source.body.data);
      variables.files.push(source.file);
      if (kind === 'ConfigMap') variables.doubts.push(...source.doubts.filter((it) => !variables.doubts.includes(it)));
    } else {
      variables.absent.push(`${kind} ${name}`);
      variables.overridable = new Set(variables.values.keys());
    }
  }
  take(valueAt(postBuild, ['substitute']));
  return variables;
}

export function substituted({ body }: Manifest, { values, absent, overridable }: Variables): Substitution {
  const result: Substitution = { body, unresolved: [], isUncertain: false };
  const isOff = ['labels', 'annotations'].some((part) => textAt(body, 'metadata', part, SWITCH) === 'disabled');
  if (isOff || values.size + absent.length === 0) return result;

  function lookup(name: string): string | null | undefined {
    result.isUncertain ||= overridable.has(name);
    return values.has(name) || absent.length > 0 ? values.get(name) : null;
  }
  function fill(text: string, path: Path): string {
    const filled = text.includes('$') ? envsubst(text, lookup) : text;
    if (filled === undefined) result.unresolved.push(path);
    return filled ?? text;
  }
  function visit(value: unknown, path: Path): unknown {
    if (Array.isArray(value)) return value.map((entry, index) => visit(entry, [...path, index]));
    if (typeof value === 'string') return retyped(value, fill(value, path), path);
    if (!isMapping(value)) return value;
    const entries = Object.entries(value).map(([key, entry]) => {
      const name = fill(key, [...path, key]);
      return [name, visit(entry, [...path, name])] as const;
    });
    return Object.fromEntries(entries);
  }
  result.body = visit(body, []) as Mapping;
  return result;
}

/** Flux substitutes in the YAML that kustomize prints, where `"${REPLICAS}"` has lost its quotes, and parses that again. */
function retyped(written: string, filled: string, path: Path): unknown {
  if (filled === written || /^["'|>]/.test(stringify(written, { lineWidth: 0 }))) return filled;
  const dialect = VERSION_KEYS.has(path.at(-1)) && !path.includes('values') ? 'text' : 'kubernetes';
  try {
    const { documents, conversionIssues } = parseYaml({ name: 'variable', text: `value: ${filled}` }, () => dialect);
    return conversionIssues.length > 0 ? filled : valueAt(documents[0]?.value, ['value']);
  } catch (error) {
    if (error instanceof InvalidDocument) return filled;
    throw error;
  }
}
