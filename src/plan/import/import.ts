import { Document, isScalar, visit } from 'yaml';
import { BadInput } from '../../protocol/errors.js';
import { digestOf, type Mapping } from '../json.js';
import { formatMistake, formatPath, InvalidDocument, type Mistake, printable } from '../mistakes.js';
import { readPlan } from '../read.js';
import { check } from '../schema/check.js';
import { API_VERSION, KIND } from '../schema/document.js';
import { namespace, PLAN_NAME, planName } from '../schema/names.js';
import type { NamedText } from '../yaml/text.js';
import { type Manifest, manifestsOf } from './manifests.js';
import { orderPlans, preparesByWaiting } from './suc-order.js';
import { isSucPlan, readSucPlan, type SucPlan } from './suc-plan.js';
import { stepOf } from './suc-step.js';

export interface ImportOptions {
  /** Of the new plan. Default: what the names of the imported objects begin with. */
  name?: string;
  /** For objects that name none. */
  namespace?: string;
}

export interface Imported {
  yaml: string;
  /** The same plan as plain JSON. */
  document: Mapping;
  /** One line for each thing that is not carried over as it was. They never hold a Secret's data. */
  warnings: string[];
}

interface ImportedStep {
  step: Mapping;
  source: Manifest;
}

/** Turns system-upgrade-controller Plans into one valid plan. Throws BadInput if there are none, or one is broken. */
export function importPlans(inputs: NamedText[], options: ImportOptions = {}): Imported {
  checkOptions(options);
  const notes: Mistake[] = [];
  const manifests = withoutRepeats(gather(inputs, manifestsOf).flat(), notes);
  const steps = sucSteps(manifests.filter(isSucPlan), options, notes);
  if (steps.length === 0) {
    const where = inputs.length === 1 ? inputs[0]?.name : `these ${inputs.length} files`;
    throw new BadInput(
      printable(
        `There is no system-upgrade-controller Plan in ${where}. Give files with "apiVersion: upgrade.cattle.io/v1" and "kind: Plan".`,
      ),
    );
  }
  for (const other of manifests.filter((manifest) => !isSucPlan(manifest)))
    notes.push(other.locate({ path: [], message: leftOut(other) }));

  const document = documentOf(options.name ?? commonName(steps), steps);
  validate(document, steps);
  return { yaml: print(document), document, warnings: notes.sort(byPlace).map(formatMistake) };
}

function checkOptions({ name, namespace: given }: ImportOptions): void {
  const mistakes: Mistake[] = [];
  check(planName.optional(), name, ['--name'], mistakes);
  check(namespace.optional(), given, ['--namespace'], mistakes);
  if (mistakes.length > 0) throw new InvalidDocument(mistakes);
}

function sucSteps(manifests: Manifest[], options: ImportOptions, notes: Mistake[]): ImportedStep[] {
  const plans = gather(manifests, (manifest): SucPlan =>
    readSucPlan(manifest, (path, message) => {
      notes.push({
        ...manifest.locate({ path, message: `Plan ${manifest.name}: ${formatPath(path)}: ${message}` }),
        path: [],
      });
    }),
  );
  const taken = new Set<string>();
  return orderPlans(plans).map((plan) => {
    const name = freeName(plan.manifest.name, taken);
    if (name !== plan.manifest.name)
      plan.warn(['metadata', 'name'], `another Plan has this name, so its step is called ${name}.`);
    return {
      step: stepOf(plan, { name, namespace: options.namespace, keepPrepare: !preparesByWaiting(plan, plans) }),
      source: plan.manifest,
    };
  });
}

/** Like `map`, but reports the mistakes of all entries at once. */
function gather<T, R>(entries: T[], read: (entry: T) => R): R[] {
  const mistakes: Mistake[] = [];
  const results = entries.flatMap((entry) => {
    try {
      return [read(entry)];
    } catch (error) {
      if (!(error instanceof InvalidDocument)) throw error;
      for (const mistake of error.mistakes) mistakes.push(mistake);
      return [];
    }
  });
  if (mistakes.length > 0) throw new InvalidDocument(mistakes);
  return results;
}

function withoutRepeats(manifests: Manifest[], notes: Mistake[]): Manifest[] {
  const seen = new Set<string>();
  return manifests.filter((manifest) => {
    const digest = digestOf(manifest.body);
    if (!isSucPlan(manifest) || !seen.has(digest)) return seen.add(digest);
    notes.push(
      manifest.locate({ path: [], message: `Plan ${manifest.name} is in the input twice, and is imported once.` }),
    );
    return false;
  });
}

function leftOut({ kind, name }: Manifest): string {
  if (kind === '') return 'this document is not a Kubernetes object, and is left out.';
  const needed = ['Secret', 'ConfigMap', 'ServiceAccount'].includes(kind)
    ? ' Keep it in the cluster if the Jobs use it.'
    : '';
  return `${[kind, name].join(' ').trim()} is not a Plan, and is left out.${needed}`;
}

function freeName(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let number = 2; taken.has(name); number += 1) name = `${wanted.slice(0, 58)}-${number}`;
  taken.add(name);
  return name;
}

function commonName(steps: ImportedStep[]): string {
  const [first = [], ...others] = steps.map(({ source }) => source.name.split('-'));
  const differs = first.findIndex((word, index) => others.some((words) => words[index] !== word));
  const name = (differs === -1 ? first : first.slice(0, differs)).join('-');
  return PLAN_NAME.test(name) ? name : 'imported';
}

/** Windows that all steps share become the plan's. */
function documentOf(name: string, imported: ImportedStep[]): Mapping {
  const steps = imported.map(({ step }) => step);
  const shared = new Set(steps.map(({ windows }) => JSON.stringify(windows))).size === 1;
  const spec = shared
    ? { windows: steps[0]?.windows, steps: steps.map((step) => ({ ...step, windows: undefined })) }
    : { steps };
  return JSON.parse(JSON.stringify({ apiVersion: API_VERSION, kind: KIND, metadata: { name }, spec })) as Mapping;
}

/** Blames the imported object, because the plan that is invalid was never shown. */
function validate(document: Mapping, steps: ImportedStep[]): void {
  try {
    readPlan(document);
  } catch (error) {
    if (!(error instanceof InvalidDocument)) throw error;
    throw new InvalidDocument(
      error.mistakes.map((mistake) => {
        const source = steps[Number(mistake.path[2])]?.source;
        if (!source) return mistake;
        const message = `${source.kind} ${source.name} cannot be imported: ${formatPath(mistake.path.slice(3))}: ${mistake.message}`;
        return { ...source.locate({ path: ['spec', ...mistake.path.slice(4)], message }), path: [] };
      }),
    );
  }
}

function byPlace(a: Mistake, b: Mistake): number {
  return (a.file ?? '').localeCompare(b.file ?? '', 'en') || (a.position?.line ?? 0) - (b.position?.line ?? 0);
}

function print(plan: Mapping): string {
  const document = new Document(plan, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every((entry) => isScalar(entry) && /^[\w./-]{1,30}$/.test(String(entry.value)));
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
