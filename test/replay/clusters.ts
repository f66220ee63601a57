// Scenarios for the recorder: providers, replaced nodes, Karpenter's hold, steps that run once, soaks and silences.
import { looseCrd } from '../providers/cluster-api-objects.js';
import { pool } from '../replace/fixture.js';
import { eventually } from '../support/eventually.js';

const HOOKS = { before: { command: ['echo', 'before'] }, finally: { command: ['true'] } };

export function clusterScenarios(stack) {
  return {
    async 'a run that fails and is retried, under a silence, and a soak that breaks'() {
      const it = await pool(stack, 'once', { count: 0 });
      const start = (command, check) =>
        stack.start('once', {
          silence: { url: 'http://127.0.0.1:1', matchers: ['team=once'] },
          steps: [
            { name: 'backup', run: { command }, ...HOOKS },
            {
              name: 'soak',
              wait: check ? '1h' : '1s',
              health: { strategy: 'none', checks: check && [{ command: check }] },
            },
          ],
        });
      await start(['false'], ['true']);
      await it.halts();
      await start(['echo', 'id'], ['true']);
      await it.control('retry');
      await it.waitsFor('delay');
      await start(['echo', 'id'], ['false']);
      await it.waitsFor('health');
      await start(['echo', 'id']);
      await it.succeeds();
    },

    async 'nodes that are replaced with a surge, and without one after a halt'() {
      const it = await pool(stack, 'replaced', { count: 2 });
      await it.start({ concurrency: 2 }, HOOKS);
      await it.succeeds();
      await it.start({ version: undefined, replace: { remove: it.surge.remove }, timeout: '1s', concurrency: 2 });
      await it.halts();
      await it.start({ version: undefined, replace: it.group, concurrency: 2 });
      await it.join({ count: 2 });
      await it.control('retry');
      await it.succeeds();
    },
  };
}

/** A provider's step waits for every other plan's nodes, so this goes alone. */
export async function providersAndKarpenter(stack) {
  const { sandbox } = stack;
  for (const kind of ['NodePool', 'NodeClaim']) {
    const crd = looseCrd('karpenter.sh', kind, 'v1');
    crd.spec.scope = 'Cluster';
    delete crd.spec.versions[0].subresources;
    await sandbox.apply(crd);
    await eventually(() => sandbox.list(kind));
  }
  for (const { metadata } of await sandbox.list('Node'))
    await sandbox.patch('Node', metadata.name, { metadata: { annotations: null } });
  const labels = { 'karpenter.sh/nodepool': 'drifting' };
  const [managed, it] = [await pool(stack, 'managed'), await pool(stack, 'drifting', { labels })];
  const apiVersion = 'karpenter.sh/v1';
  await sandbox.apply(
    { apiVersion, kind: 'NodePool', metadata: { name: 'drifting' } },
    { apiVersion, kind: 'NodeClaim', metadata: { name: 'claim', labels }, status: { nodeName: it.nodes[0] } },
  );
  const start = (command) =>
    stack.start('drifting', {
      health: { strategy: 'none' },
      steps: [
        { name: 'there', controlPlane: { version: '1.34', command: ['false'] } },
        { name: 'managed', nodePool: { selector: managed.selector, version: '1.34', command }, ...HOOKS },
        it.step({ replace: 'karpenter' }),
        { name: 'never', controlPlane: { version: '1.35', command: ['true'] } },
      ],
    });
  await start(['sh', '-c', 'exit 75']);
  await it.waitsFor('lock', /busy/);
  await start(sandbox.rollPoolCommand(managed.selector));
  await it.waitsFor('health', /is still there/);
  await sandbox.removeNode(it.nodes[0]);
  await it.join();
  await it.waitsFor('health', /API server runs/);
  await it.abort();
}
