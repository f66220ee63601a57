import { type Application, APPLICATIONS, listApplications } from '../../../adapters/argocd/objects.js';
import type { ApplicationSet } from '../../../adapters/argocd/objects.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import { repositoryKey } from '../../../plan/git-remote.js';
import { versionFieldIn } from '../../../plan/import/argocd-sets.js';
import { dependenciesOf, destinationOf, isFixedRevision, partName } from '../../../plan/import/argocd-sources.js';
import { type Source, sourcesOf } from '../../../plan/import/argocd-sources.js';
import type { ObjectRef } from '../../../plan/model.js';
import { readChartFile } from '../../../rules/argocd/chart-lock.js';
import { mayBeSameBranch, namespaceOf, releaseNameOf, type Selector } from '../../../rules/argocd/charts.js';
import { setNameOf } from '../../../rules/argocd/tracking.js';
import { findVersion, type VersionHolder } from '../../../rules/git/version-edit.js';
import type { Chain } from './chain.js';
import { unlessTransient } from './committed-files.js';
import type { DeployedChart } from './deployed-chart.js';

/** A version that no chart has, by which to see what an edit moves. */
const PROBE = '0.0.0-probe';

/** Another chart that the step's edit moves. */
export interface Sharer extends ObjectRef {
  application: Application;
  selector: Selector;
  repository: string;
  /** Whether it is in the plan's cluster, and sure to move. Only then can it be awaited. */
  isAwaitable: boolean;
}

/** The object whose manifest has a source's version. It has no field if an ApplicationSet does not show where. */
export function holderOf(application: Application, source: Source, set?: ApplicationSet): VersionHolder {
  const { namespace, name } = application.metadata;
  if (!set) return { kind: 'Application', namespace, name, field: `spec.${source.field}.targetRevision` };
  const place = versionFieldIn(set, name, source);
  const field = 'field' in place ? place.field : undefined;
  return { kind: 'ApplicationSet', namespace, name: set.metadata.name, field };
}

export async function findSharers(
  argo: Api,
  chain: Chain,
  chart: DeployedChart,
  holder: VersionHolder,
): Promise<Sharer[]> {
  const { application } = chain.own;
  const source = chart.sourceIn(application);
  if (!source) return [];
  const { namespace } = application.metadata;
  const all = (await listApplications(argo)) ?? (await argo.list(APPLICATIONS, { namespace }));
  const content = await chart.files.head();
  const { file, field } = chart.files.git;
  const edited = findVersion(content, { file, field, holder }).replacedBy(PROBE);
  const context = { chain, chart, holder, source, edited };
  return all.flatMap((other) =>
    sourcesOf(other.spec).flatMap((theirs) =>
      chart.isDependency ? dependenciesMoved(context, other, theirs) : chartMoved(context, other, theirs),
    ),
  );
}

interface Edit {
  chain: Chain;
  chart: DeployedChart;
  holder: VersionHolder;
  source: Source;
  /** The step's file with the probe for its version. */
  edited: Buffer;
}

/** Those of the same umbrella chart in other Applications, and in any those on the same anchor. */
function dependenciesMoved(edit: Edit, other: Application, theirs: Source): Sharer[] {
  const { source, chart, edited, holder } = edit;
  const { file, branch = source.targetRevision } = chart.files.git;
  const isSameRepository = [source.repoURL, chart.files.git.url]
    .map(repositoryKey)
    .includes(repositoryKey(theirs.repoURL));
  if (theirs.folder !== source.folder || !isSameRepository) return [];
  const isSameBranch = theirs.targetRevision === source.targetRevision;
  if (!isSameBranch && (isFixedRevision(theirs.targetRevision) || !mayBeSameBranch(theirs.targetRevision, branch)))
    return [];
  const dependencies = dependenciesOf(readChartFile(file, edited));
  return dependencies
    .filter(({ version, field }) => version.endsWith(PROBE) && !(field === holder.field && isOwn(edit, other, theirs)))
    .map(({ name, key, repository }) =>
      sharerOf(edit, other, theirs, { name, repository, part: dependencies.length > 1 ? key : undefined }),
    );
}

function chartMoved(edit: Edit, other: Application, theirs: Source): Sharer[] {
  const verdict = theirs.targetRevision === '' || isOwn(edit, other, theirs) ? 'no' : doesMove(edit, other, theirs);
  if (verdict === 'no') return [];
  const { name = '', repository = '' } = theirs.chart ?? {};
  const namesakes = sourcesOf(other.spec).filter((it) => it.chart && it.releaseName === theirs.releaseName);
  const sharer = sharerOf(edit, other, theirs, { name, repository, part: namesakes.length > 1 ? name : undefined });
  return [{ ...sharer, isAwaitable: sharer.isAwaitable && verdict === 'yes' && theirs.chart !== undefined }];
}

/** A source moves if it has the same field of the same ApplicationSet, or is on the same anchor in the file. */
function doesMove(edit: Edit, other: Application, theirs: Source): 'yes' | 'no' | 'maybe' {
  const { chain, chart, holder, source, edited } = edit;
  const maker = setNameOf(other);
  if (maker === undefined)
    return edited.includes(other.metadata.name) && hasProbe(edited, chart, holderOf(other, theirs)) ? 'yes' : 'no';
  if (!chain.set || maker !== holder.name || other.metadata.namespace !== holder.namespace) return 'no';
  const its = holderOf(other, theirs, chain.set);
  if (its.field !== undefined && holder.field !== undefined)
    return its.field === holder.field || hasProbe(edited, chart, its) ? 'yes' : 'no';
  // Where the ApplicationSet does not show its source, an equal version may be the same one.
  return theirs.targetRevision === source.targetRevision ? 'maybe' : 'no';
}

function hasProbe(edited: Buffer, { files }: DeployedChart, holder: VersionHolder): boolean {
  try {
    return findVersion(edited, { file: files.git.file, holder }).value.endsWith(PROBE);
  } catch (error) {
    return unlessTransient(error) ?? false;
  }
}

function isOwn({ chain, source }: Edit, other: Application, theirs: Source): boolean {
  return other.metadata.uid === chain.own.application.metadata.uid && theirs.index === source.index;
}

function sharerOf(
  { chain }: Edit,
  application: Application,
  source: Source,
  { name, repository, part }: { name: string; repository: string; part?: string },
): Sharer {
  const releaseName = releaseNameOf(application, source);
  return {
    name: part === undefined ? releaseName : partName(releaseName, part),
    namespace: namespaceOf(application, source) ?? 'default',
    application,
    selector: { releaseName, chart: name, folder: source.folder },
    repository,
    isAwaitable: destinationOf(application.spec) === destinationOf(chain.own.application.spec),
  };
}
