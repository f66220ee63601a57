import { Context } from '@temporalio/activity';
import { type FluxObject, requestReconcile, reread } from '../../../adapters/flux/objects.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import { hasOpenRequest } from '../../../rules/flux/failure.js';

/** For all of one hop's requests. Past it they are still made, and Flux catches up by its own watches. */
const ANSWERS_WITHIN_MS = 60_000;
const POLL_MS = 250;

/** The reconcile requests of one hop. */
export class Requests {
  private readonly deadline = Date.now() + ANSWERS_WITHIN_MS;

  constructor(private readonly cluster: Api) {}

  /**
   * Asks each object once its sources have answered. A Kustomization that is asked sooner applies the old commit, and
   * with `wait` may spend its whole timeout on that.
   */
  async inOrder(objects: readonly FluxObject[]): Promise<void> {
    for (const object of objects) {
      await requestReconcile(this.cluster, object);
      if (object.kind !== 'Kustomization') await this.untilAnswered(object);
    }
  }

  /** Asks each object, and waits for none: a HelmRepository of the type `oci` never answers. */
  async atOnce(objects: readonly FluxObject[]): Promise<void> {
    for (const object of objects) await requestReconcile(this.cluster, object);
  }

  /** The HelmRelease once the Kustomizations have applied what Git has now, or once that has changed its spec. */
  async afterApply(appliers: readonly FluxObject[], helmRelease: FluxObject): Promise<FluxObject> {
    const current = async (): Promise<FluxObject> => (await reread(this.cluster, helmRelease)) ?? helmRelease;
    for (const applier of appliers)
      await this.untilAnswered(applier, async () => (await current()).generation !== helmRelease.generation);
    return current();
  }

  private async untilAnswered(object: FluxObject, isNeedless?: () => Promise<boolean>): Promise<void> {
    while (Date.now() < this.deadline) {
      const current = await reread(this.cluster, object);
      if (!current || current.isSuspended || !hasOpenRequest(current) || (await isNeedless?.())) return;
      await Context.current().sleep(POLL_MS);
    }
  }
}
