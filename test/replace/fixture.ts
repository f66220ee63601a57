import { expect } from '@jest/globals';
import { scene } from '../nodes/fixture.js';
import type { Stack } from '../support/tidegate.js';

/** A scene whose nodes are replaced, with a record of every machine that comes and goes in its pool. */
export async function pool(stack: Stack, name: string, options = {}) {
  const { sandbox } = stack;
  const it = await scene(stack, name, options);
  const machine = { labels: { pool: name, ...options.labels }, prefix: name };
  const nodesNow = () => sandbox.list('Node', { labels: it.selector });
  const events = (event) => sandbox.nodeEvents(event).filter(({ node }) => node.startsWith(`${name}-`));
  const surge = {
    add: { command: sandbox.addMachineCommand(machine) },
    remove: { command: sandbox.removeMachineCommand() },
  };
  const step = (settings = {}, rest = {}) => ({
    name: 'pool',
    ...rest,
    nodes: { selector: it.selector, version: it.version, maxUnavailable: 100, replace: surge, ...settings },
  });
  return {
    ...it,
    machine,
    surge,
    /** As an auto scaling group does. */
    group: { remove: { command: sandbox.removeMachineCommand({ replace: true }) } },
    step,
    start: (settings = {}, { health, taskQueue, ...rest } = {}) =>
      stack.start(name, { health: { stableFor: '0s', ...health }, steps: [step(settings, rest)] }, { taskQueue }),
    join: (more = {}) => sandbox.addNodes({ ...machine, version: it.version, ...more }),
    names: async () => (await nodesNow()).map(({ metadata }) => metadata.name),
    added: () => events('add').map(({ node }) => node),
    removed: () => events('remove').map(({ node }) => node),
    /** The pool has so many nodes, all new and in service, and no record of an absence is left anywhere. */
    async expectReplaced(count = it.nodes.length) {
      const nodes = await nodesNow();
      expect(nodes.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(Array(count).fill(it.version));
      await it.expectClean(nodes.map(({ metadata }) => metadata.name));
      const keys = (await sandbox.list('Node')).flatMap(({ metadata }) => Object.keys(metadata.annotations ?? {}));
      expect(keys.filter((key) => key.startsWith(`absent.tidegate/${name}-`))).toEqual([]);
    },
  };
}
