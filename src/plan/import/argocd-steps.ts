import { posix } from 'node:path';
import { UsageError } from '../../protocol/errors.js';
import { repositoryKey } from '../git-remote.js';
import { type Mapping, valueAt } from '../json.js';
import { formatPath, type Path, printable, quote, type ValidationIssue } from '../validation.js';
import { isExact } from '../version-range.js';
import { type Application, applicationsOf, isArgoObject, LIVE, noteAt } from './argocd-applications.js';
import { DEPENDENCY_FILES, dependenciesOf, destinationOf, isFixedRevision } from './argocd-sources.js';
import { LOCAL_CLUSTER, partName, type Source, sourcesOf, wordAt } from './argocd-sources.js';
import type { FluxOptions } from './flux-steps.js';
import { fileOf } from './flux-release.js';
import type { Manifest } from './manifests.js';
import { mistakesIn } from './step-mistakes.js';

export { isArgoObject };

/** A chart of an Application whose version is in a file. */
interface Found {
  application: Application;
  source: Source;
  /** What to call its step. */
  title: string;
  /** What tells it from the Application's other charts of the same release name, if there are any. */
  part?: string;
  chart: { repository: string; chart: string; version: string };
  holder: Manifest;
  field: string;
  branch?: string;
  warn: (message: string) => void;
}

interface Input {
  options: FluxOptions;
  notes: ValidationIssue[];
  /** The file that lists a chart's dependencies, by the chart's folder. */
  charts: Map<string, Manifest>;
  /** Those that an Application deploys. */
  used: Set<Manifest>;
}

/** A step without its name for each chart that Argo CD deploys to one cluster, in the order of the sync waves. */
export function argoSteps(
  all: readonly Manifest[],
  options: FluxOptions,
  notes: ValidationIssue[],
): { step: Mapping; source: Manifest }[] {
  const first = all.find(isArgoObject);
  if (first && options.git === undefined) {
    const message = 'Argo CD would undo a hop that is not in Git, so its Applications are left out. Add --git URL.';
    notes.push(noteAt(first, [], [message]));
    return [];
  }
  const input: Input = { options, notes, charts: chartsIn(all, options), used: new Set() };
  const isInCheckout = (it: Manifest): boolean => options.checkouts?.get(fileOf(it))?.isCertain === true;
  const pathOf = (it: Manifest): string => options.checkouts?.get(fileOf(it))?.file ?? fileOf(it);
  const applications = applicationsOf(all, { notes, folders: [...input.charts.keys()], isInCheckout, pathOf });
  const found = inOneCluster(
    applications.flatMap((it) => chartsOf(it, input)),
    options.destination,
  );
  if (first || !all.some(({ group }) => group.endsWith('.fluxcd.io'))) warnOfUnused(input);
  return found.flatMap((it) => {
    const step = stepOf(it, input);
    const causes = mistakesIn(step);
    if (causes) it.warn(`it is left out: ${causes}${causes.includes('{{') ? ` ${LIVE}` : ''}`);
    return causes ? [] : [{ step, source: { ...it.application.holder, name: it.title } }];
  });
}

function chartsIn(all: readonly Manifest[], { checkouts }: FluxOptions): Map<string, Manifest> {
  const charts = new Map<string, Manifest>();
  for (const name of DEPENDENCY_FILES) {
    for (const manifest of all.filter((it) => it.kind === '' && posix.basename(fileOf(it)) === name)) {
      const folder = posix.dirname(checkouts?.get(fileOf(manifest))?.file ?? fileOf(manifest));
      const isChart = name === 'Chart.yaml' || dependenciesOf(manifest.body).length > 0;
      if (isChart && !charts.has(folder)) charts.set(folder, manifest);
    }
  }
  return charts;
}

function chartsOf(application: Application, input: Input): Found[] {
  const sources = sourcesOf(application.body.spec);
  if (sources.length === 0) {
    const isHydrated = valueAt(application.body, ['spec', 'sourceHydrator']);
    application.warn([], `it is left out: ${isHydrated ? 'a sourceHydrator is not supported' : 'it has no source'}.`);
  }
  const found = sources.flatMap((source) => {
    if (source.chart) return pulled(application, source, source.chart);
    return source.folder === undefined ? [] : inFolder(application, source, input);
  });
  return found.length === 1 ? found.map((it) => ({ ...it, title: application.name })) : found;
}

function pulled(application: Application, source: Source, { repository, name }: Required<Source>['chart']): Found[] {
  const warn = (message: string): void => application.warn([...source.at, 'targetRevision'], message);
  const place = application.fieldOf(source);
  if ('cause' in place) warn(`it is left out: ${place.cause}. Write its step with via.git.file and field.`);
  else if (source.targetRevision.startsWith('sha256:')) warn('it is left out: a digest is no version. Write the tag.');
  else {
    const chart = { repository, chart: name, version: source.targetRevision.replace('_', '+') || '*' };
    const title = titleFor(application, source.releaseName ?? name);
    const namesakes = sourcesOf(application.body.spec).filter(
      (it) => it.chart && it.releaseName === source.releaseName,
    );
    const part = namesakes.length > 1 ? name : undefined;
    return [{ application, source, title, part, chart, holder: application.holder, field: place.field, warn }];
  }
  return [];
}

function titleFor({ name }: Application, part: string): string {
  const word = part.toLowerCase().replace(/[^a-z\d]+/g, '-');
  return word.startsWith(name) ? word : `${name}-${word}`;
}

/** The dependencies of an umbrella chart. */
function inFolder(application: Application, source: Source, input: Input): Found[] {
  const { folder = '.', repoURL, targetRevision } = source;
  const holder = source.isOtherTool ? undefined : input.charts.get(folder);
  const isOurs = repositoryKey(repoURL) === repositoryKey(input.options.git ?? '');
  const dependencies = dependenciesOf(holder?.body);
  if (holder) input.used.add(holder);
  if (!holder || dependencies.length === 0 || isFixedRevision(targetRevision)) {
    application.warn([...source.at, 'path'], `it is left out: ${whyNotUmbrella(source, holder, isOurs)}`);
    return [];
  }
  if (!isOurs)
    application.warn([...source.at, 'repoURL'], 'this is not the address in --git. Check that it is that repository.');
  const branch = ['', 'HEAD'].includes(targetRevision) ? undefined : targetRevision;
  return dependencies.flatMap(({ index, name, key, version, repository, condition, field }): Found[] => {
    const warn = (message: string, path: Path = ['dependencies', index, 'version']): void =>
      void input.notes.push(noteAt(holder, path, [`Application ${application.name}`, formatPath(path), message]));
    if (!/^(https?|oci):\/\//i.test(repository)) {
      const message = 'it is left out: only a dependency with the URL of a chart repository has versions to walk.';
      warn(message, ['dependencies', index]);
      return [];
    }
    if (condition) warn('it may be switched off. If it is, remove its step.', ['dependencies', index, 'condition']);
    const chart = { repository, chart: name, version: version || '*' };
    const part = dependencies.length > 1 ? key : undefined;
    return [{ application, source, title: titleFor(application, key), part, chart, holder, field, branch, warn }];
  });
}

function whyNotUmbrella(source: Source, chart: Manifest | undefined, isOurs: boolean): string {
  if ([source.folder, source.targetRevision].some((it) => it?.includes('{{')))
    return `its template cannot be worked out from the files. ${LIVE}`;
  if (source.isOtherTool) return 'Helm does not render it.';
  if (isFixedRevision(source.targetRevision))
    return 'it is at a Git tag or commit, which has no chart versions to walk. Take the chart from a chart repository.';
  if (chart) return 'its chart is in Git and has no dependencies, so there are no versions to walk.';
  return isOurs ? 'the input has no Chart.yaml in that folder.' : 'its folder is in another Git repository.';
}

/** By default Argo CD's own cluster if anything goes there, or else the first. */
function inOneCluster(found: Found[], wanted: string | undefined): Found[] {
  const clusterOf = ({ application }: Found): string => destinationOf(application.body.spec);
  const clusters = found.map(clusterOf);
  const chosen = wanted ?? (clusters.includes(LOCAL_CLUSTER) ? LOCAL_CLUSTER : clusters[0]);
  if (wanted !== undefined && !clusters.includes(wanted)) {
    const remedy = clusters.length > 0 ? `Name one of: ${[...new Set(clusters)].join(', ')}.` : 'Remove the option.';
    throw new UsageError(printable(`--destination: no Application deploys a chart to ${quote(wanted)}. ${remedy}`));
  }
  for (const it of found.filter((other) => clusterOf(other) !== chosen)) {
    const remedy = `For that one, import with --destination ${clusterOf(it)}`;
    const cause = `it deploys to ${clusterOf(it)}, and this plan is for ${chosen}`;
    it.application.warn(['destination'], `it is left out: ${cause}. ${remedy}`);
  }
  const kept = found.filter((it) => clusterOf(it) === chosen);
  if (chosen !== LOCAL_CLUSTER) {
    const remedy = "Set the plan's context to that cluster, and each step's via.argocd.context to Argo CD's.";
    kept[0]?.application.warn(['destination'], `this plan is for ${chosen}. ${remedy}`);
  }
  return kept;
}

function warnOfUnused({ charts, used, notes }: Input): void {
  for (const chart of charts.values()) {
    if (used.has(chart) || dependenciesOf(chart.body).length === 0) continue;
    const cause = 'no Application of the input deploys this chart, so its dependencies are left out.';
    notes.push(noteAt(chart, ['dependencies'], [`${cause} ${LIVE}`]));
  }
}

function stepOf(found: Found, { options }: Input): Mapping {
  const { application, source, part, chart } = found;
  const releaseName = source.releaseName ?? application.name;
  const namespace = wordAt(source.helm, 'namespace') || wordAt(application.body, 'spec', 'destination', 'namespace');
  if (!namespace) application.warn(['destination'], 'it names no namespace, so "default" is assumed.');
  return {
    release: {
      name: part === undefined ? releaseName : partName(releaseName, part),
      namespace: namespace || 'default',
      ...chart,
      via: {
        git: gitKeys(found, options),
        argocd: {
          application: application.name,
          namespace: application.namespace === 'argocd' ? undefined : application.namespace,
        },
      },
    },
  };
}

function gitKeys({ chart: { version }, holder, field, branch, warn }: Found, options: FluxOptions): Mapping {
  const checkout = options.checkouts?.get(fileOf(holder));
  const file = checkout?.file ?? `${holder.name}.yaml`;
  if (!checkout?.isCertain) warn(`it was not read from a Git checkout, so via.git.file is a guess: ${file}. Check it.`);
  const remedy = 'Commit the deployed version here, and leave the range to the plan.';
  if (!isExact(version)) warn(`Argo CD follows "${version}" by itself, past any gate. ${remedy}`);
  return { url: options.git, branch: branch ?? options.branch ?? checkout?.branch, file, field };
}
