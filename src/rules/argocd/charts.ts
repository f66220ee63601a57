import { posix } from 'node:path';
import type { Application, Revisions } from '../../adapters/argocd/objects.js';
import { DEPENDENCY_FILES, type Dependency, isFixedRevision } from '../../plan/import/argocd-sources.js';
import { partName, type Source, sourcesOf, wordAt } from '../../plan/import/argocd-sources.js';
import type { GitTarget, Release } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';
import { few } from '../../protocol/text.js';
import { titleOf } from './tracking.js';

// Which of an Application's charts a step is for.

/** What tells one chart of an Application from the others, in its spec and in its history. */
export interface Selector {
  /** As `helm template` is given it. */
  releaseName: string;
  chart: string;
  /** The umbrella chart, if the chart is a dependency. */
  folder?: string;
}

export function releaseNameOf({ metadata }: Application, source: Source): string {
  return source.releaseName ?? metadata.name;
}

export function namespaceOf({ spec }: Application, source: Source): string | undefined {
  return wordAt(source.helm, 'namespace') || spec.destination?.namespace || undefined;
}

export function sourceIn(application: Application, holder: Revisions, selector: Selector): Source | undefined {
  return sourcesOf(holder).find(
    (source) =>
      releaseNameOf(application, source) === selector.releaseName &&
      (selector.folder === undefined ? source.chart?.name === selector.chart : source.folder === selector.folder),
  );
}

/** What a source resolved to: a version, a digest or a commit. */
export function revisionOf({ sources, revision, revisions }: Revisions, { index }: Source): string {
  return (sources?.length ? revisions?.[index] : revision) ?? '';
}

export function isCommit(revision: string): boolean {
  return /^([\da-f]{40}|[\da-f]{64})$/.test(revision);
}

/** Whether two revisions may be one branch. Which one `HEAD` is, only the repository knows. */
export function mayBeSameBranch(...revisions: (string | undefined)[]): boolean {
  const named = revisions.flatMap((it) => (it && it !== 'HEAD' ? [it.replace(/^refs\/heads\//, '')] : []));
  return new Set(named).size <= 1;
}

/** Throws unless the Application deploys the step's chart, under its name and in its namespace. */
export function selectorFor(application: Application, release: Release, git: GitTarget): Selector {
  const title = titleOf(application);
  const sources = sourcesOf(application.spec);
  const isUmbrella = DEPENDENCY_FILES.some((name) => name === posix.basename(git.file));
  const folder = isUmbrella ? posix.dirname(git.file) : undefined;
  const fitting = sources.filter((it) => (isUmbrella ? it.folder === folder : it.chart?.name === release.chart));
  if (fitting.length === 0) throw new TidegateError(`${title} ${whyNoSource(sources, release.chart, folder)}`);
  const names = fitting.map((it) => releaseNameOf(application, it));
  // A dependency's alias is known only from Git, so `dependencyFor` judges the rest of such a name.
  const isCalled = (name: string): boolean =>
    isUmbrella ? release.name.startsWith(`${name}-`) : release.name === partName(name, release.chart);
  const source = fitting[names.includes(release.name) ? names.indexOf(release.name) : names.findIndex(isCalled)];
  if (!source)
    throw new TidegateError(`${title} calls that release ${few(names, ' or ')}; correct the step's \`name\``);
  const namespace = namespaceOf(application, source) ?? release.namespace;
  if (namespace !== release.namespace)
    throw new TidegateError(`${title} deploys to the namespace ${namespace}; correct the step's \`namespace\``);
  if (isUmbrella) requireOnBranch(title, source, git);
  return { releaseName: releaseNameOf(application, source), chart: release.chart, folder };
}

function whyNoSource(sources: Source[], chart: string, folder: string | undefined): string {
  const folders = sources.flatMap((it) => it.folder ?? []);
  if (folder !== undefined)
    return `does not deploy the folder ${folder}${folders.length > 0 ? `, but ${few(folders, ', ')}` : ''}; correct via.git.file or via.argocd.application`;
  const charts = sources.flatMap((it) => it.chart?.name ?? []);
  if (charts.length > 0) return `deploys the chart ${few(charts, ', ')}, not ${chart}; correct the step's \`chart\``;
  const tagged = sources.find((it) => it.folder !== undefined && isFixedRevision(it.targetRevision));
  return tagged
    ? `takes ${tagged.folder} from Git at ${tagged.targetRevision}, and a Git tag or commit has no chart versions to walk; take the chart from a chart repository or a registry`
    : `takes no chart from a chart repository; if ${chart} is a dependency of a chart in Git, set via.git.file to that one's Chart.yaml`;
}

function requireOnBranch(title: string, { folder, targetRevision, isOtherTool }: Source, { branch }: GitTarget): void {
  if (isOtherTool) throw new TidegateError(`${title} does not render ${folder} with Helm; upgrade it some other way`);
  if (targetRevision === branch) return;
  if (isFixedRevision(targetRevision) || !mayBeSameBranch(targetRevision, branch)) {
    throw new TidegateError(
      `${title} takes ${folder} from Git at ${targetRevision}, which no commit to ${branch ?? 'the default branch'} moves; let it follow a branch, and name that in via.git.branch`,
    );
  }
}

/** Of several dependencies on one chart, the step's name or field says which. */
export function dependencyFor(
  dependencies: readonly Dependency[],
  { releaseName, chart }: Selector,
  { name, field }: { name: string; field?: string },
): Dependency | undefined {
  const fitting = dependencies.filter(
    (it) => it.name === chart && [releaseName, partName(releaseName, it.key)].includes(name),
  );
  if (fitting.length <= 1) return fitting[0];
  return fitting.find((it) => [it.field, `dependencies.${it.index}.version`].includes(field ?? ''));
}
