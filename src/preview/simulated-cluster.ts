import type { ClusterFacts } from '../activities/control-plane/preflight.js';
import type { Dependencies } from '../activities/dependencies.js';
import { createDependencies } from '../activities/index.js';
import type { LiveRelease, ReleaseState } from '../activities/release/live-release.js';
import { Forecast } from '../activities/release/preflight/forecast.js';
import type { Position } from '../activities/release/preflight/index.js';
import { type ApiScan, removalsIn, scanReleases } from '../activities/release/removed-apis.js';
import type { Cluster } from '../adapters/kubernetes/clusters.js';
import { UNRESTRICTED } from '../adapters/policy.js';
import type { Plan, Step } from '../plan/model.js';
import { stepUses } from '../plan/policy/uses.js';
import { TidegateError } from '../protocol/errors.js';
import type { Obstacle } from '../protocol/reasons.js';
import type { RunRef } from '../protocol/units.js';
import type { Hazard } from '../rules/hazard.js';
import { condensed } from '../rules/health/obstacles.js';
import { isGoneIn } from '../rules/release/removed-apis.js';
import type { Finding } from './report.js';
import { Snapshot } from './snapshot.js';

export type Host = Pick<Dependencies, 'env' | 'home' | 'catalogFiles'> & Partial<Pick<Dependencies, 'policy'>>;

/** Runs `work` on a plan's cluster, with this host's kubeconfig. */
export async function simulating<T>(
  plan: Plan,
  { env, home, catalogFiles, policy = UNRESTRICTED }: Host,
  work: (simulated: SimulatedCluster) => Promise<T>,
): Promise<T> {
  const deps = createDependencies({ env, home, catalogFiles, policy });
  try {
    const cluster = deps.clusters.get(plan.context);
    const ref = { plan: plan.name, run: 'preview', context: plan.context, cluster: await cluster.uid() };
    return await work(new SimulatedCluster(deps, ref, cluster, await cluster.serverVersion()));
  } finally {
    deps.clusters.close();
  }
}

/** Names the step in an error of `work`. */
export function inStep<T>({ name }: Step, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    throw error instanceof TidegateError ? new TidegateError(`Step ${name}: ${error.message}`) : error;
  });
}

/** The cluster as it would be after the steps previewed so far, and what they have found. */
export class SimulatedCluster {
  readonly blockers: Finding[] = [];
  readonly warnings: Finding[] = [];
  readonly forecast: Forecast;
  /** Whether an earlier step takes hops. */
  followsSteps = false;
  /** Where earlier steps leave their releases, by `namespace/name`. */
  readonly #releases = new Map<string, Position & { chartName: string }>();
  /** The steps that the policy refuses. */
  #refused: string[] = [];
  #snapshot?: Promise<Snapshot>;
  #scan?: Promise<ApiScan>;

  constructor(
    readonly deps: Dependencies,
    readonly ref: RunRef,
    readonly cluster: Cluster,
    /** The API server's version now. */
    private readonly serverVersion: string,
  ) {
    this.forecast = new Forecast(cluster);
  }

  /** The API server's version by then. */
  get kubernetes(): string {
    return this.forecast.kubernetes ?? this.serverVersion;
  }

  set kubernetes(version: string) {
    this.forecast.kubernetes = version === this.serverVersion ? undefined : version;
  }

  /** Undefined if no earlier step moves that release. */
  positionOf(release: LiveRelease): Position | undefined {
    return this.#releases.get(keyOf(release));
  }

  move(release: LiveRelease, position: Position): void {
    this.#releases.set(keyOf(release), { ...position, chartName: release.spec.chart });
  }

  /** A release's state by then. */
  stateOf(release: LiveRelease, live: ReleaseState): ReleaseState {
    const position = this.#releases.get(keyOf(release));
    if (!position) return live;
    const deployed = { ...position, chart: position.chartName, description: '', hooks: [] };
    return { ...live, newest: live.current, pending: undefined, deployed };
  }

  /** Taken only when a step asks, so that a plan of releases needs no right to list the cluster's pods. */
  snapshot(): Promise<Snapshot> {
    return (this.#snapshot ??= Snapshot.take(this.cluster));
  }

  async scan(): Promise<ApiScan> {
    const { uses, failures } = await (this.#scan ??= scanReleases(this.cluster));
    const changed = [...this.#releases].map(([key, { manifest, chart, chartName: name, version, appVersion }]) => {
      const removals = removalsIn(manifest).filter((removal) => !isGoneIn(this.kubernetes, removal));
      return [key, { removals, kubeVersion: chart?.kubeVersion, chart: { name, version, appVersion } }] as const;
    });
    return { uses: new Map([...uses, ...changed]), failures };
  }

  /** For a step's preflight. */
  async facts(): Promise<ClusterFacts> {
    const nodes = await (await this.snapshot()).evaluate((view) => view.nodes());
    const catalog = await this.deps.catalog();
    return { api: this.cluster, apiServer: this.kubernetes, nodes, catalog, scan: () => this.scan() };
  }

  /** A later step finds as old trouble what an earlier one is blocked on, and that is not said twice. */
  record(step: string, hazards: readonly Hazard[]): void {
    const factOf = (message: string): string | undefined => message.split(/, (?:so|which) /)[0];
    for (const { kind, message, blocks } of hazards) {
      if (blocks) this.block({ step, kind, message });
      else if (!this.blockers.some((other) => factOf(other.message) === factOf(message)))
        this.warn({ step, kind, message });
    }
  }

  /** Records all that the policy refuses in a plan. */
  judge(plan: Plan): void {
    const { policy, env } = this.deps;
    for (const { step = plan.steps[0]?.name ?? '', message } of policy.planRefusals(plan, env))
      this.block({ step, kind: 'step', message });
    const refused = policy.file ? plan.steps.filter((step) => policy.refusals(stepUses(step, env)).length > 0) : [];
    this.#refused = refused.map(({ name }) => name);
  }

  isRefused(step: string): boolean {
    return this.#refused.includes(step);
  }

  /** What would halt a run is a blocker here, and the preview goes on. Nothing is tried for a step that is refused. */
  async attempt(step: string, work: () => Promise<unknown>): Promise<void> {
    if (this.isRefused(step)) return;
    try {
      await work();
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      this.block({ step, kind: 'step', message: error.message });
    }
  }

  /** Records what would keep the gate shut now as a warning, since it may have passed when the step begins. */
  wait(step: string, obstacles: readonly Obstacle[]): void {
    for (const { message } of condensed(obstacles)) {
      this.warn({ step, kind: 'wait', message: `As things stand, it would wait: ${message}` });
    }
  }

  /** Records a blocker, once, at the first step that meets it. */
  block(finding: Finding): void {
    if (!this.blockers.some(({ message }) => message === finding.message)) this.blockers.push(finding);
  }

  warn(finding: Finding): void {
    if (!this.warnings.some(({ message }) => message === finding.message)) this.warnings.push(finding);
  }
}

function keyOf({ spec }: LiveRelease): string {
  return `${spec.namespace}/${spec.name}`;
}
