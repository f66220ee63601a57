import type { Application, AppProject, ResourceRef, SyncWindow } from '../../adapters/argocd/objects.js';
import { entriesOf, valueAt } from '../../plan/json.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { few, shorten } from '../../protocol/text.js';
import { isOperating } from './status.js';
import { describeResource, titleOf } from './tracking.js';
import { closureOf } from './windows.js';

const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';
const MAX_DESCRIPTION_LENGTH = 200;

/** An Application through which a commit reaches the release. */
export interface Link {
  application: Application;
  /** Its own, and the global ones that apply to that. */
  projects: AppProject[];
  /** Whether the sync is Tidegate's to start. */
  isManual: boolean;
}

function keyOf({ metadata: { namespace, name } }: Application): string {
  return `Application/${namespace}/${name}`;
}

function addressOf({ metadata: { namespace, name } }: Application): string {
  return `${namespace}/${name}`;
}

/** What keeps Argo CD from syncing. A sync window is not of the kind `window`, which would put the plan to sleep. */
export function suspensionsOf({ application, projects, isManual }: Link, now: number, context?: string): Obstacle[] {
  const { name, namespace, annotations } = application.metadata;
  const found: Obstacle[] = [];
  if (/^(1|t|T|true|TRUE|True)$/.test(annotations?.[SKIP_RECONCILE] ?? '')) {
    const where = context === undefined ? '' : ` --context ${/^[\w@:./-]+$/.test(context) ? context : 'CONTEXT'}`;
    found.push({
      kind: 'suspension',
      key: `suspension:${keyOf(application)}`,
      message: `${titleOf(application)} has the annotation ${SKIP_RECONCILE}`,
      clear: `kubectl annotate applications.argoproj.io ${name} --namespace ${namespace}${where} ${SKIP_RECONCILE}-`,
    });
  }
  const windows = projects.flatMap(({ spec }) => spec?.syncWindows ?? []);
  const closure = closureOf(windows, application, { now, isManual });
  if (!closure) return found;
  const owners = projects.filter(({ spec }) => spec?.syncWindows?.some((it) => closure.windows.includes(it)));
  const project = owners[0]?.metadata.name ?? '';
  const how = {
    deny: 'is in a deny window',
    'no-allow': 'is outside the allow windows',
    invalid: 'has an unreadable sync window',
  };
  found.push({
    kind: 'suspension',
    key: `suspension:sync-window/${addressOf(application)}`,
    message: `${titleOf(application)} ${how[closure.cause]} of AppProject ${project}: ${few(closure.windows.map(describeWindow), '; ')}`,
    clear: `wait, or change the window: argocd proj windows list ${project}`,
  });
  return found;
}

function describeWindow({ schedule, duration, timeZone, description }: SyncWindow): string {
  const why = description ? ` (${shorten(description.replace(/\s+/g, ' '), MAX_DESCRIPTION_LENGTH)})` : '';
  return `"${schedule}" ${timeZone || 'UTC'} for ${duration}${why}`;
}

export function lockOf(application: Application): Obstacle[] {
  if (!isOperating(application)) return [];
  return [
    {
      kind: 'lock',
      key: `lock:${keyOf(application)}`,
      message: `Argo CD is syncing ${titleOf(application)}`,
      clear: `wait for it, or: argocd app terminate-op ${addressOf(application)}`,
    },
  ];
}

/** Changes of other people's that a sync of ours would deploy with the hop. */
export function unsyncedChanges(application: Application, resources: readonly ResourceRef[]): Obstacle[] {
  if (resources.length === 0) return [];
  const names = few(resources.map(describeResource), ', ');
  return [
    {
      kind: 'health',
      key: `health:${keyOf(application)}`,
      message: `${titleOf(application)} is OutOfSync, and the hop's sync would deploy that too: ${names}`,
      clear: `sync or revert it first: argocd app diff ${addressOf(application)}`,
    },
  ];
}

/** The names of the projects whose windows a project inherits, by the setting `globalProjects`. */
export function globalProjectsOf({ metadata: { name, labels = {} } }: AppProject, setting: unknown): string[] {
  const holds = (expression: unknown): boolean => {
    const value = labels[String(valueAt(expression, ['key']))];
    const operator = String(valueAt(expression, ['operator']));
    if (operator.includes('Exist')) return (value !== undefined) === (operator === 'Exists');
    return entriesOf(valueAt(expression, ['values'])).includes(value) === (operator === 'In');
  };
  return entriesOf(setting)
    .filter((entry) => {
      const wanted = Object.entries(valueAt(entry, ['labelSelector', 'matchLabels']) ?? {});
      const expressions = entriesOf(valueAt(entry, ['labelSelector', 'matchExpressions']));
      return wanted.every(([key, value]) => labels[key] === String(value)) && expressions.every(holds);
    })
    .map((entry) => String(valueAt(entry, ['projectName'])))
    .filter((other) => other !== name);
}
