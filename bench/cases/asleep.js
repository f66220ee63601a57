import { setTimeout as sleep } from 'node:timers/promises';
import { largestFirst } from '../rig/figures.js';
import { Pool } from '../rig/pool.js';
import { onRig, until } from '../rig/rig.js';

export const title = 'plans asleep until a window';

const AT_ONCE = 20;
/** Longer than the worker keeps a watch that nobody uses. */
const SETTLING_MS = 15_000;
const WATCHED_MS = 30_000;

function windowInHalfADay() {
  const hour = (ahead) => `${String((new Date().getUTCHours() + ahead) % 24).padStart(2, '0')}:00`;
  return { from: hour(12), to: hour(13) };
}

/** A plan looks at its nodes once before it sleeps. */
async function putToSleep(rig, name, spec) {
  await rig.startPlan(name, spec);
  const handle = rig.tidegate.temporal.workflow.getHandle(`plan/${name}`);
  await until(async () => {
    const { memo, raw } = await handle.describe();
    const isAtWork = raw.pendingWorkflowTask || raw.pendingActivities.length > 0;
    return memo.phase === 'Waiting' && !memo.status.checking && !isAtWork;
  }, 500);
}

export const run = onRig(async function* (rig, { plans = 1000 }) {
  const pool = await Pool.create(rig.sandbox, 'asleep', { nodes: 4 });
  const spec = { windows: [windowInHalfADay()], steps: [{ name: 'nodes', ...pool.step() }] };
  const names = Array.from({ length: plans }, (_, n) => `asleep${n}`).values();
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      for (const name of names) await putToSleep(rig, name, spec);
    }),
  );
  await sleep(SETTLING_MS);
  const { requests, kinds, cpu, seconds, peakMegabytes } = await rig.measure('watching', () => sleep(WATCHED_MS));
  const what = `${plans} plans: Kubernetes requests in ${WATCHED_MS / 1000} s`;
  yield { what, value: requests, atMost: 0, detail: largestFirst(kinds) };
  yield { what: 'worker CPU, of one core', value: cpu.worker / seconds / 10, unit: '%', atMost: 2 };
  yield { what: 'worker memory, peak', value: peakMegabytes, unit: 'MB' };
});
