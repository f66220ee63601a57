import { execa } from 'execa';
import { join } from 'node:path';
import { ratio, secondsOf, sideBySide } from '../rig/figures.js';
import { Pool } from '../rig/pool.js';
import { onRig, until } from '../rig/rig.js';

export const title = 'the CLI, from start to exit';

const PLAN_FILE = join(import.meta.dirname, '../../examples/harbor.yaml');

export const run = onRig(async function* (rig, { pairs = 20 }) {
  const pool = await Pool.create(rig.sandbox, 'startup', { nodes: 4 });
  await rig.startPlan('startup', { steps: [{ name: 'nodes', approval: 'once', ...pool.step() }] });
  await until(async () => (await rig.tidegate.status('startup')).phase === 'Waiting');
  const timed = (work) => async () => 1000 * (await secondsOf(work));
  const times = await sideBySide(pairs, {
    node: timed(() => execa(process.execPath, ['--eval', ''], { env: rig.env, extendEnv: false })),
    help: timed(() => rig.cli(['--help'])),
    validate: timed(() => rig.cli(['validate', PLAN_FILE])),
    status: timed(() => rig.cli(['status', 'startup'])),
  });
  yield ratio('`--help`, against bare node', times.help, times.node, { atMost: 3, unit: 'ms' });
  yield ratio('`validate`, against bare node', times.validate, times.node, { atMost: 3, unit: 'ms' });
  yield ratio('`status NAME`, against bare node', times.status, times.node, { atMost: 6, unit: 'ms' });
});
