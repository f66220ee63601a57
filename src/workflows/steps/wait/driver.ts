import type { WaitStep } from '../../../plan/model.js';
import { formatDuration } from '../../../protocol/duration.js';
import type { StepDriver } from '../../plan/driver.js';
import { oneUnitDriver, type OneUnitProgress } from '../one-unit.js';

interface WaitProgress extends OneUnitProgress<WaitStep> {
  /** For how long health had held when an override ended the soak. */
  cutShortAtMs?: number;
}

/** The soak is the gate's, so that edits and every control reach it. The unit only records its end, and runs the hooks. */
export const waitDriver: StepDriver<WaitStep, WaitProgress> = {
  ...oneUnitDriver,

  soakMs: ({ wait }) => wait.durationMs,

  precheck: (_run, { pin }, request) =>
    pin?.isDue ? { request, send: (activities, sent) => activities.precheckSoak(sent) } : undefined,

  startUnit(progress, { unit }, input) {
    const heldMs = Date.now() - (progress.soak?.since ?? Date.now());
    progress.cutShortAtMs = heldMs < input.step.wait.durationMs ? heldMs : undefined;
    const workflowId = `wait/${input.ref.cluster}/${input.ref.plan}/${input.step.name}`;
    return { workflowType: 'endSoak', workflowId, title: unit, input };
  },

  caveats: ({ cutShortAtMs, abandoned }) =>
    cutShortAtMs === undefined || abandoned ? [] : [`an override ended the soak after ${formatDuration(cutShortAtMs)}`],
};
