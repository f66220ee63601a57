import { type Application, APPLICATION_SETS, APPLICATIONS } from '../../../adapters/argocd/objects.js';
import { type ApplicationSet, type AppProject, type ArgoObject } from '../../../adapters/argocd/objects.js';
import { PROJECTS, type ResourceRef, watchOn } from '../../../adapters/argocd/objects.js';
import { readYaml } from '../../../adapters/helm/manifest.js';
import { tolerate } from '../../../adapters/kubernetes/api-errors.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import type { Resource } from '../../../adapters/kubernetes/resources.js';
import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import type { ObjectRef } from '../../../plan/model.js';
import { TidegateError } from '../../../protocol/errors.js';
import { globalProjectsOf, type Link } from '../../../rules/argocd/obstacles.js';
import { isAutomated } from '../../../rules/argocd/status.js';
import { entryFor, homeOf, setNameOf, titleOf, trackerOf } from '../../../rules/argocd/tracking.js';

/** The objects through which a commit reaches a release. */
export interface Chain {
  own: Link;
  /** The ApplicationSet that makes the Application. */
  set?: ApplicationSet;
  /** The Application that applies the object with the version. An umbrella chart needs none. */
  parent?: Link;
  /** That object, as the parent lists it. */
  holder: ResourceRef;
}

export function deleted(application: Application): TidegateError {
  return new TidegateError(`${titleOf(application)} has been deleted; restore it`);
}

export async function chainOf(argo: Api, application: Application, isDependency: boolean): Promise<Chain> {
  const [{ namespace }, name] = [application.metadata, setNameOf(application)];
  const set = name === undefined ? undefined : await argo.get(APPLICATION_SETS, { namespace, name });
  const [kind, object] = set ? ['ApplicationSet', set] : ['Application', application];
  const parent = isDependency ? undefined : await parentOf(argo, kind, object, homeOf(application));
  const settings = await argo.readConfigMap({ namespace: homeOf(application), name: 'argocd-cm' }).catch(tolerate(403));
  const globalProjects = readYaml(settings?.globalProjects ?? '');
  return {
    own: linkOf(application, await projectsOf(argo, application, globalProjects), set),
    set,
    parent: parent && linkOf(parent, await projectsOf(argo, parent, globalProjects)),
    holder: { group: 'argoproj.io', kind, namespace, name: object.metadata.name },
  };
}

/** In a RollingSync, the ApplicationSet's controller starts the syncs. */
function linkOf(application: Application, projects: AppProject[], set?: ApplicationSet): Link {
  return { application, projects, isManual: !isAutomated(application) && set?.spec.strategy?.type !== 'RollingSync' };
}

/** The Application that an object's tracking id or label names, if that one lists the object. */
export async function parentOf(
  argo: Api,
  kind: string,
  object: ArgoObject,
  home: string,
): Promise<Application | undefined> {
  const tracker = trackerOf(kind, object);
  const parent =
    tracker && (await argo.get(APPLICATIONS, { namespace: tracker.namespace ?? home, name: tracker.name }));
  return parent && entryFor(parent, { kind, ...object.metadata }) ? parent : undefined;
}

async function projectsOf(argo: Api, application: Application, globalProjects: unknown): Promise<AppProject[]> {
  const get = (name: string): Promise<AppProject | undefined> =>
    argo.get(PROJECTS, { namespace: homeOf(application), name });
  const own = await get(application.spec.project || 'default');
  const inherited = own ? await Promise.all(globalProjectsOf(own, globalProjects).map(get)) : [];
  return [own, ...inherited].flatMap((it) => it ?? []);
}

/** The chain as it is now. A watch session on Argo CD's cluster reads it from informers, and is woken on a change. */
export async function current(argo: Api, chain: Chain, watchSession?: WatchSession): Promise<Chain> {
  async function read<T extends ArgoObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined> {
    if (watchSession?.api !== argo) return argo.get(resource, ref);
    return (await watchSession.open(watchOn(resource, ref))).get(`${ref.namespace}/${ref.name}`);
  }
  async function reread({ application, projects }: Link, set?: ApplicationSet): Promise<Link> {
    const [now, ...theirs] = await Promise.all([
      read(APPLICATIONS, application.metadata),
      ...projects.map(({ metadata }) => read(PROJECTS, metadata)),
    ]);
    if (!now) throw deleted(application);
    return linkOf(
      now,
      theirs.flatMap((it) => it ?? []),
      set,
    );
  }
  const [own, parent] = await Promise.all([reread(chain.own, chain.set), chain.parent && reread(chain.parent)]);
  return { ...chain, own, parent };
}

export function linksOf({ parent, own }: Chain): Link[] {
  return parent ? [parent, own] : [own];
}
