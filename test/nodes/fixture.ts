import { expect } from '@jest/globals';
import { fileURLToPath } from 'node:url';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../support/eventually.js';
import { isolate, untilReady } from '../support/sandbox.js';
import type { Stack } from '../support/tidegate.js';

export const CLAIM = 'tidegate/claim';

/** A pool of nodes, a namespace and a plan, all of one name, with a record of every cordon in the pool. */
export async function scene(stack: Stack, name: string, options = {}) {
  const { sandbox } = stack;
  const { nodes, namespace, nodeSelector, selector } = await isolate(sandbox, name, { count: 1, ...options });
  const version = sandbox.versions.server;
  const cordoned = new Set<string>();
  /** Each cordon, in order, with all that were cordoned then. */
  const cordons: { node: string; together: string[]; at: number; revision: number }[] = [];
  await sandbox.watch('Node', { labels: selector }, ({ metadata, spec }, change) => {
    if (change === 'DELETED' || !spec.unschedulable) return void cordoned.delete(metadata.name);
    if (cordoned.has(metadata.name)) return;
    cordoned.add(metadata.name);
    cordons.push({
      node: metadata.name,
      together: [...cordoned],
      at: Date.now(),
      revision: Number(metadata.resourceVersion),
    });
  });

  /** Every plan's nodes in flight use up every budget, so scenes that run side by side need a wide one. */
  const step = (settings = {}, rest = {}) => ({
    name: 'pool',
    ...rest,
    nodes: {
      selector,
      version,
      maxUnavailable: 100,
      ...('command' in settings ? {} : { job: { image: 'sandbox/upgrade', namespace } }),
      ...settings,
    },
  });
  const file = (label: string) => join(stack.home, `${name}-${label}`);
  const node = (which = nodes[0]) => sandbox.get('Node', which);

  return {
    name,
    nodes,
    namespace,
    selector,
    version,
    cordons,
    step,
    node,
    /** For a workload's options. */
    here: { namespace, nodeSelector },
    job: (image: string, more = {}) => ({ image, namespace, ...more }),
    start: (settings = {}, { health, taskQueue, ...rest } = {}) =>
      stack.start(name, { health, steps: [step(settings, rest)] }, { taskQueue }),
    succeeds: () => stack.untilPhase(name, 'Succeeded'),
    /** The message of the failure. */
    halts: async () =>
      (await stack.untilPhase(name, 'Halted')).waitingFor.find(({ kind }) => kind === 'failure').message,
    waitsFor: (kind: string, message?: RegExp) => stack.untilReason(name, kind, message),
    async control(verb: string, payload = {}) {
      expect(await stack.tidegate.control(name, verb, { by: 'test', ...payload })).not.toMatchObject({
        outcome: 'rejected',
      });
    },
    async abort() {
      await this.control('abort');
      return stack.untilPhase(name, 'Aborted');
    },
    async deploy(ready: number, ...manifests) {
      await sandbox.apply(...manifests);
      return untilReady(sandbox, namespace, ready);
    },
    annotate: (which: string, annotations) => sandbox.patch('Node', which, { metadata: { annotations } }),
    /** The nodes on which an upgrade was run, in order. */
    attempts: () =>
      sandbox
        .nodeEvents('task', nodes)
        .filter(({ task }) => task !== 'noop')
        .map((event) => event.node),
    versions: async () => (await Promise.all(nodes.map(node))).map((each) => each?.status.nodeInfo.kubeletVersion),
    untilCordoned: (which = nodes[0]) => eventually(async () => (await node(which)).spec.unschedulable === true),
    /** No cordon, claim, shield or taint of ours is left. */
    async expectClean(which = nodes) {
      for (const { metadata, spec } of await Promise.all(which.map(node))) {
        expect(spec.unschedulable).toBeUndefined();
        expect(
          Object.keys(metadata.annotations ?? {}).filter((key) => /^tidegate|autoscaler|karpenter/.test(key)),
        ).toEqual([]);
        expect((spec.taints ?? []).filter(({ key }) => key.includes('tidegate'))).toEqual([]);
      }
    },
    /** A command that notes its arguments in a file. */
    noting: (...words: string[]) => ['sh', '-c', 'f=$1; shift; echo "$@" >> "$f"', 'sh', file('notes'), ...words],
    notes: () => (existsSync(file('notes')) ? readFileSync(file('notes'), 'utf8').trim().split('\n') : []),
    /** A command that waits for `open()`, and then goes on as `then`. */
    latch: (then = ['true']) => ({
      command: [
        'sh',
        '-c',
        'touch "$1.reached"; until [ -e "$1" ]; do sleep 0.1; done; shift; exec "$@"',
        'sh',
        file('latch'),
        ...then,
      ],
      reached: () => eventually(() => existsSync(file('latch.reached'))),
      open: () => writeFileSync(file('latch'), ''),
    }),
  };
}

/** Lets a pod start on one node, and move to any of the pool's afterwards. */
export function preferring(node: string) {
  const preference = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] };
  return {
    affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } },
  };
}

export function pinnedTo(node: string) {
  return { nodeSelector: { 'kubernetes.io/hostname': node } };
}

/** A window that is shut for the next few hours. */
export function shutWindow() {
  const hour = (offset: number) => `${String((new Date().getUTCHours() + offset) % 24).padStart(2, '0')}:00`;
  return { from: hour(6), to: hour(7) };
}

/** A program that exists, and so passes the check at the start of a run, but cannot start. */
export const CANNOT_START = fileURLToPath(new URL('no-interpreter', import.meta.url));
