import { posix } from 'node:path';
import type { Application, Revisions } from '../../../adapters/argocd/objects.js';
import { readHelmValues } from '../../../plan/helm-yaml.js';
import { dependenciesOf, type Dependency, type Source, sourcesOf } from '../../../plan/import/argocd-sources.js';
import type { Values } from '../../../plan/model.js';
import { isExact } from '../../../plan/version-range.js';
import { TidegateError } from '../../../protocol/errors.js';
import { lockFileOf, readChartFile } from '../../../rules/argocd/chart-lock.js';
import { dependencyFor, isCommit, revisionOf, type Selector, sourceIn } from '../../../rules/argocd/charts.js';
import { attemptedOf, comparedOf, failureOf, type Versions } from '../../../rules/argocd/status.js';
import { type SourceValues, subtreeOf, type ValuesFile } from '../../../rules/argocd/values.js';
import { valuesFilesOf, withInlineValues } from '../../../rules/argocd/values.js';
import { mergeValues } from '../../../rules/values/merge.js';
import { type CommittedFiles, unlessTransient } from './committed-files.js';

/** One chart of an Application: its version and values in any part of that one's status. */
export class DeployedChart {
  constructor(
    readonly selector: Selector,
    /** The step's name for the release. */
    readonly name: string,
    readonly files: CommittedFiles,
  ) {}

  get isDependency(): boolean {
    return this.selector.folder !== undefined;
  }

  sourceIn(application: Application, holder: Revisions = application.spec): Source | undefined {
    return sourceIn(application, holder, this.selector);
  }

  /** The last operation's version is looked up only if that has failed. */
  async versionsIn(application: Application): Promise<Versions> {
    const compared = await this.versionAt(application, comparedOf(application));
    const failed = failureOf(application) && attemptedOf(application);
    const attempted = await this.versionAt(application, failed).catch(unlessTransient);
    const declared = this.isDependency ? compared : this.sourceIn(application)?.targetRevision;
    return { declared, compared, attempted };
  }

  /** Undefined if the chart is not there, or if nothing tells what a range came to. */
  async versionAt(application: Application, revisions: Revisions | undefined): Promise<string | undefined> {
    const source = revisions && this.sourceIn(application, revisions);
    if (!source) return undefined;
    const revision = revisionOf(revisions, source);
    if (this.isDependency && !isCommit(revision)) return undefined;
    // For an `oci://` source, the revision is a digest.
    const written = this.isDependency ? await this.versionsAt(revision) : [revision, source.targetRevision];
    return written.map((it) => it.replace('_', '+').replace(/^=\s*/, '')).find(isExact);
  }

  dependencyIn(content: Buffer | undefined): Dependency | undefined {
    const { file, field } = this.files.git;
    const dependencies = content ? dependenciesOf(readChartFile(file, content)) : [];
    return dependencyFor(dependencies, this.selector, { name: this.name, field });
  }

  /** As the branch has it, if Argo CD has seen no commit with it. */
  async dependency(application: Application): Promise<Dependency> {
    const compared = comparedOf(application);
    const source = this.sourceIn(application, compared);
    const commit = source ? revisionOf(compared, source) : '';
    const [seen] = isCommit(commit) ? await this.chartFilesAt(commit) : [];
    const found = this.dependencyIn(seen) ?? this.dependencyIn(await this.files.head());
    if (found) return found;
    const { releaseName, chart } = this.selector;
    throw new TidegateError(
      `${this.files.git.file} has no dependency on ${chart} that is release ${this.name} alone; correct the step's \`chart\`, or set its \`name\` to ${releaseName}-ALIAS`,
    );
  }

  /** `key` is a dependency's key in its umbrella's values. */
  async valuesAt(application: Application, revisions: Revisions, key?: string): Promise<SourceValues> {
    const source = this.sourceIn(application, revisions);
    if (!source) return { values: {}, missing: ['its source'] };
    const files = valuesFilesOf(application, source, sourcesOf(revisions));
    const overrides = this.overrideFiles(application, source);
    const contents = await this.contentsOf([...files, ...overrides], revisions);
    const read = files.map((file) => ({ file, values: valuesIn(file, contents) }));
    const base = read.map(({ values }) => values ?? {}).reduce(mergeValues, {});
    const { values, missing } = withInlineValues(base, application, source);
    const unread = [
      ...read.flatMap((it) => (it.values ? [] : [it.file])),
      ...overrides.filter((it) => contents.get(it)),
    ];
    return {
      values: key === undefined ? values : subtreeOf(values, key),
      missing: [...unread.map(({ title }) => title), ...missing],
    };
  }

  /** These change the source itself, and are not followed. */
  private overrideFiles({ metadata }: Application, source: Source): ValuesFile[] {
    const { folder } = source;
    return (folder === undefined ? [] : ['', `-${metadata.name}`]).map((suffix) => {
      const path = posix.join(folder ?? '', `.argocd-source${suffix}.yaml`);
      return { title: `the overrides in ${path}`, place: { source, path }, isOptional: true };
    });
  }

  /** Has no entry for a file that is out of reach, and undefined for one that is not there. */
  private async contentsOf(files: ValuesFile[], revisions: Revisions): Promise<Map<ValuesFile, Buffer | undefined>> {
    const contents = new Map<ValuesFile, Buffer | undefined>();
    for (const source of new Set(files.flatMap(({ place }) => place?.source ?? []))) {
      const commit = revisionOf(revisions, source);
      if (
        !isCommit(commit) ||
        !((source.folder === this.selector.folder && this.isDependency) || this.files.mayBe(source.repoURL))
      )
        continue;
      const own = files.filter(({ place }) => place?.source === source);
      const paths = own.map(({ place }) => place?.path ?? '');
      const found = await this.files.read(commit, paths).catch(unlessTransient);
      for (const [index, file] of found ? own.entries() : []) contents.set(file, found?.[index]);
    }
    return contents;
  }

  /** The dependency's own version, and that of the lock. */
  private async versionsAt(commit: string): Promise<string[]> {
    const [content, lock] = await this.chartFilesAt(commit);
    const dependency = this.dependencyIn(content);
    if (!dependency) return [];
    const locked = lock && dependenciesOf(readChartFile(lockFileOf(this.files.git.file), lock))[dependency.index];
    return [dependency.version, locked?.name === dependency.name ? locked.version : ''];
  }

  private chartFilesAt(commit: string): Promise<(Buffer | undefined)[]> {
    const { file } = this.files.git;
    return this.files.read(commit, [file, lockFileOf(file)]);
  }
}

/** Undefined if they cannot be had. A file that SOPS has encrypted holds other values than the chart gets. */
function valuesIn(file: ValuesFile, contents: Map<ValuesFile, Buffer | undefined>): Values | undefined {
  const content = contents.get(file);
  if (!content) return contents.has(file) && file.isOptional ? {} : undefined;
  try {
    const values = readHelmValues(content.toString(), file.title);
    return 'sops' in values ? undefined : values;
  } catch (error) {
    return unlessTransient(error);
  }
}
