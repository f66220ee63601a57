import { posix } from 'node:path';
import type { Application } from '../../adapters/argocd/objects.js';
import { readHelmValues } from '../../plan/helm-yaml.js';
import { type Source, sourcesOf, wordAt } from '../../plan/import/argocd-sources.js';
import { entriesOf, isMapping, valueAt } from '../../plan/json.js';
import type { Values } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';
import { mergeValues } from '../values/merge.js';
import { setAtPath } from '../values/path.js';
import { suspectsIn } from '../values/secrecy.js';

// The values that Argo CD gives `helm template` for a source.

/** A file of values, in the repository of one of the Application's sources, or else out of reach. */
export interface ValuesFile {
  /** What messages call it. */
  title: string;
  place?: { source: Source; path: string };
  isOptional: boolean;
}

/** Later ones win. An umbrella chart's own values.yaml comes first. */
export function valuesFilesOf(application: Application, source: Source, all: readonly Source[]): ValuesFile[] {
  const isOptional = valueAt(source.helm, ['ignoreMissingValueFiles']) === true;
  const names = entriesOf(valueAt(source.helm, ['valueFiles'])).map(String);
  // The chart's own values.yaml, as the first, changes nothing.
  const named = (names[0] === 'values.yaml' ? names.slice(1) : names).map((name): ValuesFile => {
    // A URL may hold credentials.
    if (name.includes('://')) return { title: `a value file at a ${name.split(':', 1).join()} address`, isOptional };
    const [first, ...rest] = name.split('/');
    const ref = all.find((it) => it.ref !== undefined && first === `$${it.ref}`);
    const path = substituted(ref ? `/${rest.join('/')}` : name, application);
    const isReachable = (ref ?? source.folder) !== undefined && !/[$*?[{]/.test(path);
    const fromRoot = posix.join(path.startsWith('/') ? '.' : (source.folder ?? '.'), path);
    const place = isReachable && !fromRoot.startsWith('..') ? { source: ref ?? source, path: fromRoot } : undefined;
    return { title: `the value file ${name}`, place, isOptional };
  });
  if (source.folder === undefined) return named;
  const path = posix.join(source.folder, 'values.yaml');
  return [{ title: path, place: { source, path }, isOptional: true }, ...named];
}

/** Of Argo CD's build environment, the variables that the Application alone decides. */
function substituted(text: string, { metadata, spec }: Application): string {
  const known: Record<string, string | undefined> = { NAME: metadata.name, NAMESPACE: spec.destination?.namespace };
  return text.replace(/\$ARGOCD_APP_(\w+)|\$\{ARGOCD_APP_(\w+)\}/g, (whole, bare?: string, braced?: string) => {
    return known[bare ?? braced ?? ''] ?? whole;
  });
}

export interface SourceValues {
  values: Values;
  /** What could not be read. */
  missing: string[];
}

/** Lays `valuesObject`, or else `values`, and then `parameters` over the files' values. */
export function withInlineValues(base: Values, application: Application, { helm }: Source): SourceValues {
  const missing = entriesOf(valueAt(helm, ['fileParameters'])).map((it) => `the file parameter ${wordAt(it, 'name')}`);
  let values = base;
  function lay(title: string, change: () => Values): void {
    try {
      values = change();
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      missing.push(title);
    }
  }
  const object = valueAt(helm, ['valuesObject']);
  lay('helm.values', () =>
    mergeValues(values, isMapping(object) ? object : readHelmValues(wordAt(helm, 'values'), 'helm.values')),
  );
  for (const parameter of entriesOf(valueAt(helm, ['parameters']))) {
    const [name, text] = [wordAt(parameter, 'name'), substituted(wordAt(parameter, 'value'), application)];
    if (text.includes('ARGOCD_')) missing.push(`the parameter ${name}`);
    const escaped = /^\{.*\}$/s.test(text) ? text : text.replace(/(?<!\\),/g, '\\,');
    // To `setAtPath`, quotes make text of a value, and to Helm they are part of it.
    const literal = escaped.replace(/['"]/g, '\\$&').replace(/\\(['"])$/, '\\$1,');
    const isText = valueAt(parameter, ['forceString']) === true;
    lay(`the parameter ${name}`, () => setAtPath(values, name, isText ? `"${literal}"` : literal));
  }
  return { values, missing };
}

/** What an umbrella chart hands to a dependency. */
export function subtreeOf(values: Values, key: string): Values {
  const own = valueAt(values, [key]);
  return mergeValues(isMapping(own) ? own : {}, isMapping(values.global) ? { global: values.global } : {});
}

/** What may be secret in the values that an Application holds itself. Argo CD's errors quote helm's command line. */
export function suspectsOf(application: Application): string[] {
  return sourcesOf(application.spec).flatMap((source) => {
    const { values } = withInlineValues({}, application, source);
    const parameters = entriesOf(valueAt(source.helm, ['parameters']));
    const spelled = parameters.flatMap((it) => {
      const text = wordAt(it, 'value');
      return suspectsIn({ [wordAt(it, 'name')]: [text, text.replaceAll(',', '\\,')] });
    });
    return [...suspectsIn(values), ...spelled];
  });
}
