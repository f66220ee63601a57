import { resolveChannel } from '../activities/nodes/channel.js';
import { LiveRelease } from '../activities/release/live-release.js';
import { pinHops } from '../activities/release/pin.js';
import { deployedHop } from '../activities/release/same-version-pin.js';
import type { NodeStep, Plan, ReleaseStep, Step } from '../plan/model.js';
import type { StepEdit } from '../plan/rewrite.js';
import { type Host, inStep, type SimulatedCluster, simulating } from './simulated-cluster.js';

/** For each of a plan's steps, the keys that leave it no choice of versions. It only reads. */
export function pinPlan(plan: Plan, host: Host): Promise<StepEdit[]> {
  return simulating(plan, host, async (simulated) => {
    const edits: StepEdit[] = [];
    for (const step of plan.steps) {
      const keys = await inStep(step, () => pinStep(simulated, step));
      edits.push({ kind: step.kind, keys });
    }
    return edits;
  });
}

async function pinStep(simulated: SimulatedCluster, step: Step): Promise<StepEdit['keys']> {
  if (step.kind === 'release') return pinRelease(simulated, step);
  return step.kind === 'nodes' ? pinNodes(simulated, step) : {};
}

async function pinRelease(simulated: SimulatedCluster, step: ReleaseStep): Promise<StepEdit['keys']> {
  const release = await LiveRelease.open(simulated.deps, simulated.ref, step.release);
  const { from, hops, isBeyond } = await pinHops(release, simulated.stateOf(release, await release.read()));
  const last = hops.at(-1);
  if (last) simulated.move(release, { ...last, values: {}, manifest: '' });
  const appliesValues = step.release.applyValues && !last && !isBeyond && from !== undefined;
  const charts = appliesValues ? [await deployedHop(release, from)] : hops;
  return {
    // A release that is beyond its range keeps the range, so that the run still says so.
    version: last?.version ?? (isBeyond ? step.release.version : from),
    pinnedFrom: from,
    pinned: charts.map(({ version, digest }) => ({ version, digest })),
  };
}

async function pinNodes({ deps, ref }: SimulatedCluster, { nodes: { channel } }: NodeStep): Promise<StepEdit['keys']> {
  if (channel === undefined) return {};
  return { channel: undefined, version: await resolveChannel(deps.env, channel, ref.cluster, deps.policy) };
}
