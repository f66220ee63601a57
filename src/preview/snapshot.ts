import type { Api } from '../adapters/kubernetes/api.js';
import type { InformerSpec } from '../adapters/kubernetes/informer.js';
import { EVERYTHING, Indexer } from '../adapters/kubernetes/indexer.js';
import { type ClusterView, type NodeFacts, partsOf, type PodFacts } from '../rules/health/facts.js';
import type { BudgetFacts, WorkloadFacts } from '../rules/health/facts.js';
import { withAbsent } from '../rules/nodes/absence.js';
import {
  budgetSource,
  containerIndex,
  HOLDS_ABSENCES,
  nodeSource,
  podsInNamespace,
  SHORT,
  UNAVAILABLE,
  workloadSources,
} from '../activities/health/informers.js';
import { Lookups } from '../activities/health/lookups.js';

/** The cluster as the rules see it, read once and in pages: a preview looks at every node, and waits for nothing. */
export class Snapshot {
  /** Plain functions, so that a rule can lay its own over them. */
  private readonly view: ClusterView;

  private constructor(
    private readonly nodes: Indexer<NodeFacts>,
    private readonly pods: Indexer<PodFacts>,
    { budgets, workloads }: { budgets: Indexer<BudgetFacts>; workloads: Map<string, Indexer<WorkloadFacts>> },
    private readonly lookups: Lookups,
  ) {
    this.view = {
      node: (name) => nodes.get(name),
      nodes: () => nodes.byIndex(EVERYTHING),
      nodeCount: () => nodes.size,
      unavailableNodes: () =>
        withAbsent(nodes.byIndex(UNAVAILABLE), nodes.byIndex(HOLDS_ABSENCES), {
          get: (name) => nodes.get(name),
          all: () => nodes.byIndex(EVERYTHING),
        }),
      podsOn: (node) => pods.byIndex(node),
      podsOwnedBy: (key) => pods.byIndex(key),
      workload(key) {
        const { kind, namespace, name } = partsOf(key);
        return workloads.get(kind)?.get(keyOf({ namespace, name }));
      },
      podsRunning: (namespace, container) => pods.byIndex(containerIndex(namespace, container)),
      workloadsOwnedBy: (key, kind) => workloads.get(kind)?.byIndex(key) ?? [],
      foreignOwner: (owner) => lookups.foreignOwner(owner),
      volume: (namespace, claim) => lookups.volume(namespace, claim),
      shortWorkloads: () => [...workloads.values()].flatMap((store) => store.byIndex(SHORT)),
      budgetsIn: (namespace) => budgets.byIndex(namespace),
    };
  }

  static async take(api: Api): Promise<Snapshot> {
    const source = podsInNamespace('');
    // A node's name has no slash, unlike the other index values.
    const indexFunc = (pod: PodFacts): string[] => [pod.node ?? [], source.indexFunc?.(pod) ?? []].flat();
    const [nodes, pods, budgets, workloads] = await Promise.all([
      read(api, nodeSource),
      read(api, { ...source, indexFunc }),
      read(api, budgetSource),
      Promise.all([...workloadSources].map(async ([kind, source]) => [kind, await read(api, source)] as const)),
    ]);
    return new Snapshot(nodes, pods, { budgets, workloads: new Map(workloads) }, new Lookups(api));
  }

  /** Runs `rule`, which must be pure, once the owners and volumes that it reads have been fetched. */
  evaluate<T>(rule: (view: ClusterView) => T): Promise<T> {
    return this.lookups.evaluate(() => rule(this.view));
  }

  /** Records what a step would leave behind, for the steps after it. */
  suppose({ nodes, deleted }: { nodes: NodeFacts[]; deleted: PodFacts[] }): void {
    for (const node of nodes) this.nodes.put(node.name, node);
    for (const pod of deleted) this.pods.put(keyOf(pod), undefined);
  }
}

async function read<T>(api: Api, source: InformerSpec<T>): Promise<Indexer<T>> {
  const store = new Indexer<T>((item) => source.indexFunc?.(item) ?? []);
  for await (const { items } of api.pages(source.resource, {})) {
    for (const raw of items) store.put(keyOf(raw.metadata ?? {}), source.transform(raw));
  }
  return store;
}

function keyOf({ namespace, name = '' }: { namespace?: string; name?: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}
