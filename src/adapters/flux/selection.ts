import { quote } from '../../plan/validation.js';
import { UsageError, TidegateError } from '../../protocol/errors.js';
import type { Cluster } from '../kubernetes/clusters.js';
import { FLUX_KINDS, fluxResource, kindsCalled } from './kinds.js';
import { type FluxObject, getFlux, listFlux } from './objects.js';

/** The default namespace of the flux command. */
const USUAL_NAMESPACE = 'flux-system';

export interface Scope {
  namespace?: string;
  all?: boolean;
  allNamespaces?: boolean;
}

export interface Selection extends Scope {
  kinds: string[];
  name?: string;
}

/** Reads `KIND/NAME`, or with `--all` a KIND or nothing. */
export function readSelection(target: string | undefined, scope: Scope): Selection {
  const [word, name, ...more] = target?.split('/') ?? [];
  const kinds = word === undefined ? FLUX_KINDS : kindsCalled(word);
  if (kinds.length === 0) {
    const known = FLUX_KINDS.join(', ').toLowerCase();
    throw new UsageError(`${quote(word)} is not a kind that Flux can suspend. Write KIND/NAME, with one of: ${known}.`);
  }
  if (scope.all && name) throw new UsageError('--all takes a kind, or nothing. Leave out the name, or --all.');
  if (more.length > 0 || (!scope.all && !/^[a-z0-9][-a-z0-9.]*$/.test(name ?? ''))) {
    throw new UsageError(
      'Name one object as KIND/NAME, such as helmrelease/podinfo, with -n for its namespace; or add --all.',
    );
  }
  checkScope(scope);
  return { ...scope, kinds, name: name || undefined };
}

function checkScope(scope: Scope): void {
  if (scope.allNamespaces && (!scope.all || scope.namespace !== undefined)) {
    throw new UsageError('--all-namespaces goes with --all, and without -n. Leave one out.');
  }
  if (scope.namespace === '') throw new UsageError('-n is empty. Name a namespace.');
}

/** At least one. A name without a namespace that is not in flux-system is looked for in the others. */
export async function select(cluster: Cluster, selection: Selection): Promise<FluxObject[]> {
  const { kinds, name, allNamespaces, namespace = USUAL_NAMESPACE } = selection;
  const what = kinds.length === 1 ? kinds.join() : 'Flux object';
  if (name === undefined) {
    const found = await listAll(cluster, kinds, allNamespaces ? undefined : namespace);
    if (found.length > 0) return found;
    throw await absence(cluster, kinds, `${what} in ${allNamespaces ? 'any namespace' : `namespace ${namespace}`}`);
  }
  let found = (await Promise.all(kinds.map((kind) => getFlux(cluster, { kind, namespace, name })))).flatMap(
    (it) => it ?? [],
  );
  if (found.length === 0 && selection.namespace === undefined) {
    found = (await listAll(cluster, kinds)).filter((it) => it.name === name);
  }
  if (found.length === 1) return found;
  if (found.length === 0) {
    throw await absence(
      cluster,
      kinds,
      `${what} ${name} in ${selection.namespace ? `namespace ${namespace}` : 'any namespace'}`,
    );
  }
  const candidates = found.map((it) => `${it.kind.toLowerCase()}/${name} -n ${it.namespace}`);
  throw new UsageError(`${found.length} objects are called ${name}. Name one: ${candidates.slice(0, 10).join(', ')}.`);
}

export async function listAll(cluster: Cluster, kinds = FLUX_KINDS, namespace?: string): Promise<FluxObject[]> {
  return (await Promise.all(kinds.map((kind) => listFlux(cluster, kind, namespace)))).flat();
}

export async function hasFlux(cluster: Cluster, kinds = FLUX_KINDS): Promise<boolean> {
  return (await Promise.all(kinds.map((kind) => fluxResource(cluster, kind)))).some(Boolean);
}

async function absence(cluster: Cluster, kinds: string[], what: string): Promise<TidegateError> {
  return (await hasFlux(cluster, kinds))
    ? new TidegateError(`There is no ${what}. Check the name, and give its namespace with -n.`)
    : new TidegateError(`There is no ${what}: ${cluster.server} does not have Flux's CRDs for it. Check --context.`);
}
