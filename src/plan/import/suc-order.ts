import type { SucPlan } from './suc-plan.js';
import { DISTRIBUTION_IMAGE, upgradesKubernetes, versionOf } from './suc-target.js';

const CONTROL_PLANE_LABEL = /^node-role\.kubernetes\.io\/(control-?plane|master|etcd)$/;
const PREPARE = ['spec', 'prepare'];

/** Whether its `prepare` only waits for another Plan, which the order of steps does instead. */
export function preparesByWaiting({ spec: { prepare } }: SucPlan, plans: SucPlan[]): boolean {
  const [verb, awaited, ...more] = prepare?.args ?? [];
  if (!prepare || verb !== 'prepare' || more.length > 0) return false;
  return DISTRIBUTION_IMAGE.test(prepare.image) || plans.some(({ manifest }) => manifest.name === awaited);
}

/** Each Plan after the one that it waits for; otherwise lower Kubernetes versions first, and control planes first. */
export function orderPlans(plans: SucPlan[]): SucPlan[] {
  const ordered = new Set<SucPlan>();
  const begun = new Set<SucPlan>();
  function place(plan: SucPlan): void {
    if (begun.has(plan)) return;
    begun.add(plan);
    for (const awaited of awaitedBy(plan, plans)) {
      if (begun.has(awaited) && !ordered.has(awaited))
        plan.warn(PREPARE, 'these Plans wait for each other, which no order can honour. Check the order of the steps.');
      place(awaited);
    }
    ordered.add(plan);
  }
  byDefault(plans).forEach(place);
  return [...ordered];
}

function awaitedBy(plan: SucPlan, plans: SucPlan[]): SucPlan[] {
  if (!preparesByWaiting(plan, plans)) return [];
  const name = plan.spec.prepare?.args?.[1];
  const named = plans.filter((other) => other !== plan && other.manifest.name === name);
  if (named.length === 0) {
    const cause =
      name === undefined
        ? 'it waits for no Plan'
        : `it waits for the Plan ${name}, which is not in the input. Import both together, or run that one first`;
    plan.warn(PREPARE, `not carried over: ${cause}.`);
  }
  const sameTarget = named.filter((other) => versionOf(other) === versionOf(plan));
  return sameTarget.length > 0 ? sameTarget : named;
}

/** Kubernetes Plans are sorted among their own places in the input, and so are the others. */
function byDefault(plans: SucPlan[]): SucPlan[] {
  const controlPlanes = plans.filter((plan) => upgradesKubernetes(plan) && isControlPlane(plan));
  const earliest = controlPlanes.length > 0 ? Math.min(...controlPlanes.map(rankOfVersion)) : 0;
  const rank = (plan: SucPlan): number => Math.max(rankOfVersion(plan), earliest);
  const byRole = (a: SucPlan, b: SucPlan): number => Number(isControlPlane(b)) - Number(isControlPlane(a));

  const kubernetes = plans.filter(upgradesKubernetes).sort((a, b) => rank(a) - rank(b) || byRole(a, b));
  const others = plans.filter((plan) => !upgradesKubernetes(plan)).sort(byRole);
  return plans.flatMap((plan) => (upgradesKubernetes(plan) ? kubernetes : others).splice(0, 1));
}

/** A channel's version is unknown, and comes last. */
function rankOfVersion({ spec: { version } }: SucPlan): number {
  const [, minor, patch] = /^v?1\.(\d+)\.(\d+)/.exec(version ?? '') ?? [];
  return minor === undefined ? Number.MAX_SAFE_INTEGER : Number(minor) * 1000 + Number(patch);
}

function isControlPlane({ spec: { nodeSelector = [] } }: SucPlan): boolean {
  return nodeSelector.some(
    ({ key, operator }) => CONTROL_PLANE_LABEL.test(key) && (operator === 'Exists' || operator === 'In'),
  );
}
