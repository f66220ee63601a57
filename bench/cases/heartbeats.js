import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from '../rig/pool.js';
import { onRig, until } from '../rig/rig.js';

export const title = 'heartbeats of plans with nothing to do, as Temporal records them';

/** By then an idle activity has slowed down to its last pace. */
const SLOWING_MS = 330_000;
const COUNTING_MS = 180_000;
const MONTH_MS = 30 * 86_400_000;

/** From the times of the heartbeats that Temporal has stored, polled more often than any is sent. */
async function heartbeatsPerMonth({ tidegate }, name) {
  const handle = tidegate.temporal.workflow.getHandle(`plan/${name}`);
  const [times, end] = [new Set(), Date.now() + COUNTING_MS];
  await until(async () => {
    for (const { lastHeartbeatTime: time } of (await handle.describe()).raw.pendingActivities)
      times.add(Number(time.seconds) * 1000 + time.nanos / 1e6);
    return Date.now() > end;
  }, 500);
  if (times.size < 2) throw new Error(`Plan ${name} does not heartbeat.`);
  return (MONTH_MS * (times.size - 1)) / (Math.max(...times) - Math.min(...times));
}

export const run = onRig(async function* (rig) {
  const plans = {
    following: { pending: 0, spec: { follow: {} } },
    unapproved: { pending: 2, step: { approval: 'once' } },
  };
  for (const [name, { pending, spec, step }] of Object.entries(plans)) {
    const pool = await Pool.create(rig.sandbox, name, { nodes: 2, pending });
    await rig.startPlan(name, { ...spec, steps: [{ name: 'nodes', ...step, ...pool.step() }] });
  }
  await sleep(SLOWING_MS);
  const [following, unapproved] = await Promise.all(Object.keys(plans).map((name) => heartbeatsPerMonth(rig, name)));
  yield { what: 'a following plan, in 30 days', value: following, atMost: 130_000 };
  yield { what: 'a plan that waits for approval, in 30 days', value: unapproved, atMost: 130_000 };
});
