import { isCalendarFile, parseFeed } from '../../protocol/calendars.js';
import { HOOK_POINTS, hooksOf } from '../../protocol/hooks.js';
import type * as Model from '../model.js';
import type { ClusterApiTarget, EksTarget } from '../providers.js';
import { jobUses, type JobPlace } from './job-uses.js';
import { CURRENT_CONTEXT, type Use } from './model.js';

// What a plan asks of a worker. An activity's input may be forged, so a field that is present counts,
// whatever the `kind` beside it says.

type Environment = Readonly<Record<string, string | undefined>>;
type Every<Union> = (Union extends unknown ? (part: Omit<Union, 'kind'>) => void : never) extends (
  all: infer All,
) => void
  ? Partial<All>
  : never;

/** What a plan asks for outside its steps. An address that is in one of these variables counts too. */
export function planUses({ context, schedule, notify = [] }: Model.Plan, env: Environment): Use[] {
  return [
    contextUse(context),
    ...scheduleUses(schedule, env),
    ...notify.flatMap(({ service }) => serviceUses(service, env)),
  ];
}

export function stepUses(step: Model.Step, env: Environment): Use[] {
  const { nodes, release, controlPlane, nodePool, run } = step as Every<Model.Step>;
  const version = nodes?.version ?? controlPlane?.version ?? nodePool?.version;
  const place = { isOnNode: nodes !== undefined, version };
  const hooks = HOOK_POINTS.flatMap((point) => hooksOf(step, point));
  return [
    { key: 'steps', value: step.kind },
    ...(nodes ? nodesUses(nodes) : []),
    ...(release ? releaseUses(release) : []),
    ...[controlPlane, nodePool].flatMap((upgrade) => (upgrade ? providerUses(upgrade) : [])),
    ...[run, ...hooks].flatMap((action) => actionUses(action, place)),
    ...step.health.checks.flatMap(checkUses),
    ...(step.silence ?? []).flatMap(({ url, credentials }): Use[] => [
      { key: 'urls.silences', value: url },
      ...secretUses(credentials),
    ]),
    ...scheduleUses(step.schedule, env),
  ];
}

export function contextUse(context: string | undefined): Use {
  return { key: 'contexts', value: context ?? CURRENT_CONTEXT };
}

export function secretUses(...secrets: (Model.ObjectRef | undefined)[]): Use[] {
  return secrets.flatMap((secret): Use[] => (secret ? [{ key: 'secrets', value: nameOf(secret) }] : []));
}

export function nodesUse({ selector, drain, upgrade }: Model.NodeRollout): Use<'nodes'> {
  const karpenter = 'remove' in upgrade && upgrade.remove.kind === 'karpenter';
  return { key: 'nodes', value: { selector, disableEviction: Boolean(drain.disableEviction), karpenter } };
}

function nodesUses(nodes: Model.NodeRollout): Use[] {
  const { upgrade, when, channel, version } = nodes;
  const { add, remove } = upgrade as Partial<Model.Replacement>;
  return [
    nodesUse(nodes),
    ...(channel === undefined ? [] : [{ key: 'urls.channels', value: channel } as const]),
    ...actionUses(upgrade, { isOnNode: true, version, takesTag: version !== undefined || channel !== undefined }),
    ...actionUses(when, { isOnNode: true, version }),
    ...[add, remove].flatMap((action) => actionUses(action, { isOnNode: false, version })),
  ];
}

function actionUses(action: object | undefined, place: JobPlace): Use[] {
  const { argv, job } = (action ?? {}) as Every<Model.Action>;
  const containers = job ? [job, job.prepare ?? []].flat() : [];
  return [
    ...(argv ? [{ key: 'commands', value: argv } as const] : []),
    ...containers.flatMap((container) => (job ? jobUses(job, container, place) : [])),
  ];
}

function providerUses({ provider, version }: Model.ProviderUpgrade): Use[] {
  const { kind } = provider;
  const own = kind === 'eks' ? [eksUse(provider)] : kind === 'clusterApi' ? clusterApiUses(provider) : [];
  return [...own, ...actionUses(provider, { isOnNode: false, version })];
}

export function eksUse({ region, cluster, nodeGroup }: EksTarget): Use {
  return { key: 'eks', value: [region, cluster, ...(nodeGroup ? [nodeGroup] : [])].join('/') };
}

export function clusterApiUses({ context, namespace, cluster, machineDeployment: pool }: ClusterApiTarget): Use[] {
  const value = [namespace, cluster, ...(pool ? [pool] : [])].join('/');
  return [{ key: 'clusterApi', value }, ...(context ? [contextUse(context)] : [])];
}

export function releaseUses(release: Model.Release): Use[] {
  const { credentials, verify, postRenderer, via } = release;
  return [
    ...[release, ...(via?.alsoUpgrades ?? [])].map((it): Use => ({ key: 'releases', value: nameOf(it) })),
    chartUse(release),
    ...secretUses(credentials),
    ...[verify?.keyring, verify?.cosignKey].flatMap((value): Use[] =>
      value === undefined ? [] : [{ key: 'files', value }],
    ),
    ...valuesUses(release),
    ...(postRenderer ? [{ key: 'commands', value: postRenderer } as const] : []),
    ...(via ? gitUses(via.git) : []),
    ...(via?.argocd?.context === undefined ? [] : [contextUse(via.argocd.context)]),
  ];
}

export function chartUse({
  repository,
  chart,
  plainHttp,
}: {
  repository: string;
  chart: string;
  plainHttp?: boolean;
}): Use {
  return { key: 'charts', value: { repository, chart, plainHttp } };
}

export function valuesUses(release: Model.Release): Use[] {
  return [release, ...release.versionValues].flatMap(({ valuesFiles = [], valuesFrom = [] }) => [
    ...valuesFiles.map((value): Use => ({ key: 'files', value })),
    ...valuesFrom.map((it): Use => ({ key: it.kind === 'Secret' ? 'secrets' : 'configMaps', value: nameOf(it) })),
  ]);
}

/** A repository's usual API goes with it. */
export function gitUses({ url, branch, file, credentials, pullRequest }: Model.GitTarget): Use[] {
  const api = pullRequest?.api;
  return [
    { key: 'git', value: { url, branch, file } },
    ...(api === undefined ? [] : [{ key: 'urls.forges', value: api } as const]),
    ...secretUses(credentials, pullRequest?.credentials),
  ];
}

export function checkUses(check: Model.Check): Use[] {
  const { url, credentials, argv, resource } = check as Every<Model.Check>;
  return [
    ...(url === undefined ? [] : [{ key: 'urls.checks', value: url } as const]),
    ...secretUses(credentials),
    ...(argv ? [{ key: 'commands', value: argv } as const] : []),
    ...(resource ? [resourceUse(resource)] : []),
  ];
}

/** An expression can tell all of an object, so a check on a Secret counts as reading it. */
function resourceUse({ kind, namespace, name }: Model.ResourceQuery): Use {
  const [lowerKind, place] = [kind.toLowerCase(), `${namespace || '*'}/${name || '*'}`];
  if (lowerKind === 'secret') return { key: 'secrets', value: place };
  if (lowerKind === 'configmap') return { key: 'configMaps', value: place };
  return { key: 'resources', value: `${lowerKind}/${place}` };
}

function scheduleUses({ calendars = [] }: Model.Schedule, env: Environment): Use[] {
  return calendars.flatMap(({ source }) => calendarUses(source, env));
}

export function calendarUses(source: Model.Calendar['source'], env: Environment): Use[] {
  const feedUse = (text: string): Use => ({ key: 'urls.calendars', value: parseFeed(text)?.href ?? text });
  if (typeof source === 'string') return [isCalendarFile(source) ? { key: 'files', value: source } : feedUse(source)];
  const address = env[source.env]?.trim() ?? '';
  return [{ key: 'variables', value: source.env }, ...(parseFeed(address) ? [feedUse(address)] : [])];
}

export function serviceUses(service: Model.Service, env: Environment): Use[] {
  const { url, token, signingKey, buttons } = service as Every<Model.Service>;
  const references = [url, token, signingKey, buttons?.signingKey].flatMap((reference): Use[] => {
    if (!reference) return [];
    return 'env' in reference ? [{ key: 'variables', value: reference.env }] : secretUses(reference.secret);
  });
  const address = token ? `${slackApiIn(env)}/chat.postMessage` : url && 'env' in url && env[url.env]?.trim();
  return address && URL.canParse(address) ? [...references, { key: 'urls.notifications', value: address }] : references;
}

export function slackApiIn(env: Environment): string {
  return (env.SLACK_API_URL || 'https://slack.com/api').replace(/\/$/, '');
}

function nameOf({ namespace, name }: Model.ObjectRef): string {
  return `${namespace}/${name}`;
}
