import type { RunStep } from '../../../plan/model.js';
import type { StepDriver } from '../../plan/driver.js';
import { oneUnitDriver, type OneUnitProgress } from '../one-unit.js';

export const runDriver: StepDriver<RunStep, OneUnitProgress<RunStep>> = {
  ...oneUnitDriver,

  precheck: (_run, { pin }, request) =>
    pin?.isDue ? { request, send: (activities, sent) => activities.precheckRun(sent) } : undefined,

  startUnit(_progress, { unit }, input) {
    const workflowId = `run/${input.ref.cluster}/${input.ref.plan}/${input.step.name}`;
    return { workflowType: 'runOnce', workflowId, title: unit, input };
  },
};
