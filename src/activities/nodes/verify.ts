import type { InformerSpec } from '../../adapters/kubernetes/informer.js';
import { LEASES, type ObjectOf } from '../../adapters/kubernetes/resources.js';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { unhealthy } from '../../rules/health/obstacles.js';
import type { Upgrade } from '../../rules/nodes/claim-schema.js';
import { recording } from '../../rules/nodes/claim.js';
import { isProven, upgradeOf, verifying } from '../../rules/nodes/progress.js';
import { FRESH_MS } from '../health/cluster-view.js';
import { POLL_MS } from '../health/verdicts.js';
import { type ActionEnd, withLog } from '../jobs.js';
import type { NodeContext } from './context.js';

const LEASE_NAMESPACE = 'kube-node-lease';
/** The grace period after a failed command, in which a node that seems unchanged may still turn out to be rebooting. */
const FAILURE_GRACE_MS = 3000;
/** A kubelet renews its Lease every ten seconds. */
const LEASE_RENEWAL_MS = 15_000;

interface UnmetCondition {
  message: string;
  /** The node is Ready, and shows no effect of the upgrade. */
  isUntouched?: boolean;
  /** All is well, except that the kubelet has not been heard from since. */
  isOnlySilent?: boolean;
}

/** Waits for the Node to prove its upgrade and be freshly Ready, then lifts our cordon. */
export async function verifyAndUncordon(context: NodeContext, end: ActionEnd | undefined): Promise<void> {
  const lack = await new Verification(context, end).run();
  if (lack) throw await failure(context, lack, end);
  context.deps.reports.report(context.unit, 'uncordon');
  const { rollout, unit } = context;
  const before = await context.getCached();
  const after = await context.patch((node) => {
    const claim = context.claimOn(node);
    const unneeded = { run: unit.ref.run, ticket: unit.ticket, at: Date.now(), bootId: node.bootId, heartbeat: '' };
    return verifying(rollout, node, { ...claim, upgrade: { ...(claim.upgrade ?? unneeded), target: rollout.target } });
  });
  context.recordEvent(
    'UpgradeVerified',
    `verified by ${unit.step.nodes.verify}; the kubelet is ${after.kubeletVersion}`,
  );
  if (before.cordoned && !after.cordoned) context.recordEvent('Uncordoned', 'uncordoned');
}

async function failure(context: NodeContext, lack: string, end: ActionEnd | undefined): Promise<TidegateError> {
  const ended = end?.outcome === 'succeeded' ? 'succeeded' : 'failed';
  const marking = context.patch((node) => {
    const claim = context.claimOn(node);
    return claim.upgrade && recording({ ...claim, upgrade: { ...claim.upgrade, ended: claim.upgrade.ended ?? ended } });
  });
  // The run halts even if the API server never came back: an unmarked attempt expires with its time.
  await marking.catch((error: unknown) => {
    if (!(error instanceof TransientError)) throw error;
  });
  if (!end) return new TidegateError(`not verified: ${lack}`);
  return new TidegateError(
    await withLog(`${end.summary}, ${end.outcome === 'succeeded' ? 'but' : 'and'} ${lack}`, end),
  );
}

class Verification {
  private readonly startedAt = Date.now();
  private deadline: number;
  private leaseSeen?: string;

  constructor(
    private readonly context: NodeContext,
    private readonly end: ActionEnd | undefined,
  ) {
    this.deadline = this.startedAt + context.unit.step.nodes.upgrade.timeoutMs;
  }

  /** What is still lacking when the time is up. */
  async run(): Promise<string | undefined> {
    const { unit, cache } = this.context;
    for (;;) {
      const lack = await this.evaluateFresh();
      if (!lack) return undefined;
      const left = this.limitFor(lack) - Date.now();
      if (left <= 0) return lack.message;
      const hint = this.end && this.end.outcome !== 'succeeded' ? `${this.end.summary}, and ` : '';
      this.context.deps.reports.report(unit, 'verify', [unhealthy(`Node/${unit.node.name}`, hint + lack.message)]);
      await cache.watchSession.changed(Math.min(POLL_MS, left));
    }
  }

  private limitFor({ isUntouched, isOnlySilent }: UnmetCondition): number {
    if (isOnlySilent) return Math.max(this.deadline, this.startedAt + LEASE_RENEWAL_MS);
    const isHopeless = isUntouched && this.end?.outcome === 'failed';
    return isHopeless ? Math.min(this.deadline, this.startedAt + FAILURE_GRACE_MS) : this.deadline;
  }

  /** Evaluates on fresh caches, so that neither a pass nor a failure rests on stale data. */
  private async evaluateFresh(): Promise<UnmetCondition | undefined> {
    try {
      const lack = await this.evaluate();
      if (lack && Date.now() < this.limitFor(lack)) return lack;
      await this.context.cache.watchSession.ensureFresh(FRESH_MS);
      return await this.evaluate();
    } catch (error) {
      if (error instanceof TransientError) return { message: `the node cannot be seen: ${error.message}` };
      throw error;
    }
  }

  private async evaluate(): Promise<UnmetCondition | undefined> {
    const { rollout, unit } = this.context;
    const node = await this.context.getCached();
    const upgrade = upgradeOf(rollout, node);
    if (upgrade && this.end) this.deadline = upgrade.at + unit.step.nodes.upgrade.timeoutMs;
    const known = upgrade && this.end?.outcome === 'succeeded' ? { ...upgrade, ended: this.end.outcome } : upgrade;
    if (!isProven(rollout, node, known)) return { message: this.unproven(node), isUntouched: node.ready };
    if (!node.ready) return { message: `node ${node.name} is not Ready` };
    if (!upgrade || (await this.isHeardFrom(node, upgrade))) return undefined;
    return { message: `the kubelet of ${node.name} has not reported since the upgrade`, isOnlySilent: true };
  }

  private unproven({ name, kubeletVersion, ready }: NodeFacts): string {
    const { step, pin } = this.context.unit;
    const lacks = {
      'kubelet-version': `still runs ${kubeletVersion}, not ${pin.version}`,
      reboot: 'has not rebooted',
      ready: 'shows nothing that proves its upgrade',
    };
    return `node ${name} ${ready ? '' : 'is not Ready and '}${lacks[step.nodes.verify]}`;
  }

  /** A node that is down looks Ready for most of a minute. An idle kubelet posts its status rarely, but renews its Lease. */
  private async isHeardFrom(node: NodeFacts, upgrade: Upgrade): Promise<boolean> {
    if (node.heartbeat !== upgrade.heartbeat) return true;
    const leases = await this.context.cache.watchSession.open(leaseOf(node.name));
    const renewed = leases.get(`${LEASE_NAMESPACE}/${node.name}`);
    this.leaseSeen ??= renewed;
    return renewed === undefined || renewed !== this.leaseSeen;
  }
}

function leaseOf(node: string): InformerSpec<string, ObjectOf<typeof LEASES>> {
  const scope = { namespace: LEASE_NAMESPACE, fieldSelector: `metadata.name=${node}` };
  return { name: 'renewal', resource: LEASES, ...scope, transform: ({ spec }) => spec?.renewTime ?? '' };
}
