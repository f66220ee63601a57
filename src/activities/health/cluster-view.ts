import type { WatchSession, Lister } from '../../adapters/kubernetes/watch-session.js';
import type { InformerSpec } from '../../adapters/kubernetes/informer.js';
import { type BudgetFacts, type ClusterView, type NodeFacts, partsOf } from '../../rules/health/facts.js';
import type { Owner, OwnerFacts, PodFacts, VolumeFacts, WorkloadFacts } from '../../rules/health/facts.js';
import { withAbsent } from '../../rules/nodes/absence.js';
import { budgetSource, containerIndex, nodeSource, podsInNamespace, podsOnNode } from './informers.js';
import { HOLDS_ABSENCES, SHORT, UNAVAILABLE, workloadSources } from './informers.js';
import { Lookups } from './lookups.js';

/** The greatest cache age for a passing verdict. */
export const FRESH_MS = 500;

/** A ClusterView on informer caches. It starts only the informers that a rule asks for, then runs the rule again. */
export class CachedClusterView implements ClusterView {
  private readonly wanted = new Map<string, { source: InformerSpec<unknown>; reader?: Lister<unknown> }>();
  private isPartial = false;
  private readonly lookups: Lookups;

  constructor(readonly watchSession: WatchSession) {
    this.lookups = new Lookups(watchSession.api);
  }

  /** Runs `rule`, which must be pure: its result is discarded until all that it read has been loaded. */
  evaluate<T>(rule: (view: ClusterView) => T): Promise<T> {
    return this.lookups.evaluate(() => this.evaluateSynced(rule));
  }

  private async evaluateSynced<T>(rule: (view: ClusterView) => T): Promise<T> {
    for (;;) {
      const unsynced = [...this.wanted.values()].filter(({ reader }) => !reader?.isSynced());
      if (unsynced.length > 0)
        await Promise.all(unsynced.map(async (entry) => (entry.reader = await this.watchSession.open(entry.source))));
      this.isPartial = false;
      const answer = rule(this);
      if (!this.isPartial) return answer;
    }
  }

  /** Like `evaluate`, on caches no older than `maxAgeMs`. Use it for a result that is acted on. */
  async evaluateFresh<T>(rule: (view: ClusterView) => T, maxAgeMs = FRESH_MS): Promise<T> {
    await this.evaluate(rule);
    await this.watchSession.ensureFresh(maxAgeMs);
    return this.evaluate(rule);
  }

  node(name: string): NodeFacts | undefined {
    return this.read('nodes', nodeSource)?.get(name);
  }

  nodes(): readonly NodeFacts[] {
    return this.read('nodes', nodeSource)?.all() ?? [];
  }

  nodeCount(): number {
    return this.read('nodes', nodeSource)?.size() ?? 0;
  }

  unavailableNodes(): readonly NodeFacts[] {
    const nodes = this.read('nodes', nodeSource);
    return nodes ? withAbsent(nodes.byIndex(UNAVAILABLE), nodes.byIndex(HOLDS_ABSENCES), nodes) : [];
  }

  podsOn(node: string): readonly PodFacts[] {
    return this.read(`node/${node}`, podsOnNode(node))?.all() ?? [];
  }

  podsOwnedBy(key: string): readonly PodFacts[] {
    return this.podsIn(partsOf(key).namespace)?.byIndex(key) ?? [];
  }

  podsRunning(namespace: string, container: string): readonly PodFacts[] {
    return this.podsIn(namespace)?.byIndex(containerIndex(namespace, container)) ?? [];
  }

  workload(key: string): WorkloadFacts | undefined {
    const { kind, namespace, name } = partsOf(key);
    return this.workloads(kind)?.get(`${namespace}/${name}`);
  }

  workloadsOwnedBy(key: string, kind: string): readonly WorkloadFacts[] {
    return this.workloads(kind)?.byIndex(key) ?? [];
  }

  foreignOwner(owner: Owner): OwnerFacts | undefined {
    return this.lookups.foreignOwner(owner);
  }

  volume(namespace: string, claim: string): VolumeFacts | undefined {
    return this.lookups.volume(namespace, claim);
  }

  shortWorkloads(): readonly WorkloadFacts[] {
    return [...workloadSources.keys()].flatMap((kind) => this.workloads(kind)?.byIndex(SHORT) ?? []);
  }

  budgetsIn(namespace: string): readonly BudgetFacts[] {
    return this.read('budgets', budgetSource)?.byIndex(namespace) ?? [];
  }

  private podsIn(namespace: string): Lister<PodFacts> | undefined {
    return this.read(`namespace/${namespace}`, podsInNamespace(namespace));
  }

  private workloads(kind: string): Lister<WorkloadFacts> | undefined {
    const source = workloadSources.get(kind);
    return source && this.read(kind, source);
  }

  private read<T>(id: string, source: InformerSpec<T>): Lister<T> | undefined {
    const entry = this.wanted.get(id);
    if (!entry) this.wanted.set(id, { source });
    if (!entry?.reader) this.isPartial = true;
    return entry?.reader as Lister<T> | undefined;
  }
}
