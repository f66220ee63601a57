import type { Api } from '../adapters/kubernetes/api.js';
import type { InformerSpec } from '../adapters/kubernetes/informer.js';
import { EVERYTHING, Indexer } from '../adapters/kubernetes/indexer.js';
import { type ClusterView, type NodeFacts, partsOf, type PodFacts } from '../rules/health/facts.js';
import type { BudgetFacts, WorkloadFacts } from '../rules/health/facts.js';
import { withAbsent } from '../rules/nodes/absence.js';
import {
  budgetSource,
  HOLDS_ABSENCES,
  nodeSource,
  podsInNamespace,
  SHORT,
  UNAVAILABLE,
  workloadSources,
} from '../activities/health/informers.js';

/** The cluster as the rules see it, read once and in pages: a preview looks at every node, and waits for nothing. */
export class Snapshot {
  /** Plain functions, so that a rule can lay its own over them. */
  readonly view: ClusterView;

  private constructor(
    private readonly nodes: Indexer<NodeFacts>,
    private readonly pods: Indexer<PodFacts>,
    budgets: Indexer<BudgetFacts>,
    workloads: Map<string, Indexer<WorkloadFacts>>,
  ) {
    this.view = {
      node: (name) => nodes.get(name),
      nodes: () => nodes.byIndex(EVERYTHING),
      nodeCount: () => nodes.size,
      unavailableNodes: () =>
        withAbsent(nodes.byIndex(UNAVAILABLE), nodes.byIndex(HOLDS_ABSENCES), (name) => nodes.get(name)),
      podsOn: (node) => pods.byIndex(node),
      podsOwnedBy: (key) => pods.byIndex(key),
      workload(key) {
        const { kind, namespace, name } = partsOf(key);
        return workloads.get(kind)?.get(keyOf({ namespace, name }));
      },
      replicaSetsOwnedBy: (key) => workloads.get('ReplicaSet')?.byIndex(key) ?? [],
      shortWorkloads: () => [...workloads.values()].flatMap((store) => store.byIndex(SHORT)),
      budgetsIn: (namespace) => budgets.byIndex(namespace),
    };
  }

  static async take(api: Api): Promise<Snapshot> {
    // A node's name has no slash, and an owner's key has two, so one store can group by both.
    const indexFunc = ({ node, owner }: PodFacts): string[] => [node, owner?.key].flatMap((group) => group ?? []);
    const [nodes, pods, budgets, workloads] = await Promise.all([
      read(api, nodeSource),
      read(api, { ...podsInNamespace(''), indexFunc }),
      read(api, budgetSource),
      Promise.all([...workloadSources].map(async ([kind, source]) => [kind, await read(api, source)] as const)),
    ]);
    return new Snapshot(nodes, pods, budgets, new Map(workloads));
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
