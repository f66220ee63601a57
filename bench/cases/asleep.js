import { setTimeout as sleep } from 'node:timers/promises';
import { largestFirst } from '../rig/figures.js';
import { Pool } from '../rig/pool.js';
import { onRig, until } from '../rig/rig.js';

export const title = 'plans asleep until a window';

const AT_ONCE = 20;
/** Longer than the worker keeps a watch that nobody uses. */
const SETTLING_MS = 15_000;
/** When a process has gone quiet, V8 compacts each heap once, to give back what starting the plans had taken. */
const TIDYING_MS = 120_000;
const RESTING_MS = 60_000;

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
  const early = await rig.measure('tidying', () => sleep(TIDYING_MS));
  const late = await rig.measure('resting', () => sleep(RESTING_MS));
  const share = ({ cpu, seconds }) => ({ value: cpu.worker / seconds / 10, unit: '%' });
  const detail = [early, late].map(({ kinds }) => largestFirst(kinds)).join('');
  yield { what: `${plans} plans: Kubernetes requests`, value: early.requests + late.requests, atMost: 0, detail };
  yield { what: 'worker CPU, of one core, in the first two minutes', ...share(early) };
  yield { what: 'and in the minute after', ...share(late), atMost: 2 };
  yield { what: 'worker memory, peak', value: late.peakMegabytes, unit: 'MB' };
});
