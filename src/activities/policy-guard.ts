import { LRUCache } from 'lru-cache';
import { NODES } from '../adapters/kubernetes/resources.js';
import { PolicyRefusal } from '../adapters/policy.js';
import type { NodeStep, Step } from '../plan/model.js';
import type { Use } from '../plan/policy/model.js';
import { contextUse, nodesUse, stepUses } from '../plan/policy/uses.js';
import type { RunRef } from '../protocol/units.js';
import type { Dependencies } from './dependencies.js';

// Anyone in the Temporal namespace can schedule any activity with any input. So an activity is judged by the kind of step
// that it serves, and then by all that its input names, before it does anything.

/** The parts of an activity's input that say what it works on. A unit has them too. */
interface Subject {
  ref?: RunRef;
  step?: Step;
  node?: { name: string; uid: string; replaces?: string };
  hop?: { version: string };
  unit?: Subject | string;
}

/** These undo what a unit has done, which a policy that has since become narrower must not prevent. */
const CLEAN_UPS = ['leaveNode', 'releaseNode', 'cleanUpNode', 'releaseDrift', 'withdrawHop', 'expireSilences'];
const MAX_NODES = 10_000;

export class PolicyGuard {
  /** A node is judged once, since its upgrade may change its labels. */
  readonly #allowedNodes = new LRUCache<string, true>({ max: MAX_NODES });

  constructor(private readonly deps: Dependencies) {}

  /** The same activities, for steps of these kinds only. With no kinds, for any that the policy allows. */
  serving<Group extends object>(kinds: readonly Step['kind'][], group: Group): Group {
    if (!this.deps.policy.file) return group;
    const activities = Object.entries(group) as [string, (input: Subject) => Promise<unknown>][];
    const guarded = activities.map(([name, activity]) => [
      name,
      async (input: Subject) => {
        await this.#judge(name, kinds, input);
        return activity(input);
      },
    ]);
    return Object.fromEntries(guarded) as Group;
  }

  async #judge(name: string, kinds: readonly Step['kind'][], input: Subject): Promise<void> {
    const { policy, env } = this.deps;
    const kindUses = kinds.map((value): Use => ({ key: 'steps', value }));
    if (policy.refusals(kindUses).length === kinds.length) policy.require(...kindUses);
    if (CLEAN_UPS.includes(name)) return;
    // Both, since one could be there only to be judged in place of the other.
    const subjects = (typeof input.unit === 'object' ? [input, input.unit] : [input]).filter(hasStep);
    if (subjects.length === 0 || (kinds.length > 0 && subjects.some(({ step }) => !kinds.includes(step.kind))))
      throw new PolicyRefusal(
        `${name} was not given a step of the kind that it serves; start a plan, and not its units`,
      );
    for (const { ref, step, node, hop } of subjects) {
      // It is written into Git.
      policy.requireWords({ TIDEGATE_VERSION: hop?.version });
      policy.require(contextUse(ref?.context), ...stepUses(step, env));
      if (!ref || !node || !('nodes' in step)) continue;
      await this.#requireNode(ref, step, node);
      // That one is the value of {{node}}.
      if (node.replaces !== undefined) await this.#requireNode(ref, step, { name: node.replaces });
    }
  }

  /** By its own labels, since a unit's node need not be one that its step selects. */
  async #requireNode(ref: RunRef, step: NodeStep, { name, uid }: { name: string; uid?: string }): Promise<void> {
    const { policy, clusters } = this.deps;
    const { value } = nodesUse(step.nodes);
    const idOf = (nodeUid?: string): string => JSON.stringify([ref.cluster, name, nodeUid, value]);
    const isForAll = policy.refusals([{ key: 'nodes', value: { ...value, selector: '' } }]).length === 0;
    if (isForAll || this.#allowedNodes.has(idOf(uid))) return;
    const { metadata } = (await (await clusters.forRun(ref)).get(NODES, { name })) ?? {};
    // The unit's own activities find that it is gone.
    if (!metadata) return;
    policy.require({ key: 'nodes', value: { ...value, node: { name, labels: metadata.labels ?? {} } } });
    this.#allowedNodes.set(idOf(metadata.uid), true);
  }
}

function hasStep(subject: Subject): subject is Subject & { step: Step } {
  return subject.step !== undefined;
}
