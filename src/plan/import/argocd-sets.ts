import { entriesOf, isMapping, type Mapping, mapStrings, valueAt } from '../json.js';
import { generate, type Parameters, placesOf, render, soleParameterIn } from './argocd-generators.js';
import { type Source, sourcesOf, wordAt } from './argocd-sources.js';

// The Applications that an ApplicationSet makes, and where it has their versions.

interface Template {
  body: unknown;
  /** Where the ApplicationSet has it. */
  field: string;
}

export interface Member {
  /** Its `metadata` and `spec`. */
  body: Mapping;
  parameters: Parameters;
  /** The generator's own, if any, and then the ApplicationSet's. */
  templates: Template[];
}

/** `unknown` are the kinds of generator whose Applications are missing. */
export function membersOf(set: unknown, folders: readonly string[] = []): { members: Member[]; unknown: string[] } {
  const parts = entriesOf(valueAt(set, ['spec', 'generators'])).map((generator, index) => {
    const field = `spec.generators.${index}`;
    const templates = [...ownTemplates(generator, field), commonTemplate(set)];
    const template = templates.map(({ body }) => body).reduce((over, base) => overlay(base, over));
    const { sets, unknown } = generate(generator, field, folders);
    const members = sets.map((parameters): Member => {
      const body = mapStrings(template, (text) => render(text, parameters));
      return { body: isMapping(body) ? body : {}, parameters, templates };
    });
    return { members, unknown };
  });
  return { members: parts.flatMap((it) => it.members), unknown: [...new Set(parts.flatMap((it) => it.unknown))] };
}

function commonTemplate(set: unknown): Template {
  return { body: valueAt(set, ['spec', 'template']), field: 'spec.template' };
}

function ownTemplates(generator: unknown, field: string): Template[] {
  return Object.entries(isMapping(generator) ? generator : {}).flatMap(([kind, body]) => {
    const template = valueAt(body, ['template']);
    return isMapping(template) ? [{ body: template, field: `${field}.${kind}.template` }] : [];
  });
}

function overlay(base: unknown, over: unknown): unknown {
  if (!isMapping(base) || !isMapping(over)) return over === '' ? base : (over ?? base);
  const keys = new Set([...Object.keys(base), ...Object.keys(over)]);
  return Object.fromEntries([...keys].map((key) => [key, overlay(valueAt(base, [key]), valueAt(over, [key]))]));
}

/** A field, or why there is none. */
export type Whereabouts = { field: string } | { cause: string };

/** The field of an ApplicationSet that gives one of its Applications the version of a source. */
export function versionFieldIn(set: unknown, application: string, source: Source, members?: Member[]): Whereabouts {
  if (wordAt(set, 'spec', 'templatePatch').includes('targetRevision'))
    return { cause: 'its templatePatch sets a targetRevision' };
  const member = (members ?? membersOf(set).members).find((it) => wordAt(it.body, 'metadata', 'name') === application);
  const generators = valueAt(set, ['spec', 'generators']);
  const possible = entriesOf(generators).flatMap((it, index) => ownTemplates(it, `spec.generators.${index}`));
  const [written, rival] = (member?.templates ?? [...possible, commonTemplate(set)]).flatMap(({ body, field }) => {
    const { targetRevision: text, field: rest } = sourcesOf(valueAt(body, ['spec']))[source.index] ?? {};
    return text ? [{ text, field: `${field}.spec.${rest}.targetRevision` }] : [];
  });
  if (!written) return { cause: 'its template has no targetRevision' };
  if (rival && !member) return { cause: 'several of its templates have a targetRevision' };
  if (!written.text.includes('{{')) return { field: written.field };
  const name = soleParameterIn(written.text);
  if (name === undefined) return { cause: 'its template computes the version' };
  const places = member ? [member.parameters.get(name)] : placesOf(generators, name);
  const fitting = places.length > 1 ? places.filter((it) => it?.value === source.targetRevision) : places;
  const fields = fitting.flatMap((it) => it?.field ?? []);
  if (fields.length > 1) return { cause: `the version may be that of ${fields.slice(0, 5).join(' or ')}` };
  return fields[0] ? { field: fields[0] } : { cause: `the parameter ${name} comes from outside it` };
}
