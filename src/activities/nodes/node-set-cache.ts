import { Context } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import { TransientError } from '../../protocol/errors.js';
import { planWorkflowId } from '../../protocol/ids.js';
import { nodeSetQuery, type NodesPin } from '../../protocol/steps/nodes.js';
import type { RunRef } from '../../protocol/units.js';
import { packNodeSet } from '../../rules/nodes/progress.js';

const ANSWER_WITHIN_MS = 15_000;

/** Node sets by key, queried from their plans. Thousands of nodes would swell the history as every activity's input. */
export class NodeSetCache {
  private readonly sets = new LRUCache<string, string>({ max: 50 });

  async get(ref: RunRef, { rosterKey: key }: Pick<NodesPin, 'rosterKey'>): Promise<string> {
    const known = key === packNodeSet([]).rosterKey ? '' : this.sets.get(key);
    if (known !== undefined) return known;
    const { client } = Context.current();
    const nodeSet = await client.withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
      client.workflow.getHandle(planWorkflowId(ref.plan)).query(nodeSetQuery, key),
    );
    if (!nodeSet) throw new TransientError(`Plan ${ref.plan} no longer holds this list of nodes.`);
    this.sets.set(key, nodeSet);
    return nodeSet;
  }

  add({ rosterKey, roster }: Pick<NodesPin, 'rosterKey' | 'roster'>): void {
    this.sets.set(rosterKey, roster);
  }
}
