import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import type { InformerSpec } from '../../adapters/kubernetes/informer.js';
import { type ObjectOf, VOLUME_ATTACHMENTS } from '../../adapters/kubernetes/resources.js';
import { formatDuration } from '../../protocol/duration.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { volumeObstacles } from '../../rules/drain/volumes.js';
import { describeObstacles, unwaived } from '../../rules/health/obstacles.js';
import type { NodeContext } from './context.js';

const DEFAULT_TIMEOUT_MS = 120_000;

const attachmentSource: InformerSpec<{ node: string; volume?: string }, ObjectOf<typeof VOLUME_ATTACHMENTS>> = {
  name: 'by-node',
  resource: VOLUME_ATTACHMENTS,
  transform: ({ spec }) => ({ node: spec.nodeName, volume: spec.source.persistentVolumeName }),
  indexFunc: ({ node }) => [node],
};

/** The wait, after a drain, for the volumes of its pods to be unmounted and detached. */
export class DetachWait {
  /** What was still attached when the time was up. */
  remark?: string;
  private deadline?: number;

  constructor(
    private readonly context: NodeContext,
    /** Whether VolumeAttachments are read too. They outlast the Node's status, but the right to list them is optional. */
    private readsAttachments: boolean,
  ) {}

  /** The time runs from the first call. */
  async obstacles(waived: readonly string[]): Promise<Obstacle[]> {
    const { drain } = this.context.unit.step.nodes;
    const timeoutMs = drain.volumeDetachTimeoutMs ?? Math.min(DEFAULT_TIMEOUT_MS, drain.timeoutMs);
    if (timeoutMs === 0) return [];
    this.deadline ??= Date.now() + timeoutMs;
    const attachments = await this.attachments();
    const obstacles = unwaived(
      await this.context.evaluate((view, node) => volumeObstacles(view, node, attachments)),
      waived,
    );
    if (obstacles.length === 0 || Date.now() < this.deadline) return obstacles;
    this.remark = `${describeObstacles(obstacles)} after ${formatDuration(timeoutMs)} (drain.volumeDetachTimeout)`;
    return [];
  }

  /** In a session of its own, which a denial does not spoil for the drain's other informers. */
  private async attachments(): Promise<string[]> {
    if (!this.readsAttachments) return [];
    const { cluster, cache, unit } = this.context;
    const found = await cluster
      .watching(cache.watchSession.signal, async (session) =>
        (await session.open(attachmentSource)).byIndex(unit.node.name),
      )
      .catch(tolerate(403));
    this.readsAttachments = found !== undefined;
    return (found ?? []).flatMap(({ volume }) => volume ?? []);
  }
}
