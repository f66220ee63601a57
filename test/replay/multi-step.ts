// Scenarios for the recorder in which a plan has several steps, and changes while it runs.
import { scene, shutWindow } from '../nodes/fixture.js';
import { CONFIG_ONLY, latch } from '../releases/fixture.js';
import { eventually } from '../support/eventually.js';
import { hasEnded } from '../../src/protocol/status.js';

const notify = [{ webhook: { url: { env: 'TIDEGATE_NOTIFY_URL' }, signingKey: { env: 'TIDEGATE_NOTIFY_KEY' } } }];
const FAILS = { after: { command: ['false'] } };

export function multiStepScenarios(stack, installed) {
  const control = (name, verb, payload = {}) => stack.tidegate.control(name, verb, { by: 'test', ...payload });

  /** Releases differ in whether an edit ends a failure, so these scenarios take either course. */
  async function skipUntilEnded(name, payload = {}) {
    const isSettled = (status) => hasEnded(status) || (status.phase === 'Halted' && status.active.length === 0);
    while (!hasEnded(await stack.until(name, (status) => isSettled(status) && !status.checking))) {
      await control(name, 'skip', payload);
    }
  }

  return {
    async 'releases and nodes in one plan, with continue-as-new between its steps'() {
      const [first, last, it] = await Promise.all([
        installed('mixed-first', ['1.0.0', '1.1.0', '1.2.0']),
        installed('mixed-last'),
        scene(stack, 'mixed', { count: 2 }),
      ]);
      const idle = Array.from({ length: 4 }, (_, index) => first.step({}, { name: `idle-${index}` }));
      const nobody = it.step({ selector: 'pool=nobody' }, { name: 'nobody' });
      await stack.start('mixed', { steps: [first.step(), it.step(), ...idle, nobody, last.step()], notify });
      await it.succeeds();
    },

    async 'a group, of which one item fails and is skipped'() {
      const apps = await Promise.all(
        ['group-a', 'group-b'].map((name) => installed(name, ['1.0.0', '1.1.0', '1.2.0'])),
      );
      const { release } = apps[0].step();
      const to = (version) => ({ ...release, name: '{{item}}', namespace: '{{item}}', chart: '{{item}}', version });
      const steps = [
        { name: 'minor', release: to('1.1.0'), after: { command: ['test', '{{item}}', '=', 'group-b'] } },
        { name: 'latest', release: to('*') },
      ];
      await stack.start('group', { steps: [{ name: 'apps', for: ['group-a', 'group-b'], steps }], notify });
      await skipUntilEnded('group');
    },

    async 'edits that add, remove and rename a step, and lift a freeze'() {
      const [a, b, c] = await Promise.all(['edit-a', 'edit-b', 'edit-c'].map((name) => installed(name)));
      const edit = (steps, spec = {}) => stack.start('edited', { steps, notify, ...spec });
      const freezes = [{ from: '2020-01-01', to: '2099-01-01', reason: 'audit' }];
      await edit([a.step({}, { approval: 'once' }), b.step()], { freezes });
      await stack.untilReason('edited', 'approval');
      await edit([c.step({}, { approval: 'each' }), a.step({}, { approval: 'once' }), b.step()]);
      await stack.untilReason('edited', 'approval', /edit-c/);
      await control('edited', 'approve');
      await stack.untilReason('edited', 'approval', /edit-a/);
      await edit([c.step(), a.step({}, { name: 'renamed', approval: 'once' })]);
      await stack.untilReason('edited', 'approval', /renamed/);
      await control('edited', 'approve');
      await stack.untilPhase('edited', 'Succeeded');
    },

    async 'a failed step that is renamed'() {
      const app = await installed('renamed');
      await app.start({}, FAILS);
      await app.halted();
      await app.start({}, { name: 'other' });
      await skipUntilEnded('renamed');
    },

    async 'a step that is moved in front of a failed one'() {
      const [app, other] = await Promise.all(['overtaken', 'overtaking'].map((name) => installed(name)));
      await app.start({}, FAILS);
      await app.halted();
      await stack.start('overtaken', { steps: [other.step(), app.step({}, FAILS)] });
      await skipUntilEnded('overtaken');
    },

    async 'a node step that is removed while its upgrade runs and fails'() {
      const [it, app] = await Promise.all([scene(stack, 'removed'), installed('remaining')]);
      const upgrade = it.latch(['false']);
      await stack.start('removed', { steps: [it.step({ command: upgrade.command }), app.step()] });
      await upgrade.reached();
      await stack.start('removed', { steps: [app.step()] });
      upgrade.open();
      await skipUntilEnded('removed', { uncordon: true });
      await stack.sandbox.kubectl(['delete', 'node', ...it.nodes]);
    },

    async 'a node that its upgrade deletes'() {
      const it = await scene(stack, 'deleted');
      await it.start({ command: ['kubectl', 'delete', 'node', '{{node}}'], timeout: '3s' });
      await skipUntilEnded('deleted', { ignore: true });
    },

    async 'two followed steps, one of which fails'() {
      const apps = await Promise.all(['follow-a', 'follow-b'].map((name) => installed(name, ['1.0.0'])));
      const steps = [apps[0].step({}, FAILS), apps[1].step()];
      await stack.start('following', { steps, follow: { interval: '1s' }, notify });
      await stack.untilPhase('following', 'Following');
      for (const app of apps) app.publish('1.1.0', CONFIG_ONLY);
      const states = async () => (await stack.tidegate.status('following', 15_000)).steps;
      await eventually(async () => (await states())[0]?.state === 'Halted');
      await eventually(async () => (await states())[1]?.version === '1.1.0');
      await control('following', 'skip');
      await stack.until('following', ({ steps: all }) => all[0].state === 'Skipped');
      await control('following', 'abort');
    },

    async 'a stall that clears'() {
      const [app, next] = await Promise.all(['stalled', 'unstalled'].map((name) => installed(name)));
      const { check, open } = latch(stack, 'stalled');
      const steps = [app.step({}, { health: { timeout: '2s', checks: [check] } }), next.step()];
      await stack.start('stalled', { steps, notify });
      await stack.until('stalled', ({ stalled }) => stalled);
      await open();
      await app.succeeded();
    },

    async 'a suspension and an override that lapse'() {
      const [app, next] = await Promise.all(['lapsed', 'unlapsed'].map((name) => installed(name)));
      const spec = { steps: [app.step(), next.step()], notify };
      await stack.start('lapsed', { ...spec, windows: [shutWindow()] });
      await stack.until('lapsed', ({ checking, waitingFor }) => !checking && waitingFor.length > 0);
      await app.control('suspend', { for: '25s', message: 'for a moment' });
      await app.control('override', { past: ['window'], for: '2s', message: 'unused' });
      await stack.until('lapsed', ({ overrides, suspensions }) => overrides.length + suspensions.length === 0);
      await stack.start('lapsed', spec);
      await app.succeeded();
    },
  };
}

/** It holds every plan, so it runs after the others. */
export async function suspendAll(stack, installed) {
  const [app, next] = await Promise.all(['all-first', 'all-second'].map((name) => installed(name)));
  await stack.start('all-first', { steps: [app.step(), next.step({}, { approval: 'once' })], notify });
  await stack.untilReason('all-first', 'approval');
  await stack.tidegate.controlAll('suspend', { by: 'test', message: 'incident' });
  await stack.untilPhase('all-first', 'Suspended');
  await app.control('approve');
  await stack.tidegate.controlAll('resume', { by: 'test' });
  await app.succeeded();
}
