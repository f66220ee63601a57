import type { Api } from '../adapters/kubernetes/api.js';
import type { Source } from '../adapters/kubernetes/informer.js';
import { EVERYTHING, Store } from '../adapters/kubernetes/indexer.js';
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
    private readonly nodes: Store<NodeFacts>,
    private readonly pods: Store<PodFacts>,
    budgets: Store<BudgetFacts>,
    workloads: Map<string, Store<WorkloadFacts>>,
  ) {
    this.view = {
      node: (name) => nodes.get(name),
      nodes: () => nodes.group(EVERYTHING),
      nodeCount: () => nodes.size,
      unavailableNodes: () =>
        withAbsent(nodes.group(UNAVAILABLE), nodes.group(HOLDS_ABSENCES), (name) => nodes.get(name)),
      podsOn: (node) => pods.group(node),
      podsOwnedBy: (key) => pods.group(key),
      workload(key) {
        const { kind, namespace, name } = partsOf(key);
        return workloads.get(kind)?.get(keyOf({ namespace, name }));
      },
      replicaSetsOwnedBy: (key) => workloads.get('ReplicaSet')?.group(key) ?? [],
      shortWorkloads: () => [...workloads.values()].flatMap((store) => store.group(SHORT)),
      budgetsIn: (namespace) => budgets.group(namespace),
    };
  }

  static async take(api: Api): Promise<Snapshot> {
    // A node's name has no slash, and an owner's key has two, so one store can group by both.
    const groupsOf = ({ node, owner }: PodFacts): string[] => [node, owner?.key].flatMap((group) => group ?? []);
    const [nodes, pods, budgets, workloads] = await Promise.all([
      read(api, nodeSource),
      read(api, { ...podsInNamespace(''), groupsOf }),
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

async function read<T>(api: Api, source: Source<T>): Promise<Store<T>> {
  const store = new Store<T>((item) => source.groupsOf?.(item) ?? []);
  for await (const { items } of api.pages(source.resource, {})) {
    for (const raw of items) store.put(keyOf(raw.metadata ?? {}), source.project(raw));
  }
  return store;
}

function keyOf({ namespace, name = '' }: { namespace?: string; name?: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}
