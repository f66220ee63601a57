// How long after something shows in the cluster a plan's status tells of it.
import { setTimeout as sleep } from 'node:timers/promises';
import { planWorkflowId } from '../../dist/protocol/ids.js';
import { statusQuery } from '../../dist/protocol/messages.js';
import { STAGES } from '../../dist/protocol/units.js';
import { deployment, pdb } from '../../dist/sandbox/manifests.js';

/** Each lag is overstated by up to this. Asking more often would add to the worker's CPU time. */
const ASK_EVERY_MS = 2000;
const GUARDED = 5;
const GUARDED_NODES = 20;

export class Lags {
  /** In seconds: from a cordon or an uncordon to its stage, and from a cordon to the budget that blocks the drain. */
  seconds = { stages: [], reasons: [] };
  #pool;
  /** What has happened, and status has not yet told. */
  #untold = new Set();
  /** By node, the pod on it whose budget allows no eviction until status has named it. */
  #guarded = new Map();

  constructor(pool) {
    this.#pool = pool;
  }

  /** Adds the guarded pods, which run on a few of the nodes that need the upgrade. */
  async guard() {
    const { sandbox, name: namespace, nodes } = this.#pool;
    const values = nodes.filter((_, n) => n % Math.ceil(nodes.length / GUARDED_NODES) === 0);
    const nodeSelectorTerms = [{ matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values }] }];
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
    for (let n = 0; n < GUARDED; n++) {
      const options = { name: `guarded${n}`, namespace };
      await sandbox.apply([deployment({ ...options, podSpec: { affinity } }), pdb({ ...options, minAvailable: 1 })]);
    }
    await this.#pool.untilAvailable();
    for (const { metadata, spec } of await sandbox.list('Pod', { namespace }))
      this.#guarded.set(spec.nodeName, [...(this.#guarded.get(spec.nodeName) ?? []), metadata]);
  }

  /** Until the signal. It queries the plan itself: the status that is stored lists only ten units. */
  async measure(client, signal) {
    const { sandbox, name } = this.#pool;
    const cordoned = new Set();
    const stop = await sandbox.watch('Node', {}, ({ metadata: { name: node }, spec }) => {
      if (Boolean(spec.unschedulable) === cordoned.has(node)) return;
      if (!cordoned.delete(node)) cordoned.add(node);
      this.#expect(node, spec.unschedulable ? 'cordon' : 'uncordon');
    });
    const plan = client.workflow.getHandle(planWorkflowId(name));
    while (await sleep(ASK_EVERY_MS, true, { signal }).catch(() => false)) {
      const asked = [...this.#untold];
      const status = await plan.query(statusQuery).catch(() => undefined);
      if (status) await this.#compare(asked, status);
    }
    stop();
  }

  #expect(node, stage) {
    const at = performance.now();
    this.#untold.add({ at, node, stage });
    for (const pod of this.#guarded.get(node) ?? []) this.#untold.add({ at, pod });
    this.#guarded.delete(node);
  }

  async #compare(asked, { active, waitingFor }) {
    const stages = new Map(active.map(({ unit, stage }) => [unit, STAGES.indexOf(stage)]));
    const isTold = ({ node, stage, pod }) =>
      pod
        ? waitingFor.some(({ key }) => key === `drain:Pod/${pod.namespace}/${pod.name}`)
        : (stages.get(`node/${node}`) ?? Infinity) >= STAGES.indexOf(stage);
    const now = performance.now();
    for (const told of asked.filter(isTold)) {
      const { at, pod } = told;
      this.#untold.delete(told);
      this.seconds[pod ? 'reasons' : 'stages'].push((now - at) / 1000);
      if (pod) await this.#pool.sandbox.delete('PodDisruptionBudget', `${pod.namespace}/${pod.labels.app}`);
    }
  }
}
