import { Document, isScalar, visit } from 'yaml';
import { UsageError } from '../../protocol/errors.js';
import { digestOf, type Mapping } from '../json.js';
import { formatPath, InvalidDocument, type ValidationIssue, printable } from '../validation.js';
import { readPlan } from '../read.js';
import { API_VERSION, KIND } from '../schema/document.js';
import { PLAN_NAME } from '../schema/names.js';
import { argoSteps, isArgoObject } from './argocd-steps.js';
import { isFluxSource, isHelmRelease } from './flux-release.js';
import { fluxSteps } from './flux-steps.js';
import { type Input, manifestsIn } from './inputs.js';
import type { Manifest } from './manifests.js';
import type { Rendering } from './rendering.js';
import { checkOptions, type ImportOptions, withOptions } from './step-options.js';
import { orderPlans, preparesByWaiting } from './suc-order.js';
import { isSucPlan, readSucPlan, type SucPlan } from './suc-plan.js';
import { stepOf } from './suc-step.js';
import { atVersionPlaces } from './version-place.js';
import { allWarnings, byPlace, groupedWarnings, type Note } from './warnings.js';

const FLUX_MUST_YIELD =
  'These steps run helm themselves, and are refused while Flux has the release. Import with --git URL to hop through Git, or first: tidegate flux suspend helmrelease/NAME -n NAMESPACE';

const TOO_MUCH = 'Import fewer folders, use --exclude, or leave the values to Flux with --git.';

export interface Imported {
  yaml: string;
  /** The same plan as plain JSON. */
  document: Mapping;
  /** One line for each thing that is not carried over as it was. They never hold a Secret's data. */
  warnings: string[];
  /** The same, with one entry for each kind that has many. */
  grouped: string[];
}

interface ImportedStep {
  step: Mapping;
  source: Manifest;
}

/**
 * Turns system-upgrade-controller Plans, HelmReleases and Argo CD's Applications into one valid plan. The inputs are taken
 * as they are written. Throws UsageError if there are none, or one is broken.
 */
export function importPlans(inputs: Input[], given: ImportOptions = {}, renderings: Rendering[] = []): Imported {
  checkOptions(given);
  const notes: Note[] = renderings.flatMap((it) => it.notes);
  const options = {
    ...given,
    origins: new Map(renderings.flatMap(({ origins }) => [...origins])),
    doubts: new Map(inputs.flatMap(({ name, doubt }) => (doubt ? [[name, doubt] as const] : []))),
  };
  const written = gather(inputs, (input) => manifestsIn(input, notes)).flat();
  const manifests = withoutRepeats([...renderings.flatMap((it) => it.manifests), ...written], notes);
  const nodeSteps = sucSteps(manifests.filter(isSucPlan), options, notes);
  const steps = [...nodeSteps, ...releaseSteps(manifests, options, notes, nodeSteps)];
  if (steps.length === 0) throw nothingToImport(inputs, manifests, notes);
  // Beside HelmReleases, a repository is full of other objects, and nobody expects a step for them.
  const isUsed = (manifest: Manifest): boolean => isImportable(manifest) || isFluxSource(manifest);
  for (const other of nodeSteps.length > 0 ? written.filter((manifest) => !isUsed(manifest)) : [])
    notes.push({ ...other.locate({ path: [], message: leftOut(other) }), topic: 'not a Plan' });

  const document = documentOf(options.name ?? commonName(steps), steps);
  validate(document, steps);
  const last = steps.length > nodeSteps.length && options.git === undefined ? [FLUX_MUST_YIELD] : [];
  const [warnings, grouped] = [
    [...allWarnings(notes), ...last],
    [...groupedWarnings(notes), ...last],
  ];
  return { yaml: print(document), document, warnings, grouped };
}

function isImportable(manifest: Manifest): boolean {
  return isSucPlan(manifest) || isHelmRelease(manifest) || isArgoObject(manifest);
}

function nothingToImport(inputs: Input[], manifests: Manifest[], notes: Note[]): UsageError {
  if (manifests.some(isImportable) && notes.length > 0) return new InvalidDocument(notes.sort(byPlace));
  const where = inputs.length === 1 ? inputs[0]?.name : `these ${inputs.length} files`;
  const message = `There is no system-upgrade-controller Plan in ${where}, no Flux HelmRelease and no Argo CD Application. Give files with a Plan of upgrade.cattle.io, a HelmRelease of helm.toolkit.fluxcd.io, or an Application of argoproj.io.`;
  return new UsageError([printable(message), ...groupedWarnings(notes)].join('\n'));
}

function releaseSteps(all: Manifest[], options: ImportOptions, notes: Note[], earlier: ImportedStep[]): ImportedStep[] {
  const taken = new Set(earlier.map(({ step }) => String(step.name)));
  const applications = atVersionPlaces(argoSteps(all, options, notes), options, notes);
  return [...fluxSteps(all, options, notes), ...applications].map(({ step, source }) => ({
    step: { name: freeName(source.name.slice(0, 63).replace(/[-.]+$/, ''), taken), ...withOptions(step, options) },
    source,
  }));
}

function sucSteps(manifests: Manifest[], options: ImportOptions, notes: ValidationIssue[]): ImportedStep[] {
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
  const issues: ValidationIssue[] = [];
  const results = entries.flatMap((entry) => {
    try {
      return [read(entry)];
    } catch (error) {
      if (!(error instanceof InvalidDocument)) throw error;
      for (const issue of error.mistakes) issues.push(issue);
      return [];
    }
  });
  if (issues.length > 0) throw new InvalidDocument(issues);
  return results;
}

function withoutRepeats(manifests: Manifest[], notes: ValidationIssue[]): Manifest[] {
  const seen = new Set<string>();
  return manifests.filter((manifest) => {
    const digest = digestOf(manifest.body);
    if (!isImportable(manifest) || !seen.has(digest)) return seen.add(digest);
    notes.push(
      manifest.locate({
        path: [],
        message: `${manifest.kind} ${manifest.name} is in the input twice, and is imported once.`,
      }),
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
      error.mistakes.map((issue) => {
        const source = steps[Number(issue.path[2])]?.source;
        if (!source) return { ...issue, message: `${issue.message} ${TOO_MUCH}` };
        const message = `${source.kind} ${source.name} cannot be imported: ${formatPath(issue.path.slice(3))}: ${issue.message}`;
        return { ...source.locate({ path: ['spec', ...issue.path.slice(4)], message }), path: [] };
      }),
    );
  }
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
